package learn_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"roster/internal/testenv"
)

type tab struct {
	*testing.T
	ctx context.Context
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (t tab) await(condition string) {
	t.Helper()
	testenv.Eventually(t, condition, func() bool {
		met, err := chromedp.Run(t.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		return err == nil && met
	})
}

func (t tab) awaitText(selector, text string) {
	t.Helper()
	t.await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

// press works a control with the keyboard.
func (t tab) press(selector, keys string) {
	t.Helper()
	t.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

const (
	framed       = "frames.roster.document"
	fitsTheWidth = "document.documentElement.scrollWidth <= innerWidth"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	chapters := startSite(t) + "/learn/docs/tutorial/"
	browser := testenv.Browser(t)

	t.Run("experiments are run from the keyboard, and drawn to fit a phone", func(t *testing.T) {
		tab := tab{t, browser}
		tab.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(chapters+"2-lock.md"))
		tab.press("#run-race [name=people]", kb.ArrowLeft)
		tab.press("#run-race button", kb.Enter)
		tab.awaitText("[data-name=no-lock]", "5 people were told")
		tab.awaitText("[data-name=distributed-lock] .verdict", "holds")
		tab.await(`document.querySelectorAll("[data-name=distributed-lock] svg .span.busy").length === 5`)
		tab.await(fitsTheWidth)

		tab.do(chromedp.Navigate(chapters + "3-lock-flaws.md"))
		tab.press(".experiment button", kb.Enter)
		tab.awaitText("[data-name=classic]", "B and C both hold")
		tab.press(".groups :checked", kb.ArrowRight)
		tab.awaitText("[data-name=classic] .story", "GETSET → nothing")
		tab.await(fitsTheWidth)

		tab.do(chromedp.Navigate(chapters + "6-cache.md"))
		tab.press("#run-penetration button", kb.Enter)
		tab.await(`document.querySelectorAll("#run-penetration [data-name=no-defence] .bar.bad").length === 20`)
		tab.await(fitsTheWidth)
	})

	t.Run("the board recovers from a wipe", func(t *testing.T) {
		tab := tab{t, browser}
		tab.do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate(chapters+"5-recovery.md"))
		tab.await(framed + `.querySelector("form")`)
		for field, text := range map[string]string{"username": "Ann", "email": "ann@example.com", "password": "plum kettle orbit sandal"} {
			tab.await(fmt.Sprintf(`%s.querySelector("[name=%s]").value = %q`, framed, field, text))
		}
		tab.await(framed + `.querySelector("[type=submit]").click() ?? true`)
		tab.await(`frames.roster.location.pathname === "/account"`)
		tab.awaitText("[data-list=rows]", "ann")

		tab.press("[data-action=pause]", kb.Enter)
		tab.press("[data-action=sign-up]", kb.Enter)
		tab.awaitText("[data-list=changes]", "bao")
		tab.press("[data-action=wipe]", kb.Enter)
		tab.awaitText(".health b", "503")
		tab.await(`!document.querySelector("[data-list=keys] li")`)

		tab.press("[data-action=resume]", kb.Enter)
		tab.awaitText(".health b", "200")
		tab.awaitText("[data-list=keys]", "account:ann")
		tab.awaitText(".journal", "recovery finished method=rebuild")
		tab.awaitText(".situation", "Roster has recovered. Lost for good, because the backup never had them: bao.")
	})
}
