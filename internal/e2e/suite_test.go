package e2e

import (
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
	"roster/internal/totp"
)

func TestMain(m *testing.M) {
	logging.Disable() // go-redis would print every failed dial of an outage
	testenv.Main(m)
}

// suite runs in parallel on one instance, so each case makes up its own names.
var suite = []func(*testing.T, client){
	signUpAndIn, refusedSignUps, takenNamesAndEmails, spellingsOfOneName, spellingsOfOneEmail, longPasswords, nameChecks,
	idempotency, idempotentRacers, racersForOneName, racersForOneEmail, lockStillHeld,
	lookAlikes, racingLookAlikes, closedSignUps, invitations, invitationEndsDuringSignUp, replayLosesItsAccount, emailDomains, confirmationRequired,
	badRequests, protectedRoutes, serviceRoutes, fieldErrorLanguage, cors,
	sessions, authCheck, passwordChange, disabling, expiry,
	wholeLife, emailChange, pendingEmail, undoneEmailChange, emailTakenBeforeConfirmation, linksKeepToTheirPurpose, squatter, mailLanguage,
	linkRacers, linkSpentWhileWaiting, signInRacesPasswordChange, changeRacesReset, nextOwner, requestsRaceNextOwner, operatorRacesNextOwner,
	profiles, refusedProfiles, staleFill, deletionErases, events,
	defaultSignUpLimit, addressLimits, clientAddress, untrustedProxy, mailLimits,
	growingDelays, confirmationsCountAsGuesses, strangerCannotLockOut, unknownLoginsLookKnown,
	passkeyLife, passkeySignUpRules, passkeyRacers, passkeyIdempotency, refusedAnswers, unusualPasskeys, passwordlessChanges,
	passkeyRemovedDuringSignIn, twoRemovalsAtOnce, passkeyLimits, passkeysNeedAHostName,
	codesLife, codesWorkOnce, setUpConfirmedTwice, codeSpentDuringATakeover, endedSessionsStayEnded, wrongCodes, noWayRoundTheCode, codesTurnedOnMeanwhile, factorsNeedTheSecondStep, squattersFactors, undoRemovesNewerFactors,
	renaming, renameRules, renameKeepsFactors, renameRacesSignUp, swappedNames, requestsFollowARename, formerNamesComeFree,
	findingPeople, lostMailbox, operatorChanges, undoneDeletion, promotion, adminInvitations, personalData, feed, adminRoutesRefuse, disabledDuringSignIn,
}

func TestAPI(t *testing.T) {
	stacks := map[string]func(testing.TB) app.Config{
		"embedded": apptest.Embedded,
		"redis":    apptest.Real,
		"cluster": func(t testing.TB) app.Config {
			config := apptest.Embedded(t)
			config.Redis, config.RedisMode, config.MySQL = testenv.Cluster(t).URL, "cluster", testenv.Database(t)
			config.SecretKeys = []string{totp.NewKey()}
			return config
		},
	}
	for name, stack := range stacks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared := start(t, stack(t))
			var ran atomic.Int64
			t.Cleanup(func() {
				if int(ran.Load()) == len(suite) { // not so when -run picks cases
					shared.requireEveryOperationSucceeded()
				}
			})
			for _, run := range suite {
				t.Run(nameOf(run), func(t *testing.T) {
					t.Parallel()
					ran.Add(1)
					run(t, shared.in(t))
				})
			}
		})
	}
}

func nameOf(run func(*testing.T, client)) string {
	name := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}
