// Package book turns the project's Markdown and source files into the
// walkthrough's pages. A page's address mirrors its file's path, so one relative
// link works both here and on a code host.
package book

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Contents is the walkthrough's first page. The chapters are beside it.
const Contents = "docs/tutorial/README.md"

// Book reads files by their paths from the project's root.
type Book struct {
	files fs.FS
	// Chapters starts with the contents.
	Chapters []Chapter
}

// Chapter is a page of the walkthrough itself.
type Chapter struct{ Path, Title string }

// Page is a Markdown file, which has Blocks, or a source file, which has Lines.
type Page struct {
	Path, Title string
	Blocks      []Block
	Lines       []Line
}

// Block is one piece of a Markdown page. One of its fields is set.
type Block struct {
	HTML template.HTML
	// Code is a code block, line by line.
	Code []Line
	// Experiment stands for a code block that says only `roster learn NAME`.
	Experiment string
	// Board stands for the comment <!-- board -->.
	Board bool
}

// Line is a line of code. Its Kind is "comment", "command", "output" or "".
type Line struct{ Kind, Text string }

// Open lists the chapters in files.
func Open(files fs.FS) (*Book, error) {
	b := &Book{files: files}
	paths, err := fs.Glob(files, path.Dir(Contents)+"/[0-9]*.md")
	if err != nil {
		return nil, err
	}
	for _, name := range append([]string{Contents}, paths...) {
		page, err := b.Page(name)
		if err != nil {
			return nil, fmt.Errorf("read the walkthrough: %w", err)
		}
		b.Chapters = append(b.Chapters, Chapter{name, page.Title})
	}
	return b, nil
}

// Page renders a file.
func (b *Book) Page(name string) (Page, error) {
	source, err := fs.ReadFile(b.files, name)
	if err != nil {
		return Page{}, err
	}
	if path.Ext(name) != ".md" {
		return Page{Path: name, Title: name, Lines: splitCode(string(source), "")}, nil
	}
	doc := parse(source)
	b.unlinkMissing(doc, name)
	page := Page{Path: name, Title: doc.title()}
	for node := doc.root.FirstChild(); node != nil; node = node.NextSibling() {
		block, err := doc.block(node)
		if err != nil {
			return Page{}, err
		}
		page.Blocks = append(page.Blocks, block)
	}
	return page, nil
}

// unlinkMissing leaves only the words of a link to a file that the binary does
// not carry. The chapters have none, but the reference pages may.
func (b *Book) unlinkMissing(doc document, name string) {
	for _, link := range doc.links() {
		file, _, local := resolve(name, link.destination)
		if info, err := fs.Stat(b.files, file); !local || err == nil && !info.IsDir() {
			continue
		}
		parent := link.node.Parent()
		for link.node.HasChildren() {
			parent.InsertBefore(parent, link.node, link.node.FirstChild())
		}
		parent.RemoveChild(parent, link.node)
	}
}

var runCommand = regexp.MustCompile(`^roster learn ([a-z-]+)\n$`)

func (d document) block(node ast.Node) (Block, error) {
	switch node := node.(type) {
	case *ast.HTMLBlock:
		return Block{Board: strings.TrimSpace(d.lines(node)) == "<!-- board -->"}, nil
	case *ast.FencedCodeBlock:
		code := d.lines(node)
		if command := runCommand.FindStringSubmatch(code); command != nil {
			return Block{Experiment: command[1]}, nil
		}
		return Block{Code: splitCode(code, string(node.Language(d.source)))}, nil
	}
	var html bytes.Buffer
	err := markdown.Renderer().Render(&html, d.source, node)
	return Block{HTML: template.HTML(html.String())}, err // the renderer passes no raw HTML
}

var commentLine = regexp.MustCompile(`^\s*(//|-- |--$|# )`)

func splitCode(code, language string) (lines []Line) {
	continued := false
	for text := range strings.Lines(code) {
		line := Line{Text: strings.TrimSuffix(text, "\n")}
		switch {
		case language != "console":
			if commentLine.MatchString(line.Text) {
				line.Kind = "comment"
			}
		case continued:
		case strings.HasPrefix(line.Text, "$ "):
			line = Line{"command", line.Text[2:]}
		default:
			line.Kind = "output"
		}
		continued = strings.HasSuffix(line.Text, `\`)
		lines = append(lines, line)
	}
	return lines
}
