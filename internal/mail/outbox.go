package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gomail "github.com/wneessen/go-mail"
	"golang.org/x/sync/semaphore"
)

const (
	// maxPending counts the letters that wait for a retry too.
	maxPending     = 2000
	maxConnections = 4
)

var retryDelays = []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 3 * time.Minute, 10 * time.Minute}

var (
	errFull   = errors.New("the mail queue is full")
	errClosed = errors.New("the outbox is closed")
)

// Config says where mail goes.
type Config struct {
	// SMTP is an smtp:// or smtps:// URL. Without it, mail is written to Dir.
	SMTP string
	// From may be empty only if SMTP is.
	From string
	Dir  string
}

// carrier is a relay or a folder.
type carrier interface {
	// deliver returns where the message went, for the log.
	deliver(context.Context, *gomail.Msg) (string, error)
}

// Outbox sends letters in the background. It holds them in memory only.
type Outbox struct {
	composer    composer
	carrier     carrier
	log         *slog.Logger
	retryDelays []time.Duration
	connections *semaphore.Weighted

	// closing ends the waits between attempts, and aborted the attempts themselves.
	closing, aborted    context.Context
	beginClosing, abort context.CancelFunc
	senders             sync.WaitGroup

	mu      sync.Mutex
	pending int
	// lastTried holds, by recipient, a channel that closes once the newest letter has been tried.
	lastTried map[string]chan struct{}

	sent, failed atomic.Uint64
}

// NewOutbox checks the config. It does not contact the server.
func NewOutbox(config Config, log *slog.Logger) (*Outbox, error) {
	o := &Outbox{
		log:         log,
		retryDelays: retryDelays,
		connections: semaphore.NewWeighted(maxConnections),
		lastTried:   map[string]chan struct{}{},
	}
	var err error
	if config.SMTP == "" {
		// Unencoded, so that a link can be copied straight out of the file.
		o.carrier, o.composer.encoding = folder(config.Dir), gomail.NoEncoding
	} else {
		if o.carrier, err = parseRelay(config.SMTP); err != nil {
			return nil, err
		}
		if config.From == "" {
			return nil, errors.New("sending by SMTP needs a sender's address: set --mail-from")
		}
		o.composer.encoding = gomail.EncodingQP
	}
	if o.composer.from, err = parseAddress(cmp.Or(config.From, "Roster <roster@localhost>")); err != nil {
		return nil, fmt.Errorf("the mail sender %q: %w", config.From, err)
	}
	if o.composer.texts, err = parseTexts(); err != nil {
		return nil, err
	}
	o.closing, o.beginClosing = context.WithCancel(context.Background())
	o.aborted, o.abort = context.WithCancel(context.Background())
	return o, nil
}

// Post queues a letter and returns at once. A letter that cannot be queued or
// sent is logged and counted as failed.
func (o *Outbox) Post(letter Letter) {
	if err := o.enqueue(letter); err != nil {
		o.fail(letter, err)
	}
}

func (o *Outbox) enqueue(letter Letter) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closing.Err() != nil {
		return errClosed
	}
	if o.pending == maxPending {
		return errFull
	}
	o.pending++

	// One recipient's letters are first tried in order, so the newest link comes
	// last, and a recipient that stalls the server takes only one connection.
	previous, tried := o.lastTried[letter.To], make(chan struct{})
	o.lastTried[letter.To] = tried
	o.senders.Go(func() {
		if previous != nil {
			<-previous
		}
		o.send(letter, sync.OnceFunc(func() { close(tried) }))

		o.mu.Lock()
		defer o.mu.Unlock()
		o.pending--
		if o.lastTried[letter.To] == tried {
			delete(o.lastTried, letter.To)
		}
	})
	return nil
}

// send holds no connection between attempts, so a failing letter delays no other.
func (o *Outbox) send(letter Letter, markTried func()) {
	defer markTried()
	message, err := o.composer.compose(letter)
	if err != nil {
		o.fail(letter, err)
		return
	}
	for attempt := 0; ; attempt++ {
		destination, err := o.attempt(message)
		markTried()
		if err == nil {
			o.log.Info("mail delivered", "kind", letter.Kind, "username", letter.Username, "where", destination)
			o.sent.Add(1)
			return
		}
		if isPermanent(err) || attempt == len(o.retryDelays) || o.closing.Err() != nil {
			o.fail(letter, err)
			return
		}
		if attempt == 0 {
			o.log.Warn("mail delayed, and will be retried", "kind", letter.Kind, "username", letter.Username, "error", redact(err, letter))
		}
		select {
		case <-time.After(o.retryDelays[attempt]):
		case <-o.closing.Done():
		}
	}
}

func (o *Outbox) attempt(message *gomail.Msg) (destination string, err error) {
	if o.connections.Acquire(o.aborted, 1) != nil {
		return "", errClosed
	}
	defer o.connections.Release(1)
	return o.carrier.deliver(o.aborted, message)
}

func (o *Outbox) fail(letter Letter, err error) {
	o.log.Error("mail not sent", "kind", letter.Kind, "username", letter.Username, "error", redact(err, letter))
	o.failed.Add(1)
}

// redact takes the token out of a server's reply: a spam filter may quote the link that it refuses.
func redact(err error, letter Letter) string {
	_, token, _ := strings.Cut(letter.Link, "token=")
	if token == "" {
		return err.Error()
	}
	return strings.ReplaceAll(err.Error(), token, "[redacted]")
}

// Close gives every queued letter one last attempt. It returns when they are
// done, or soon after ctx ends.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	o.beginClosing()
	o.mu.Unlock()
	defer context.AfterFunc(ctx, o.abort)()
	o.senders.Wait()
}

// Stats counts the letters that were delivered, and those given up on.
type Stats struct{ Sent, Failed uint64 }

// Stats returns the counters.
func (o *Outbox) Stats() Stats {
	return Stats{Sent: o.sent.Load(), Failed: o.failed.Load()}
}
