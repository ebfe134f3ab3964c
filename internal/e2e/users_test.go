package e2e

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

type account struct {
	ID, Username, Email string
	EmailVerified       bool      `json:"email_verified"`
	CreatedAt           time.Time `json:"created_at"`
}

type signedIn struct {
	Token     string
	ExpiresAt time.Time `json:"expires_at"`
	Account   account
}

type user struct{ id, name, email, password string }

var serial atomic.Int64

// newUser makes up a person whom no other test knows. No name is part of another.
func newUser() user {
	name := fmt.Sprintf("user%05d", serial.Add(1))
	return user{name: name, email: name + "@example.com", password: newPassword()}
}

func newPassword() string { return "tide lantern " + rand.Text() }

// newAddress returns a client address in an IPv6 network that no other test uses.
func newAddress() string { return fmt.Sprintf("2001:db8:%x::1", serial.Add(1)) }

func (c client) signUp(u user) reply {
	return c.call("POST", "/accounts", fields{"username": u.name, "email": u.email, "password": u.password})
}

func (c client) signIn(login, password string) reply {
	return c.call("POST", "/sessions", fields{"login": login, "password": password})
}

// register signs up a new user.
func (c client) register() user {
	c.t.Helper()
	u := newUser()
	u.id = decode[account](c.signUp(u).is(201)).ID
	return u
}

// session returns a client that is signed in as u.
func (c client) session(u user) client {
	c.t.Helper()
	token := decode[signedIn](c.signIn(u.name, u.password).is(201)).Token
	c.keepSecret(token)
	return c.as(token)
}

func (c client) token() string { return strings.TrimPrefix(c.header.Get("Authorization"), "Bearer ") }

func (c client) me() account {
	c.t.Helper()
	return decode[account](c.get("/me").is(200))
}

func (c client) isSignedOut() {
	c.t.Helper()
	c.get("/me").fails(401, "unauthenticated")
	c.callRoot("GET", "/auth/check", nil).fails(401, "unauthenticated")
}

type availability struct {
	Username  string
	Available bool
	Reason    string
}

func (c client) checkName(name string) availability {
	c.t.Helper()
	return decode[availability](c.get("/usernames/" + url.PathEscape(name)).is(200))
}

func (c client) changePassword(current, next string) reply {
	return c.call("PUT", "/me/password", fields{"current_password": current, "new_password": next})
}

func (c client) changeEmail(password, email string) reply {
	return c.call("PUT", "/me/email", fields{"password": password, "email": email})
}

func (c client) deleteMe(password string) reply {
	return c.call("DELETE", "/me", fields{"password": password})
}

func (c client) confirmEmail(token string) reply {
	return c.call("POST", "/email-verifications/confirm", fields{"token": token})
}

func (c client) askReset(email string) reply {
	return c.call("POST", "/password-resets", fields{"email": email})
}

func (c client) confirmReset(token, password string) reply {
	return c.call("POST", "/password-resets/confirm", fields{"token": token, "password": password})
}

// link returns the token of the next mail to an address that links to the page.
// It skips other mail.
func (c client) link(email, page string) string {
	c.t.Helper()
	// Any instance may send the mail, and each of them has a port of its own.
	pattern := regexp.MustCompile(`(?m)^http://localhost:\d+` + page + `\?token=(\S+)$`)
	for {
		if found := pattern.FindStringSubmatch(c.mailbox.Wait(c.t, email).Text); found != nil {
			c.keepSecret(found[1])
			return found[1]
		}
	}
}

func (c client) resetLink(email string) string {
	c.t.Helper()
	c.askReset(email).is(202)
	return c.link(email, "/reset")
}
