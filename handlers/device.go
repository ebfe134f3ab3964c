package handlers

import (
	"cmp"
	"strings"
)

type agentMark struct{ mark, name string }

// A User-Agent also names the browsers and systems that it descends from, so
// the most specific come first.
var (
	browserMarks = []agentMark{
		{"Edg", "Edge"}, {"OPR/", "Opera"}, {"SamsungBrowser/", "Samsung Internet"}, {"MicroMessenger/", "WeChat"},
		{"Firefox/", "Firefox"}, {"FxiOS/", "Firefox"}, {"Chrome/", "Chrome"}, {"CriOS/", "Chrome"}, {"Safari/", "Safari"},
	}
	systemMarks = []agentMark{
		{"iPhone", "iPhone"}, {"iPad", "iPad"}, {"Android", "Android"}, {"CrOS", "ChromeOS"},
		{"Windows", "Windows"}, {"Macintosh", "macOS"}, {"Linux", "Linux"},
	}
)

// describeDevice helps the owner to recognise a session: "Firefox on Windows".
func (l *locale) describeDevice(userAgent string) string {
	return cmp.Or(l.knownDevice(userAgent), userAgent, l.text("sessions.unknown_device"))
}

// knownDevice returns "" unless it knows both the browser and the system.
func (l *locale) knownDevice(userAgent string) string {
	browser, system := firstMark(userAgent, browserMarks), firstMark(userAgent, systemMarks)
	if browser == "" || system == "" {
		return ""
	}
	return l.text("sessions.device", browser, system)
}

func firstMark(userAgent string, marks []agentMark) string {
	for _, known := range marks {
		if strings.Contains(userAgent, known.mark) {
			return known.name
		}
	}
	return ""
}
