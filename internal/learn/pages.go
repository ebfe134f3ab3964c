package learn

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"

	"roster/internal/learn/book"
	"roster/internal/learn/experiments"
)

var (
	//go:embed web
	webFiles embed.FS

	//go:embed page.html
	pageSource   string
	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"experiment": experiments.Find}).Parse(pageSource))
)

type pageView struct {
	book.Page
	Chapters       []book.Chapter
	Previous, Next *book.Chapter
}

func (s *Site) showPage(w http.ResponseWriter, r *http.Request) {
	page, err := s.book.Page(r.PathValue("file"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	view := pageView{Page: page, Chapters: s.book.Chapters}
	at := slices.IndexFunc(view.Chapters, func(chapter book.Chapter) bool { return chapter.Path == page.Path })
	if at > 0 {
		view.Previous = &view.Chapters[at-1]
	}
	if at >= 0 && at+1 < len(view.Chapters) {
		view.Next = &view.Chapters[at+1]
	}
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, view); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w) // the reader has gone
}
