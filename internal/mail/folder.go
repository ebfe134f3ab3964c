package mail

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	gomail "github.com/wneessen/go-mail"
)

// folder keeps each message as a .eml file that only its owner can read.
type folder string

func (f folder) deliver(_ context.Context, message *gomail.Msg) (string, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return "", err
	}
	// The file gets its name once it is whole. CreateTemp's mode is 0600.
	draft, err := os.CreateTemp(string(f), ".draft-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = message.WriteTo(draft)
	if err := errors.Join(err, draft.Close()); err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s-%s.eml", time.Now().UTC().Format("20060102-150405.000000"), rand.Text()[:6])
	path := filepath.Join(string(f), name)
	return path, os.Rename(draft.Name(), path)
}
