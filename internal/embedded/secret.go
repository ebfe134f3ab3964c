package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SecretKeyFile is the file of the data folder that holds the key for authenticator secrets.
const SecretKeyFile = "secret.key"

// SecretKey returns the key in a data folder that the caller owns. If there is none, it keeps fresh.
func SecretKey(dir, fresh string) (string, error) {
	path := filepath.Join(dir, SecretKeyFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// The rename keeps a crash from leaving half a key.
		content = []byte(fresh + "\n")
		if err = writeSynced(path+".new", content); err == nil {
			err = os.Rename(path+".new", path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("the secret key: %w", err)
	}
	key, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	return key, err
}
