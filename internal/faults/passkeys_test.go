//go:build linux

package faults

import (
	"net/http"
	"strings"

	"roster/internal/testenv/passkey"
)

// device returns a copy of the one that a number stands for, or nil for a password's number.
func (c *client) device(number int) *passkey.Device {
	found, isPasskey := c.devices.Load(number)
	if !isPasskey {
		return nil
	}
	device := *found.(*passkey.Device)
	device.Origin = c.instance.origin()
	return &device
}

func (in *instance) origin() string {
	return "http://" + strings.Replace(in.port.Addr(), "127.0.0.1", "localhost", 1)
}

func (c *client) answering(path string, prompt passkey.Prompt, with func(passkey.Prompt) (passkey.Answer, error)) request {
	answer, err := with(prompt)
	if err != nil {
		c.t.Errorf("the device cannot read the prompt: %v", err)
	}
	return request{method: "POST", path: path, body: map[string]string{"challenge_id": answer.ChallengeID, "credential": string(answer.Credential)}}
}

// signUpWithPasskey is two requests, of which only the second can write.
func (c *client) signUpWithPasskey(p *pool, name, email int) {
	o, called := operation{action: passkeySignUp, name: name, email: email, password: c.fresh()}, c.now()
	a, err := c.instance.call(request{method: "POST", path: "/accounts/passkey/options", body: map[string]string{"username": p.name(name), "email": p.email(email)}})
	switch {
	case err != nil || a.status == http.StatusServiceUnavailable:
		c.troubled = true
	case a.status != http.StatusOK:
		c.record(p, o, called, a, nil)
	default:
		device := passkey.NewDevice(c.instance.origin())
		finish := c.answering("/accounts/passkey", a.Prompt, device.Create)
		c.devices.Store(o.password, device)
		c.send(p, o, finish)
	}
}

// signInWithPasskey returns a session's token, or "".
func (c *client) signInWithPasskey(p *pool, name, number int) string {
	a, err := c.instance.call(request{method: "POST", path: "/sessions/passkey/options"})
	if c.troubled = err != nil || a.status != http.StatusOK; c.troubled {
		return ""
	}
	_, a = c.send(p, operation{action: signIn, name: name, password: number}, c.answering("/sessions/passkey", a.Prompt, c.device(number).Sign))
	return a.Token
}
