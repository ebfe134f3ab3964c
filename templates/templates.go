// Package templates embeds the pages, their assets and their translations.
package templates

import "embed"

// Files holds the HTML templates, and the folders assets and locales.
//
//go:embed *.html pages assets locales
var Files embed.FS
