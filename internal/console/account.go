package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"roster/internal/desk"
	"roster/internal/stored"
	"roster/models"
)

const (
	// historyWait keeps a MySQL that hangs from holding up the account's actions.
	historyWait = 3 * time.Second
	// shownEvents bounds the page. The download has them all.
	shownEvents = 200
)

func accountPath(id string) string { return Path + "/accounts/" + id }

// load sets the page's Account and Deleted from the route.
func (k console) load(c *gin.Context, page *Page) (stored.Account, error) {
	id := c.Param("id")
	account, err := k.Accounts.Identify(c.Request.Context(), "id:"+id)
	page.Account = desk.Describe(account)
	if models.CodeOf(err) != models.CodeNotFound {
		return account, err
	}
	page.Account.ID = id
	if page.Deleted, err = k.Accounts.IsDeleted(c.Request.Context(), id); !page.Deleted {
		return account, cmp.Or(err, ErrNothingHere)
	}
	return account, nil
}

func (k console) showAccount(c *gin.Context, page *Page) error {
	account, err := k.load(c, page)
	if err == nil && !page.Deleted {
		page.Actions = offered(page)
		page.Sessions, err = k.Sessions(c.Request.Context(), account)
	}
	if err != nil {
		return err
	}
	page.Path, page.History = accountPath(page.Account.ID), k.history(c.Request.Context(), page.Account.ID)
	page.NoHistory = page.History == nil
	return k.site.Show(c, "console_account", page, nil)
}

// Happening is an event, with the words for it.
type Happening struct {
	stored.Published
	// Label is a message's id, or "" for a type that a later release wrote.
	Label string
	// By is the actor, and the username for somebody at the console. ByUser is set for the account's owner.
	By     string
	ByUser bool
}

func (k console) history(ctx context.Context, accountID string) []Happening {
	ctx, cancel := context.WithTimeout(ctx, historyWait)
	defer cancel()
	events, err := k.History(ctx, accountID)
	if err != nil {
		return nil // the page says so, and write-behind logs the cause
	}
	history := []Happening{}
	for _, event := range slices.Backward(events[max(0, len(events)-shownEvents):]) {
		happening := Happening{event, labels[event.Type], string(event.Data.Actor), event.Data.Actor == stored.ByUser}
		if id, atConsole := strings.CutPrefix(happening.By, stored.ConsoleActor); atConsole {
			if operator, err := k.Accounts.Identify(ctx, "id:"+id); err == nil {
				happening.By = stored.ConsoleActor + operator.Username
			}
		}
		history = append(history, happening)
	}
	return history
}

var labels = map[stored.EventType]string{
	stored.Created:               "event.created",
	stored.EmailVerified:         "event.email_verified",
	stored.EmailUnverified:       "event.email_unverified",
	stored.EmailChanged:          "event.email_changed",
	stored.PasswordChanged:       "event.password_changed",
	stored.Disabled:              "event.disabled",
	stored.Enabled:               "event.enabled",
	stored.Deleted:               "event.deleted",
	stored.Renamed:               "event.renamed",
	stored.SignedOut:             "event.signed_out",
	stored.FactorsReset:          "event.factors_reset",
	stored.ResetLinkCreated:      "event.reset_link_created",
	stored.Promoted:              "event.promoted",
	stored.Demoted:               "event.demoted",
	stored.PasskeyAdded:          "event.passkey_added",
	stored.PasskeyRenamed:        "event.passkey_renamed",
	stored.PasskeyRemoved:        "event.passkey_removed",
	stored.TOTPEnabled:           "event.totp_enabled",
	stored.TOTPDisabled:          "event.totp_disabled",
	stored.RecoveryCodeUsed:      "event.recovery_code_used",
	stored.RecoveryCodesReplaced: "event.recovery_codes_replaced",
	stored.Updated:               "event.updated",
}

func (k console) download(c *gin.Context, _ *Page) error {
	data, err := k.PersonalData(c.Request.Context(), "id:"+c.Param("id"))
	if err == nil {
		c.Header("Content-Disposition", data.Attachment())
		c.IndentedJSON(http.StatusOK, data)
	}
	return err
}
