package stack

import (
	"context"

	"roster/internal/accounts"
	"roster/models"
)

// Password is the password of every made-up person.
const Password = "plum kettle orbit sandal"

// Caller is where made-up people call from.
var Caller = accounts.Caller{Local: true, Language: "en"}

// SignUp registers username for a person, who is known by their email address.
func SignUp(ctx context.Context, instance *accounts.Service, username, person string) error {
	_, err := instance.Register(ctx, Caller, accounts.Registration{Username: username, Email: person + "@example.com", Password: Password})
	return err
}

// NewAccount returns an account for a name that is already canonical.
func NewAccount(username, person string) models.Account {
	email := person + "@example.com"
	return models.NewAccount(models.Name{Typed: username, Key: username}, models.Name{Typed: email, Key: email})
}
