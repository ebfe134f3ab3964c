//go:build linux

package faults

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"syscall"
)

// client sends operations to one instance, and records them.
type client struct {
	*workload
	id       int
	instance *instance
	// troubled is set while the last request got no real answer.
	troubled bool
}

// act does one random thing. While in trouble it only checks names, which spares
// the history a flood of unknown writes.
func (c *client) act(random *rand.Rand) {
	name, email := random.IntN(poolNames), random.IntN(poolEmails)
	p, roll := c.currentPool(), random.IntN(100)
	if c.troubled {
		roll = 0
	}
	if reads := roll < 35; reads && random.IntN(2) == 0 {
		p = c.earlierPool(random)
	}
	password, known := p.guess(random, name)
	switch {
	case roll < 15, roll < 35 && !known:
		c.checkName(p, name)
	case roll < 25, roll < 35 && c.device(password) != nil:
		c.signIn(p, name, password)
	case roll < 35:
		c.send(p, operation{action: signInByEmail, email: email, password: password}, signInRequest(p.email(email), password))
	case roll < 40:
		c.useRecoveryCode(random)
	case roll < 48:
		c.signUpWithPasskey(p, name, email)
	case roll < 64 || !known:
		c.signUp(p, name, email)
	default:
		session := c.signIn(p, name, password)
		switch {
		case session == "":
		case roll < 72:
			c.send(p, operation{action: rename, name: 1 - name, password: password},
				request{"PUT", "/me/username", session, map[string]string{"password": passwordText(password), "username": p.name(1 - name)}})
		case roll < 78 && c.device(password) == nil:
			c.changePassword(p, name, password, session)
		case roll < 91:
			c.changeEmail(p, name, password, email, session)
		default:
			c.deleteAccount(p, name, password, session)
		}
	}
}

func (c *client) checkName(p *pool, name int) operation {
	o, _ := c.send(p, operation{action: checkName, name: name}, nameCheckRequest(p.name(name)))
	return o
}

func (c *client) signUp(p *pool, name, email int) operation {
	o := operation{action: signUp, name: name, email: email, password: c.fresh()}
	o, _ = c.send(p, o, signUpRequest(p.name(name), p.email(email), o.password))
	return o
}

// signIn returns a session's token, or "".
func (c *client) signIn(p *pool, name, password int) string {
	if c.device(password) != nil {
		return c.signInWithPasskey(p, name, password)
	}
	_, a := c.send(p, operation{action: signIn, name: name, password: password}, signInRequest(p.name(name), password))
	return a.Token
}

func (c *client) changePassword(p *pool, name, password int, session string) operation {
	o := operation{action: changePassword, name: name, password: password, newPassword: c.fresh()}
	o, _ = c.send(p, o, request{"PUT", "/me/password", session,
		map[string]string{"current_password": passwordText(password), "new_password": passwordText(o.newPassword)}})
	return o
}

func (c *client) deleteAccount(p *pool, name, password int, session string) operation {
	o, _ := c.send(p, operation{action: deleteAccount, name: name, password: password}, deletionRequest(session, password))
	return o
}

func (c *client) changeEmail(p *pool, name, password, email int, session string) {
	address := p.spelling(email, c.fresh())
	o, _ := c.send(p, operation{action: requestEmail, name: name, email: email},
		request{"PUT", "/me/email", session, map[string]string{"password": passwordText(password), "email": address}})
	if o.outcome != succeeded {
		return
	}
	if token, arrived := c.postbox.token(address); arrived {
		c.send(p, operation{action: confirmEmail, name: name, email: email, password: password},
			request{method: "POST", path: "/email-verifications/confirm", body: map[string]string{"token": token}})
	}
}

// inquire asks in every way about the first account of a pool, and tries to take
// its name and its email. The history shows whether the answers were true.
func (c *client) inquire(p *pool, password int) {
	c.signUp(p, 1, 0)
	c.checkName(p, 0)
	c.signIn(p, 0, password)
	c.send(p, operation{action: signInByEmail, password: password}, signInRequest(p.email(0), password))
	c.signUp(p, 0, 1)
}

func (c *client) send(p *pool, o operation, r request) (operation, answer) {
	switch o.action {
	case signUp, passkeySignUp:
		c.bornAs.Store(o.password, o.name)
	case changePassword:
		c.bornAs.Store(o.newPassword, c.birthName(o.password))
	}
	called := c.now()
	a, err := c.instance.call(r)
	return c.record(p, o, called, a, err)
}

func (c *client) record(p *pool, o operation, called int64, a answer, err error) (operation, answer) {
	returned := c.now()
	o.via, o.born = c.instance, c.birthName(o.password)

	if o.outcome = outcomeOf(o.action, a, err); o.outcome == "" {
		c.t.Errorf("pool %d: %v unexpected answer %+v", p.number, o, a)
		o.outcome = unknown
	}
	if o.outcome == succeeded && (o.action == signIn || o.action == signInByEmail) {
		name, email, ours := p.identify(a.Account.Username, a.Account.Email)
		if !ours || o.action == signIn && name != o.name && c.device(o.password) == nil || o.action == signInByEmail && email != o.email {
			c.t.Errorf("pool %d: %v gave the account %+v", p.number, o, a.Account)
		}
		o.name, o.email = name, email
		c.namesByID.Store(a.Account.ID, p.name(o.born))
	}
	c.troubled = o.outcome == unknown || o.outcome == unsent
	p.record(c.id, o, called, returned)
	c.count(o)
	return o, a
}

// outcomeOf returns "" for an answer that no fault excuses, such as a 500, or
// the refusal of the password with which the session has just been started.
func outcomeOf(did action, a answer, err error) outcome {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return unsent
	case err != nil, a.status == http.StatusServiceUnavailable:
		return unknown
	case len(a.Errors) == 1 && a.Errors[0].Pointer == "#/challenge_id":
		return lapsed
	case did == passkeySignUp && a.Code == "invalid_credentials":
		return unknown // the account was made, and was gone again before its session could start
	case a.Code == "username_taken", did == checkName && a.status == http.StatusOK && !a.Available:
		return nameTaken
	case a.status < 300:
		return succeeded
	case a.Code == "email_taken":
		return emailTaken
	case did == requestEmail && a.Code == "invalid" && len(a.Errors) == 1 && a.Errors[0].Pointer == "#/email":
		return emailTaken // by this very account
	case a.Code == "invalid_credentials":
		return wrongPassword
	case a.Code == "unauthenticated", a.Code == "invalid_token":
		return lapsed
	}
	return ""
}
