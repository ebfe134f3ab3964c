// Package webhooks sends the feed's events to one receiver, as Standard Webhooks
// describes: at least once, and in order.
package webhooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"roster/internal/stored"
)

const (
	answerWithin = 10 * time.Second
	// minSecretLength is that of 24 bytes in base64, the least that the standard allows.
	minSecretLength = 32
	howToMakeSecret = "make one with: echo whsec_$(openssl rand -base64 32)"
)

// Receiver is where the events go.
type Receiver struct {
	url     string
	signers []*standard.Webhook
	client  *http.Client
}

// NewReceiver checks the flags. It returns nil if there is no address.
func NewReceiver(address string, secrets []string) (*Receiver, error) {
	if address == "" {
		return nil, nil
	}
	// No error quotes the address, which may hold a password.
	if parsed, err := url.Parse(address); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("--webhook-url must be an address that starts with https:// or http://")
	}
	if len(secrets) == 0 {
		return nil, errors.New("--webhook-url needs --webhook-secrets; " + howToMakeSecret)
	}
	r := &Receiver{url: address, client: &http.Client{
		Timeout:       answerWithin,
		Transport:     http.DefaultTransport.(*http.Transport).Clone(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for i, secret := range secrets {
		key, hasPrefix := strings.CutPrefix(strings.TrimSpace(secret), "whsec_")
		signer, err := standard.NewWebhook(key)
		if err != nil || !hasPrefix || len(key) < minSecretLength {
			return nil, fmt.Errorf("--webhook-secrets: secret %d is not whsec_ and at least 24 bytes in base64; %s", i+1, howToMakeSecret)
		}
		r.signers = append(r.signers, signer)
	}
	return r, nil
}

// deliver makes one attempt, with a fresh timestamp.
func (r *Receiver) deliver(ctx context.Context, event stored.Published) error {
	body, now := stored.Encode(event), time.Now()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	signatures := make([]string, len(r.signers))
	for i, signer := range r.signers {
		if signatures[i], err = signer.Sign(event.ID, now, body); err != nil {
			return err
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standard.HeaderWebhookID, event.ID)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standard.HeaderWebhookSignature, strings.Join(signatures, " "))

	response, err := r.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the address
	}
	defer response.Body.Close()
	// A short answer is read to its end, so that the connection can be used again.
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}
