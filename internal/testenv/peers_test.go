package testenv_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/redis/go-redis/v9"

	"roster/internal/testenv"
)

func TestProxyBreaksAndHeals(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	link := testenv.Proxy(t, server.Addr())
	client := redis.NewClient(&redis.Options{Addr: link.Addr(), MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1})
	defer client.Close()
	answers := func() bool { return client.Ping(t.Context()).Err() == nil }

	link.Cut()
	if answers() {
		t.Error("a cut link carried a ping")
	}
	link.Heal()
	testenv.Eventually(t, "the healed link carries a ping", answers)

	link.DropReplies()
	outcome := make(chan error, 1)
	go func() { outcome <- client.Set(t.Context(), "name", "ann", 0).Err() }()
	direct := testenv.RedisClient(t, server)
	testenv.Eventually(t, "the write lands", func() bool { return direct.Exists(t.Context(), "name").Val() == 1 })
	link.Cut()
	if <-outcome == nil {
		t.Error("a dropped reply arrived")
	}
	link.Heal()
	testenv.Eventually(t, "the healed link carries a ping", answers)
}

func TestMailboxDecodesMailInOrder(t *testing.T) {
	t.Parallel()
	box := testenv.SMTP(t)
	for i, to := range []string{"ann@example.com", "bob@example.com", "ann@example.com"} {
		message := fmt.Sprintf("From: roster@example.com\nTo: %s\nSubject: =?utf-8?q?Caf=C3=A9?=\n"+
			"Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n?token=3D%d\n", to, i)
		must(t, smtp.SendMail(strings.TrimPrefix(box.URL(), "smtp://"), nil, "roster@example.com", []string{to}, []byte(message)))
	}

	for _, text := range []string{"?token=0\n", "?token=2\n"} {
		want := testenv.Mail{To: "ann@example.com", Subject: "Café", Text: text}
		if got := box.Wait(t, "Ann@example.com"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if box.Unread() != 1 {
		t.Errorf("%d unread, want only Bob's", box.Unread())
	}
}

func TestBrowserOpensALocalPage(t *testing.T) {
	t.Parallel()
	tab := testenv.Browser(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<title>Roster</title>")
	}))
	t.Cleanup(site.Close)

	must(t, chromedp.Do(tab, chromedp.Navigate(site.URL)))
	if title, err := chromedp.Run(tab, chromedp.Title()); title != "Roster" {
		t.Errorf("the title is %q (%v)", title, err)
	}
}
