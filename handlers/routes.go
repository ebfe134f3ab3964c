package handlers

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"roster/internal/console"
)

func (s *server) routeAPI(api *gin.RouterGroup) {
	api.POST("/accounts", s.api(s.createAccount))
	get(api, "/usernames/:name", s.api(s.checkUsername))
	get(api, "/me", s.api(s.getMe))
	api.DELETE("/me", s.bearerAPI(s.deleteMe))
	api.PUT("/me/username", s.bearerAPI(s.putUsername))
	api.PUT("/me/password", s.bearerAPI(s.putPassword))
	get(api, "/me/email", s.bearerAPI(s.getEmail))
	api.PUT("/me/email", s.bearerAPI(s.putEmail))
	api.DELETE("/me/email/pending", s.bearerAPI(s.deletePendingEmail))

	api.POST("/sessions", s.api(s.createSession))
	get(api, "/sessions", s.bearerAPI(s.listSessions))
	api.DELETE("/sessions/:id", s.bearerAPI(s.deleteSession))

	api.POST("/accounts/passkey/options", s.api(s.createSignUpOptions))
	api.POST("/accounts/passkey", s.api(s.createPasskeyAccount))
	api.POST("/sessions/passkey/options", s.api(s.createSignInOptions))
	api.POST("/sessions/passkey", s.api(s.createPasskeySession))
	get(api, "/me/passkeys", s.bearerAPI(s.listPasskeys))
	api.POST("/me/passkeys/options", s.bearerAPI(s.createPasskeyOptions))
	api.POST("/me/passkeys", s.bearerAPI(s.createPasskey))
	api.PATCH("/me/passkeys/:id", s.bearerAPI(s.patchPasskey))
	api.DELETE("/me/passkeys/:id", s.bearerAPI(s.deletePasskey))

	get(api, "/me/totp", s.bearerAPI(s.getTOTP))
	api.POST("/me/totp", s.bearerAPI(s.createTOTP))
	api.POST("/me/totp/confirm", s.bearerAPI(s.confirmTOTP))
	api.DELETE("/me/totp", s.bearerAPI(s.deleteTOTP))
	api.POST("/me/totp/recovery-codes", s.bearerAPI(s.createRecoveryCodes))

	api.POST("/email-verifications", s.bearerAPI(s.createVerification))
	api.POST("/email-verifications/confirm", s.api(s.confirmVerification))
	api.POST("/password-resets", s.api(s.createReset))
	api.POST("/password-resets/confirm", s.api(s.confirmReset))

	get(api, "/profiles/:name", s.api(s.getProfile))
	api.PUT("/me/profile", s.bearerAPI(s.putProfile))
}

func (s *server) routeDesk(base *gin.RouterGroup) {
	get(base.Group("/api/v1", s.apiHeaders), "/me/export", s.bearerAPI(s.exportMe))
	get(base.Group("", s.guardPage), "/account/export", s.cookiePage(s.download))
	console.Route(base, s.Desk, consoleSite{s})
	if len(s.AdminTokens) > 0 {
		s.routeAdmin(base.Group("/api/v1/admin", s.apiHeaders))
	}
}

func (s *server) routeService(service *gin.RouterGroup) {
	service.Any(authCheckPath, s.api(s.authCheck))
	get(service, authForwardPath, s.authForward)
	get(service, healthPath, s.api(s.health))
	get(service, readyPath, s.api(s.ready))
	get(service, openAPIPath, s.serveOpenAPI)
}

func (s *server) routePages(pages *gin.RouterGroup) {
	get(pages, "/", s.page(s.showHome))
	get(pages, changePasswordPath, s.redirectTo("/account#password"))
	get(pages, "/u/:name", s.page(s.showProfile))

	get(pages, "/signup", s.page(s.unlessSignedIn(s.showSignUp)))
	pages.POST("/signup", s.page(s.orLanguageSwitch(s.submitSignUp, s.showSignUp)))
	get(pages, "/signin", s.page(s.unlessSignedIn(s.showSignIn)))
	pages.POST("/signin", s.page(s.orLanguageSwitch(s.submitSignIn, s.showSignIn)))
	get(pages, codePath, s.page(s.showCode))
	pages.POST(codePath, s.page(s.orLanguageSwitch(s.submitCode, s.showCode)))
	get(pages, "/signout", s.sessionPage(s.anyCookieSession, s.showSignOut))
	pages.POST("/signout", s.page(s.submitSignOut))

	get(pages, "/verify", s.linkPage(s.showVerify))
	pages.POST("/verify", s.linkPage(s.submitVerify))
	get(pages, "/forgot", s.page(s.showForgot))
	pages.POST("/forgot", s.page(s.orLanguageSwitch(s.submitForgot, s.showForgot)))
	get(pages, "/reset", s.linkPage(s.showReset))
	pages.POST("/reset", s.linkPage(s.submitReset))

	get(pages, "/account", s.cookiePage(s.showAccount))
	get(pages, confirmPath, s.cookiePage(s.showConfirm))
	pages.POST(confirmPath, s.boundForm("verification", s.submitConfirm))
	get(pages, setUpPath, s.cookiePage(s.showTOTPSetUp))
	pages.POST(setUpPath, s.boundForm("totp", s.submitTOTPSetUp))
	for name, submit := range map[string]accountForm{
		"verification": s.submitResend,
		"cancel-email": s.submitCancelEmail,
		"profile":      s.submitProfile,
		"username":     s.submitUsername,
		"email":        s.submitEmail,
		"password":     s.submitPassword,
		"sessions":     s.submitEndSession,
		"delete":       s.submitDelete,

		"passkeys":       s.submitAddPasskey,
		"rename-passkey": s.submitRenamePasskey,
		"remove-passkey": s.submitRemovePasskey,
		"reconfirm":      s.submitReconfirm,
		"totp":           s.submitTOTP,
		"recovery-codes": s.submitRecoveryCodes,
		"totp-off":       s.submitTOTPOff,
	} {
		pages.POST("/account/"+name, s.boundForm(name, s.submitAccountForm(name, submit)))
		// A refused form leaves this address in the browser's bar.
		get(pages, "/account/"+name, s.redirectTo("/account#"+name))
	}
}

func get(group *gin.RouterGroup, path string, handler gin.HandlerFunc) {
	group.Match([]string{http.MethodGet, http.MethodHead}, path, handler)
}
