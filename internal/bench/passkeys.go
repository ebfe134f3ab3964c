//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"roster/internal/stored"
	"roster/internal/testenv/passkey"
)

// passkeyUsers is enough that few of them reach the 100 sessions that an account keeps.
const passkeyUsers = 2000

func originOf(address string) string {
	return "http://" + strings.Replace(address, "127.0.0.1", "localhost", 1)
}

// ceremony asks for a prompt at path/options, and sends the device's answer to path.
func (c *client) ceremony(path, token, body string, device func(passkey.Prompt) (passkey.Answer, error)) error {
	if err := c.expect(send("POST", "/api/v1"+path+"/options", token, body), http.StatusOK); err != nil {
		return err
	}
	var prompt passkey.Prompt
	if err := json.Unmarshal(c.body, &prompt); err != nil {
		return err
	}
	answer, err := device(prompt)
	if err != nil {
		return err
	}
	return c.expect(send("POST", "/api/v1"+path, token, fmt.Sprintf(`{"challenge_id":%q,"credential":%s}`, answer.ChallengeID, answer.Credential)), http.StatusCreated)
}

// passkeySite is a server's passkey calls. All its devices have one key, which spares the load some work.
type passkeySite struct {
	*server
	model   *passkey.Device
	devices []passkey.Device
}

func newPasskeySite(s *server) (*passkeySite, error) {
	site := &passkeySite{server: s, model: passkey.NewDevice(originOf(s.addr)), devices: make([]passkey.Device, passkeyUsers)}
	c, err := s.dial()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for i := 0; i < passkeyUsers && err == nil; i++ {
		site.devices[i] = *site.model
		err = signUpWith(c, &site.devices[i], newName())
	}
	return site, err
}

func signUpWith(c *client, device *passkey.Device, name string) error {
	return c.ceremony("/accounts/passkey", "", fmt.Sprintf(`{"username":%q,"email":"%[1]s@example.com"}`, name), device.Create)
}

func (s *passkeySite) signUpAs(c *client, name string) error {
	return signUpWith(c, new(*s.model), name)
}

func (s *passkeySite) signUp(c *client) error { return s.signUpAs(c, newName()) }

func (s *passkeySite) signIn(c *client) error {
	return c.ceremony("/sessions/passkey", "", "{}", s.devices[rand.N(len(s.devices))].Sign)
}

func (b *bench) passkeys(ctx context.Context) error {
	s, roster, err := b.serveSmall(ctx, b.binary)
	if err != nil {
		return err
	}
	plainServer, err := s.servePlain(ctx, smallPopulation)
	if err != nil {
		return err
	}
	if err := b.meWithPasskeys(ctx, roster); err != nil {
		return err
	}
	ours, err := newPasskeySite(roster.server)
	if err != nil {
		return err
	}
	plain, err := newPasskeySite(plainServer)
	if err != nil {
		return err
	}
	if _, err := s.awaitIdle(ctx); err != nil {
		return err
	}

	var leftOver []time.Duration
	loading := func(name string, on *server, connections int, call func(*client) error) contender {
		return contender{name, func() (result, error) { return on.load(ctx, b.Duration, connections, call) }}
	}
	// Mail that is still waiting after a round must not slow the next contender.
	thenIdle := func(c contender) contender {
		return contender{c.name, func() (result, error) {
			r, err := c.round()
			took, idleErr := s.awaitIdle(ctx)
			leftOver = append(leftOver, took)
			return r, errors.Join(err, idleErr)
		}}
	}
	_, err = b.compare("Passkey sign-ups",
		loading("Gin + GORM", plainServer, readConnections, plain.signUp),
		thenIdle(loading("Roster", roster.server, readConnections, ours.signUp)),
		loading("Roster, with a password", roster.server, signUpConnections, newSignUp))
	if err != nil {
		return err
	}
	fmt.Printf("After a round of Roster's, mail and the backup took %s more\n", short(percentile(leftOver, 50)))
	_, err = b.compare("Passkey sign-ins",
		loading("Gin + GORM", plainServer, readConnections, plain.signIn),
		loading("Roster", roster.server, readConnections, ours.signIn))
	if err != nil {
		return err
	}
	return s.backupLag(ctx, roster.server, readConnections, ours.signUpAs)
}

// awaitIdle returns once the mail is sent and the backup has every change.
func (s *stack) awaitIdle(ctx context.Context) (took time.Duration, err error) {
	client := redis.NewClient(&redis.Options{Addr: s.redis.Addr()})
	defer client.Close()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		mail, mailErr := client.HLen(ctx, stored.OutboxKey).Result()
		changes, err := client.XLen(ctx, stored.ChangesKey).Result()
		if err := errors.Join(mailErr, err); err != nil || mail+changes == 0 {
			return time.Since(start), err
		}
	}
}

// meWithPasskeys gives half of the signed-in users three passkeys each.
func (b *bench) meWithPasskeys(ctx context.Context, roster reader) error {
	without, with := roster, roster
	without.tokens, with.tokens = roster.tokens[:signedInUsers/2], roster.tokens[signedInUsers/2:]
	c, err := roster.dial()
	if err != nil {
		return err
	}
	defer c.Close()
	for _, token := range slices.Repeat(with.tokens, 3) {
		device := passkey.NewDevice(originOf(roster.addr))
		if err := c.ceremony("/me/passkeys", token, fmt.Sprintf(`{"password":%q}`, passphrase), device.Create); err != nil {
			return err
		}
	}
	_, err = b.compare("GET /me", b.reading(ctx, "no passkey", without, reader.me), b.reading(ctx, "three passkeys", with, reader.me))
	return err
}
