package book

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark/ast"
)

var project = os.DirFS("../../..")

func read(t *testing.T, files fs.FS, name string) document {
	t.Helper()
	source, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	return parse(source)
}

// brokenLinks checks every local link and anchor of every Markdown file.
func brokenLinks(t *testing.T, files fs.FS) (broken []string) {
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if name == ".git" || name == "dist" {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		for _, link := range read(t, files, name).links() {
			file, anchor, local := resolve(name, link.destination)
			if !local {
				continue
			}
			if _, err := fs.Stat(files, file); err != nil || anchor != "" && !hasAnchor(t, files, file, anchor) {
				broken = append(broken, fmt.Sprintf("%s: %s", name, link.destination))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return broken
}

// hasAnchor accepts only headings, since a link to a line number rots unseen.
func hasAnchor(t *testing.T, files fs.FS, file, anchor string) bool {
	return path.Ext(file) == ".md" && slices.ContainsFunc(find[*ast.Heading](read(t, files, file).root), func(heading *ast.Heading) bool {
		id, _ := heading.AttributeString("id")
		return id == anchor
	})
}

func TestEveryLinkInTheProjectLeadsSomewhere(t *testing.T) {
	for _, link := range brokenLinks(t, project) {
		t.Error("broken link in " + link)
	}
}

func TestTheLinkCheckFindsBrokenLinks(t *testing.T) {
	files := fstest.MapFS{
		"docs/a.md": {Data: []byte("# The `ready_mark`, again\n# Twice\n# Twice\n[ok](#twice-1) [bad](#thrice) [bad](../../up.md)")},
		"b.md": {Data: []byte("[ok](docs/a.md#the-ready_mark-again) [ok](docs) [ok](https://example.com/x)\n\n" +
			"| a |\n|---|\n| ![bad](none.png) |")},
	}
	want := []string{"b.md: none.png", "docs/a.md: #thrice", "docs/a.md: ../../up.md"}
	if got := brokenLinks(t, files); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestQuotedScriptsAreTheRealOnes(t *testing.T) {
	book, err := Open(project)
	if err != nil {
		t.Fatal(err)
	}
	quotes := 0
	for _, chapter := range book.Chapters {
		doc := read(t, project, chapter.Path)
		var linked strings.Builder
		for _, link := range doc.links() {
			if file, _, _ := resolve(chapter.Path, link.destination); path.Ext(file) == ".lua" {
				linked.Write(read(t, project, file).source)
			}
		}
		for _, block := range find[*ast.FencedCodeBlock](doc.root) {
			if string(block.Language(doc.source)) != "lua" {
				continue
			}
			if quotes++; !strings.Contains(linked.String(), doc.lines(block)) {
				t.Errorf("%s quotes what none of its linked scripts says:\n%s", chapter.Path, doc.lines(block))
			}
		}
	}
	if quotes == 0 {
		t.Error("no quotation was found")
	}
}

func TestALinkToAFileThatIsNotCarriedBecomesText(t *testing.T) {
	book, err := Open(fstest.MapFS{Contents: {Data: []byte("See [the `code`](gone.go) and [this](README.md). <b>raw</b>")}})
	if err != nil {
		t.Fatal(err)
	}
	page, err := book.Page(Contents)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(page.Blocks[0].HTML); !strings.Contains(got, `See the <code>code</code> and <a href="README.md">this</a>.`) || strings.Contains(got, "<b>") {
		t.Errorf("got %s", got)
	}
}
