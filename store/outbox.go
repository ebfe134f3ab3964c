package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"roster/internal/stored"
	"roster/models"
)

// reservationPrefix starts the id under which a waiting mail's link is stored
// before it has a token. No token's hash has this form, so it opens nothing.
const reservationPrefix = "mail:"

var (
	outboxAddScript    = newScript("require_ready", "lib_grants", "lib_outbox", "outbox_add")
	outboxTakeScript   = newScript("require_ready", "lib_claims", "outbox_take")
	outboxHastenScript = newScript("require_ready", "outbox_hasten")
	outboxRenewScript  = newScript("outbox_renew")
	outboxFinishScript = newScript("lib_grants", "outbox_finish")
)

// Outbox returns the queue of waiting mail.
func (s *Store) Outbox() stored.Outbox { return outbox{s} }

type outbox struct{ store *Store }

// queuedMail is a mail as lib_outbox.lua reads it.
type queuedMail struct {
	ID            string `json:"id"`
	JSON          string `json:"json"`
	ReservationID string `json:"reservation_id,omitzero"`
	Reservation   string `json:"reservation,omitzero"`
}

func queued(mail stored.Mail) queuedMail {
	q := queuedMail{ID: mail.ID, JSON: string(stored.Encode(mail))}
	if mail.HasLink {
		q.ReservationID = reservationPrefix + mail.ID
		q.Reservation = string(stored.Encode(linkOf(mail, time.Unix(mail.Queued, 0), stored.MailLife)))
	}
	return q
}

func linkOf(mail stored.Mail, from time.Time, life time.Duration) Grant {
	return Grant{
		AccountID: mail.AccountID, Stamp: mail.Stamp, EmailKey: mail.EmailKey, Purpose: mail.Kind, Language: mail.Language, Next: mail.Next,
		NewEmail: mail.NewEmail, Asked: mail.Asked, Created: from.Unix(), Expires: from.Add(life).Unix(),
	}
}

func (o outbox) Add(ctx context.Context, mail *stored.Mail) error {
	var owner, id, encoded string
	if mail != nil {
		owner, id, encoded = mail.Owner, mail.ID, string(stored.Encode(queued(*mail)))
	}
	keys := []string{
		stored.StateKey, stored.OutboxKey, stored.OutboxDueKey,
		accountKey(owner), stored.LinksPrefix + owner, stored.OutboxQueuedPrefix + id,
	}
	_, err := o.store.run(ctx, outboxAddScript, keys, encoded)
	return err
}

func (o outbox) Take(ctx context.Context, lease time.Duration) (*stored.Mail, error) {
	keys := []string{stored.StateKey, stored.OutboxKey, stored.OutboxDueKey, stored.OutboxSendingKey, stored.ClaimsKey}
	reply, err := o.store.run(ctx, outboxTakeScript, keys, lease.Milliseconds(), string(stored.IDClaim.Of("")))
	if err != nil || len(reply) == 0 {
		return nil, err
	}
	mail := stored.Mail{Owner: reply[1]}
	if err := json.Unmarshal([]byte(reply[0]), &mail); err != nil {
		return nil, models.Unavailable(fmt.Errorf("read %s: %w", stored.OutboxKey, err))
	}
	return &mail, nil
}

func (o outbox) Renew(ctx context.Context, mail stored.Mail, lease time.Duration) error {
	keys := []string{stored.StateKey, stored.OutboxDueKey, stored.OutboxSendingKey}
	_, err := o.store.run(ctx, outboxRenewScript, keys, mail.ID, mail.To, lease.Milliseconds())
	return err
}

func (o outbox) NewToken(ctx context.Context, mail stored.Mail, life time.Duration) (string, error) {
	token, link := stored.NewToken(mail.Owner), linkOf(mail, time.Now(), life)
	link.ID = stored.Digest(token)
	if added, err := o.store.addGrant(ctx, Links, mail.Owner, link, reservationPrefix+mail.ID, ""); !added {
		return "", err
	}
	return token, nil
}

func (o outbox) NewUndoToken(ctx context.Context, mail stored.Mail, life time.Duration) (string, error) {
	token, link := stored.NewToken(mail.Owner), stored.UndoLink{AccountID: mail.AccountID, FormerEmailID: mail.ID}
	_, err := o.store.run(ctx, addUndoScript, []string{stored.StateKey, undoKey(token)}, stored.Encode(link), int(life/time.Second))
	return token, err
}

func (o outbox) Postpone(ctx context.Context, mail stored.Mail, by time.Duration, unsentToken string) error {
	return o.finish(ctx, mail, fmt.Sprint(by.Milliseconds()), stored.Digest(unsentToken))
}

func (o outbox) Remove(ctx context.Context, mail stored.Mail) error {
	return o.finish(ctx, mail, "", reservationPrefix+mail.ID)
}

func (o outbox) finish(ctx context.Context, mail stored.Mail, wait, linkToDrop string) error {
	keys := []string{stored.StateKey, stored.OutboxKey, stored.OutboxDueKey, stored.OutboxSendingKey, stored.LinksPrefix + mail.Owner}
	_, err := o.store.run(ctx, outboxFinishScript, keys, mail.ID, mail.To, wait, linkToDrop)
	return err
}

func (o outbox) Hasten(ctx context.Context, lease time.Duration) error {
	for {
		moved, err := o.store.run(ctx, outboxHastenScript, []string{stored.StateKey, stored.OutboxDueKey}, lease.Milliseconds())
		if err != nil || len(moved) == 0 {
			return err
		}
	}
}

func (o outbox) Len(ctx context.Context) (int64, error) {
	waiting, err := o.store.client.HLen(ctx, stored.OutboxKey).Result()
	if err != nil {
		return 0, o.store.refusal(err)
	}
	return waiting, nil
}
