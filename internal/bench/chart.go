//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
)

// chart draws each contender's ratio to its ceiling as a bar.
func chart(comparisons []comparison) []byte {
	const left, unit, rowHeight = 110, 400, 22
	colours := []string{"#b6bcc6", "#2f5fd0", "#d9a441"}
	var bars bytes.Buffer
	y := 8
	for _, c := range comparisons {
		y += rowHeight
		fmt.Fprintf(&bars, `<text x="16" y="%d" font-weight="600">%s</text>`+"\n", y, html.EscapeString(c.work))
		for i, s := range c.standings {
			y += rowHeight
			width := s.ratio * unit
			fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(s.name))
			fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="%.0f" height="16" rx="2" fill="%s"/>`, left, y-13, width, colours[i])
			fmt.Fprintf(&bars, `<text x="%.0f" y="%d">%.2f (%.0f a second)</text>`+"\n", left+width+6, y, s.ratio, s.perSecond)
		}
		y += rowHeight / 2
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 %d" font-family="sans-serif" font-size="13" fill="#1d2330">
<title>Throughput, as a ratio to the ceiling</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, y+8, bars.Bytes())
}
