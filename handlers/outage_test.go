package handlers_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

func TestRedisOutageSignsNobodyOut(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	redis := testenv.Proxy(t, testenv.Redis(t).Addr())
	config.Redis, config.MySQL = "redis://"+redis.Addr(), testenv.Database(t)
	log := &logRecorder{}
	ann := visit(t, apptest.StartLogging(t, config, log.logger()).URL).signUp("ann")

	redis.Cut()
	start := time.Now()
	for _, answer := range []*page{ann.get("/account"), ann.get("/signin"), ann.get("/u/ann"), ann.post("/signout", nil)} {
		answer.is(http.StatusServiceUnavailable, "unavailable right now").lacks("you still are").hasHeader("Set-Cookie", "").hasHeader("Retry-After", "2")
	}
	ann.get("/auth/check").is(http.StatusServiceUnavailable)
	ann.signIn("ann", password).is(http.StatusServiceUnavailable, "unavailable").lacks("don’t match")

	causes := strings.Count(log.text(), `"cause":`)
	if allowed := 1 + int(time.Since(start)/(5*time.Second)); causes < 1 || causes > allowed {
		t.Errorf("the cause was logged %d times, want from 1 to %d:\n%s", causes, allowed, log.text())
	}

	redis.Heal()
	testenv.Eventually(t, "the same session works again", func() bool { return ann.get("/account").status == http.StatusOK })
}

func TestMySQLOutageLosesNothingTyped(t *testing.T) {
	t.Parallel()
	config, mysql := apptest.BehindProxy(t, apptest.Real(t))
	config.Durability = "backup"
	origin := apptest.Start(t, config).URL
	ann := visit(t, origin).signUp("ann")
	loadedEarlier := ann.post("/account/profile", fields{"bio": "Saved."}).leadsTo("/account")

	for _, fail := range []func(){mysql.DropReplies, mysql.Cut} {
		fail()
		ann.get("/account").is(http.StatusOK, "can’t be loaded right now", "This device").lacks(`action="/account/profile"`)
	}
	unsaved := loadedEarlier.submit("/account/profile", fields{"display_name": "Ann Lee"}).is(http.StatusServiceUnavailable, "unavailable")
	// Redis takes this sign-up, but its wait for the backup runs out.
	unconfirmed := visit(t, origin).get("/signup").submit("/signup", details("bob")).is(http.StatusServiceUnavailable, "may have been saved")

	mysql.Heal()
	testenv.Eventually(t, "the backup catches up", func() bool {
		unconfirmed = unconfirmed.submit("/signup", fields{"password": password})
		return unconfirmed.status != http.StatusServiceUnavailable
	})
	unconfirmed.leadsTo("/account").is(http.StatusOK, "bob@example.com")
	unsaved.submit("/account/profile", nil).redirectsTo("/account")
	ann.get("/u/ann").is(http.StatusOK, "Ann Lee", "Saved.")
}
