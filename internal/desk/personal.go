package desk

import (
	"context"
	"slices"
	"time"

	"roster/internal/accounts"
	"roster/internal/stored"
)

// PersonalData is all that is held about one person, without secrets.
type PersonalData struct {
	Account
	Language     string             `json:"language,omitzero"`
	PendingEmail string             `json:"pending_email,omitzero"`
	FormerEmails []string           `json:"former_emails"`
	FormerNames  []string           `json:"former_usernames"`
	Profile      Profile            `json:"profile"`
	Factors      []Factor           `json:"factors"`
	Sessions     []Session          `json:"sessions"`
	Events       []stored.Published `json:"events"`
}

// Profile is the public profile.
type Profile struct {
	DisplayName string `json:"display_name"`
	Bio         string `json:"bio"`
	Website     string `json:"website"`
}

// Factor is a "passkey" or an "authenticator_app".
type Factor struct {
	Kind      string    `json:"kind"`
	Name      string    `json:"name,omitzero"`
	CreatedAt time.Time `json:"created_at"`
}

// Session is one place where the account is signed in.
type Session struct {
	UserAgent string    `json:"user_agent"`
	Address   string    `json:"address"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Sessions lists an account's, newest first.
func (d *Desk) Sessions(ctx context.Context, account stored.Account) ([]Session, error) {
	found, err := d.Accounts.Sessions(ctx, accounts.SignedIn{Account: account.Account})
	sessions := make([]Session, len(found))
	for i, s := range found {
		sessions[i] = Session{s.UserAgent, s.Address, s.CreatedAt, s.ExpiresAt}
	}
	return sessions, err
}

// OwnData is PersonalData at its owner's request, which is rate-limited.
func (d *Desk) OwnData(ctx context.Context, caller accounts.Caller, me accounts.SignedIn) (PersonalData, error) {
	if err := d.Accounts.LimitDownload(ctx, caller); err != nil {
		return PersonalData{}, err
	}
	return d.PersonalData(ctx, "id:"+me.Account.ID)
}

// PersonalData needs both stores, since a part would pass for the whole. who is as for
// [accounts.Service.Identify].
func (d *Desk) PersonalData(ctx context.Context, who string) (PersonalData, error) {
	account, err := d.Accounts.Identify(ctx, who)
	if err != nil {
		return PersonalData{}, err
	}
	data := personalDataOf(account)
	if data.PendingEmail, _, err = d.Store.MailLinks().PendingEmail(ctx, account.Account); err != nil {
		return data, err
	}
	if data.Sessions, err = d.Sessions(ctx, account); err != nil {
		return data, err
	}
	profiles, err := d.Profiles.Load(ctx, []string{account.ID})
	if err != nil {
		return data, err
	}
	data.Profile = Profile(profiles[account.ID])
	data.Events, err = d.History(ctx, account.ID)
	for i, event := range data.Events {
		// Who an operator is, and where, is that operator's own data.
		if !slices.Contains(ownActors, event.Data.Actor) {
			data.Events[i].Data.Actor, data.Events[i].Data.Address = stored.ByOperator, ""
		}
	}
	return data, err
}

func personalDataOf(account stored.Account) PersonalData {
	details := account.Details
	data := PersonalData{Account: Describe(account), Language: details.Language, FormerEmails: []string{}, FormerNames: []string{}, Factors: []Factor{}}
	for _, former := range details.FormerEmails {
		data.FormerEmails = append(data.FormerEmails, former.Email)
	}
	for _, former := range details.FormerNames {
		data.FormerNames = append(data.FormerNames, former.Name)
	}
	for _, passkey := range details.Passkeys {
		data.Factors = append(data.Factors, Factor{"passkey", passkey.Name, time.UnixMilli(passkey.Added).UTC()})
	}
	if details.TOTP != nil {
		data.Factors = append(data.Factors, Factor{Kind: "authenticator_app", CreatedAt: time.UnixMilli(details.TOTP.Added).UTC()})
	}
	return data
}

// Attachment is the Content-Disposition of a download. An id needs no escaping.
func (p PersonalData) Attachment() string { return `attachment; filename="account-` + p.ID + `.json"` }
