package book

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// The pages' policy allows no style attribute, which is how cells are aligned by default.
var markdown = goldmark.New(goldmark.WithExtensions(
	extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))

type document struct {
	root   ast.Node
	source []byte
}

var notInAnchor = regexp.MustCompile(`[^\p{L}\p{M}\p{N}_ -]`)

// parse gives each heading the id that GitHub and GitLab would.
func parse(source []byte) document {
	doc := document{markdown.Parser().Parse(text.NewReader(source)), source}
	seen := map[string]int{}
	for _, heading := range find[*ast.Heading](doc.root) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(doc.words(heading)), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		heading.SetAttributeString("id", anchor)
	}
	return doc
}

func find[Node ast.Node](root ast.Node) (found []Node) {
	for child := root.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(Node); ok {
			found = append(found, node)
		}
		found = append(found, find[Node](child)...)
	}
	return found
}

func (d document) title() string {
	if headings := find[*ast.Heading](d.root); headings != nil {
		return d.words(headings[0])
	}
	return ""
}

func (d document) words(node ast.Node) string {
	var words strings.Builder
	for _, piece := range find[*ast.Text](node) {
		words.Write(piece.Value(d.source))
	}
	return words.String()
}

func (d document) lines(block ast.Node) string { return string(block.Lines().Value(d.source)) }

// link is a link or an image.
type link struct {
	node        ast.Node
	destination string
}

func (d document) links() (links []link) {
	for _, node := range find[*ast.Link](d.root) {
		links = append(links, link{node, string(node.Destination)})
	}
	for _, node := range find[*ast.Image](d.root) {
		links = append(links, link{node, string(node.Destination)})
	}
	return links
}

// resolve finds the file that a link in the file from leads to.
func resolve(from, destination string) (file, anchor string, local bool) {
	target, err := url.Parse(destination)
	switch {
	case err != nil:
		return destination, "", true
	case target.Scheme != "" || target.Host != "":
		return "", "", false
	case target.Path == "":
		return from, target.Fragment, true
	}
	return path.Join(path.Dir(from), target.Path), target.Fragment, true
}
