package accounts

import (
	"context"
	"log/slog"

	"roster/models"
)

// logSecurity writes the line of a sign-in or a change. It never has what was typed
// as a login, which may be a password in the wrong field.
func (s *Service) logSecurity(caller Caller, event, accountID string, detail slog.Attr) {
	s.config.Log.LogAttrs(context.Background(), slog.LevelInfo, "security",
		slog.String("event", event), slog.String("account", accountID), slog.String("address", caller.address()), detail)
}

// logRefusal tells of a sign-in, or a confirmation by password, that was refused. An
// outage is not a refusal. accountID is "" if the login is nobody's.
func (s *Service) logRefusal(caller Caller, event, accountID string, err error) {
	switch code := models.CodeOf(err); code {
	case models.CodeInvalidCredentials, models.CodeAccountDisabled, models.CodeRateLimited, CodeWrong:
		s.logSecurity(caller, event, accountID, slog.String("code", string(code)))
	}
}

// The events of the log that are no change to an account.
const (
	signedInEvent      = "signin"
	signInFailed       = "signin.failed"
	confirmationFailed = "confirmation.failed"
)
