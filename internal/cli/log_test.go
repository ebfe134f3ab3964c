package cli

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// disk records each write, unless it is full.
type disk struct {
	writes []string
	full   bool
}

func (d *disk) Write(text []byte) (int, error) {
	if d.full {
		return 0, errors.New("the disk is full")
	}
	d.writes = append(d.writes, string(text))
	return len(text), nil
}

func TestLogBufferWritesWholeLinesSoonAndOutlivesAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d disk
		log := newLogBuffer(&d)
		logAndWait := func(lines ...string) {
			for _, line := range lines {
				_, _ = log.Write([]byte(line))
			}
			time.Sleep(logDelay) // synctest's clock
			synctest.Wait()
		}
		long := strings.Repeat("x", 3000) + "\n"

		logAndWait("one\n", "two\n")
		logAndWait(long, long)
		d.full = true
		logAndWait("lost\n")
		d.full = false
		logAndWait("three\n")

		if want := []string{"one\ntwo\n", long, long, "three\n"}; !slices.Equal(d.writes, want) {
			t.Errorf("got %.20q, want %.20q", d.writes, want)
		}
	})
}
