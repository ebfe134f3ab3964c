package handlers

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"roster/templates"
)

// assetPrefix is unlikely to clash with the site that shares Roster's host.
const assetPrefix = "/roster-assets/"

type asset struct {
	content []byte
	version string
}

// assets are the style sheet, script and icon, by file name.
type assets map[string]asset

func loadAssets() (assets, error) {
	entries, err := fs.ReadDir(templates.Files, "assets")
	if err != nil {
		return nil, err
	}
	loaded := assets{}
	for _, entry := range entries {
		content, err := templates.Files.ReadFile("assets/" + entry.Name())
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(content)
		loaded[entry.Name()] = asset{content, hex.EncodeToString(sum[:6])}
	}
	return loaded, nil
}

func (a assets) url(name string) string {
	return assetPrefix + name + "?v=" + a[name].version
}

func (s *server) serveAsset(c *gin.Context) {
	name := c.Param("name")
	file, found := s.assets[name]
	if !found {
		s.noRoute(c)
		return
	}
	// During an upgrade, an old instance must not pin its file under the new version.
	caching := "no-cache"
	if c.Query("v") == file.version {
		caching = "public, max-age=31536000, immutable"
	}
	c.Header("Cache-Control", caching)
	c.Header("ETag", `"`+file.version+`"`)
	c.Header("X-Content-Type-Options", "nosniff")
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(file.content))
}
