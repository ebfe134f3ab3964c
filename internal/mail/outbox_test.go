package mail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/textproto"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	gomail "github.com/wneessen/go-mail"
)

// open returns an outbox and its log, which may be read once the outbox is closed.
func open(t *testing.T, config Config) (*Outbox, *bytes.Buffer) {
	t.Helper()
	var log bytes.Buffer
	outbox, err := NewOutbox(config, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { outbox.Close(t.Context()) })
	return outbox, &log
}

func wantStats(t *testing.T, outbox *Outbox, want Stats) {
	t.Helper()
	if got := outbox.Stats(); got != want {
		t.Errorf("stats = %+v, want %+v", got, want)
	}
}

func TestFilesArePrivateAndHoldTheLinkAsItStands(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mail")
	outbox, log := open(t, Config{Dir: dir})
	letter := letterTo("ann@example.com")
	letter.Language = "zh-CN"
	outbox.Post(letter)
	outbox.Close(t.Context())

	files, err := os.ReadDir(dir)
	if err != nil || len(files) != 1 || filepath.Ext(files[0].Name()) != ".eml" {
		t.Fatalf("files: %v, %v", files, err)
	}
	if info, _ := files[0].Info(); runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("mode = %v", info.Mode())
	}
	content, _ := os.ReadFile(filepath.Join(dir, files[0].Name()))
	for _, want := range []string{"\r\n" + link + "\r\n", "您好", "To: <ann@example.com>"} {
		if !strings.Contains(string(content), want) {
			t.Errorf("no %q in:\n%s", want, content)
		}
	}
	if !strings.Contains(log.String(), files[0].Name()) || strings.Contains(log.String(), "SECRET") {
		t.Errorf("log: %s", log)
	}
}

func TestALineBreakCannotAddAHeader(t *testing.T) {
	outbox, _ := open(t, Config{Dir: t.TempDir()})
	outbox.Post(letterTo("ann@example.com\r\nBcc: eve@example.com"))
	outbox.Post(letterTo("ann@example.com, eve@example.com"))
	outbox.Close(t.Context())
	wantStats(t, outbox, Stats{Failed: 2})
}

type carrierFunc func(ctx context.Context, recipient string, message *gomail.Msg) error

func (f carrierFunc) deliver(ctx context.Context, message *gomail.Msg) (string, error) {
	return "test", f(ctx, message.GetTo()[0].Address, message)
}

func TestRetriesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outbox, _ := open(t, Config{})
		var attempts atomic.Int64
		outbox.carrier = carrierFunc(func(context.Context, string, *gomail.Msg) error {
			attempts.Add(1)
			return errors.New("connection refused")
		})
		outbox.Post(letterTo("ann@example.com"))
		time.Sleep(time.Hour)
		synctest.Wait()
		wantStats(t, outbox, Stats{Failed: 1})
		if attempts.Load() != 7 || outbox.pending != 0 || len(outbox.lastTried) != 0 {
			t.Errorf("%d attempts, %d pending, %d recipients kept", attempts.Load(), outbox.pending, len(outbox.lastTried))
		}
	})
}

func TestDeadRecipientsHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outbox, _ := open(t, Config{})
		outbox.carrier = carrierFunc(func(ctx context.Context, recipient string, _ *gomail.Msg) error {
			switch {
			case strings.HasPrefix(recipient, "stalls"):
				<-ctx.Done()
				return ctx.Err()
			case strings.HasPrefix(recipient, "full"):
				return &textproto.Error{Code: 452}
			}
			return nil
		})
		for i := range 3 * maxConnections {
			outbox.Post(letterTo("stalls@example.com"))
			outbox.Post(letterTo(fmt.Sprintf("full%d@example.com", i)))
		}
		synctest.Wait()
		outbox.Post(letterTo("ann@example.com"))
		synctest.Wait()
		wantStats(t, outbox, Stats{Sent: 1})
	})
}

func TestOneRecipientsLettersKeepTheirOrder(t *testing.T) {
	outbox, _ := open(t, Config{})
	var got, want []string
	outbox.carrier = carrierFunc(func(_ context.Context, _ string, message *gomail.Msg) error {
		body, err := message.GetParts()[0].GetContent()
		got = append(got, strings.Fields(string(body))[1])
		return err
	})
	for i := range 50 {
		letter := letterTo("ann@example.com")
		letter.Username = fmt.Sprint(i)
		outbox.Post(letter)
		want = append(want, letter.Username+",")
	}
	outbox.Close(t.Context())
	if !slices.Equal(got, want) {
		t.Errorf("order: %v", got)
	}
}

func TestQueueIsBoundedAndCloseDrainsIt(t *testing.T) {
	outbox, _ := open(t, Config{})
	serverWakes := make(chan struct{})
	outbox.carrier = carrierFunc(func(context.Context, string, *gomail.Msg) error {
		<-serverWakes
		return nil
	})
	for range maxPending + 3 {
		outbox.Post(letterTo("ann@example.com"))
	}
	wantStats(t, outbox, Stats{Failed: 3})
	close(serverWakes)
	outbox.Close(t.Context())
	outbox.Post(letterTo("late@example.com"))
	wantStats(t, outbox, Stats{Sent: maxPending, Failed: 4})
}

func TestCloseTriesAWaitingLetterOnceMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outbox, _ := open(t, Config{})
		attempts := 0
		outbox.carrier = carrierFunc(func(context.Context, string, *gomail.Msg) error {
			attempts++
			return errors.New("connection refused")
		})
		outbox.Post(letterTo("ann@example.com"))
		synctest.Wait()
		start := time.Now()
		outbox.Close(t.Context())
		if attempts != 2 || time.Since(start) != 0 {
			t.Errorf("%d attempts in %v", attempts, time.Since(start))
		}
	})
}
