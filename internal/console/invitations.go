package console

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/text/width"

	"roster/internal/stored"
	"roster/models"
)

const invitationsPath = Path + "/invitations"

func (k console) showInvitations(c *gin.Context, page *Page) error {
	page.Path = invitationsPath
	return k.listInvitations(c, page, nil)
}

func (k console) listInvitations(c *gin.Context, page *Page, refusal error) (err error) {
	if page.Invitations, err = k.Store.Invitations(c.Request.Context()); err != nil {
		return err
	}
	return k.site.Show(c, "console_invitations", page, refusal)
}

func (k console) submitInvitation(c *gin.Context, page *Page) error {
	const mostUses, mostDays = 1_000_000, 365
	uses, usesErr := postedCount(c, "uses", mostUses)
	days, daysErr := postedCount(c, "days", mostDays)
	err := models.Invalid(usesErr, daysErr)
	if err == nil {
		var token string
		email := strings.TrimSpace(c.Request.PostForm.Get("email"))
		if token, err = k.Accounts.Invite(c.Request.Context(), email, uses, time.Now().AddDate(0, 0, days)); err == nil {
			page.Link = k.InvitationURL(token)
		}
	}
	return k.listInvitations(c, page, err)
}

func postedCount(c *gin.Context, field string, most int) (int, *models.FieldError) {
	count, err := strconv.Atoi(strings.TrimSpace(width.Fold.String(c.Request.PostForm.Get(field))))
	if err != nil || count < 1 || count > most {
		return 0, &models.FieldError{Field: field, Reason: "count.out_of_range", Limit: most}
	}
	return count, nil
}

func (k console) askToWithdraw(c *gin.Context, page *Page) error {
	all, err := k.Store.Invitations(c.Request.Context())
	if err != nil {
		return err
	}
	page.Invitations = slices.DeleteFunc(all, func(invitation stored.Invitation) bool { return invitation.ID != c.Param("id") })
	if len(page.Invitations) == 0 {
		return k.site.Redirect(c, invitationsPath, "notice.withdrawn")
	}
	page.Path = invitationsPath + "/" + c.Param("id")
	return k.site.Show(c, "console_withdraw", page, nil)
}

func (k console) withdraw(c *gin.Context, _ *Page) error {
	if err := k.Store.RemoveInvitation(c.Request.Context(), stored.Invitation{ID: c.Param("id")}); err != nil {
		return err
	}
	return k.site.Redirect(c, invitationsPath, "notice.withdrawn")
}
