package experiments

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"roster/internal/accounts"
	"roster/internal/learn/stack"
	"roster/internal/stored"
	"roster/models"
)

var restore = Experiment{
	Name:     "restore",
	Question: "Redis is wiped, and Eve asks for Ann's name. What is she told?",
	Controls: []Control{{Name: "accounts", Label: "Accounts before the wipe", Min: 1, Max: 2000, Default: 200}},
	run: func(ctx context.Context, dir string, settings Settings) ([]Variant, error) {
		return inTurn([]string{"no-ready-mark", "ready-mark"}, func(name string) (Variant, error) {
			s, err := stack.Open(ctx, stack.Config{Dir: filepath.Join(dir, name)})
			if err != nil {
				return Variant{}, err
			}
			defer s.Close()
			w := &wipeStory{ctx: ctx, stack: s, instance: s.NewInstance()}
			variant := w.play(settings["accounts"], name == "no-ready-mark")
			variant.Name = name
			return variant, w.err
		})
	},
}

// wipeStory follows the name "ann" through a wipe.
type wipeStory struct {
	narrator
	ctx          context.Context
	stack        *stack.Stack
	instance     *accounts.Service
	wrongAnswers int
}

func (w *wipeStory) play(population int, blind bool) Variant {
	ctx, s := w.ctx, w.stack
	w.Columns = []string{"Redis", "backup"}
	w.look = func() []string { return []string{w.ownerInRedis(), strings.Join(w.ownersInBackup(), "+")} }

	_, err := importAccounts(ctx, s, population-1)
	w.check(err)
	w.check(stack.SignUp(ctx, w.instance, "ann", "ann"))
	w.say("", "Ann signs up as `ann` → 201")
	w.check(s.Backup.Settle(ctx))
	w.say("", "The worker copies her to the backup")

	w.wipe(blind)
	w.say(Warn, "`FLUSHALL`")
	w.annSignsIn()
	w.eveSignsUp()

	recoveries := s.Backup.Recoveries()
	w.check(s.Backup.Restore(ctx))
	restored := len(s.Redis.Keys(ctx, stored.AccountPrefix+"*").Val())
	if s.Backup.Recoveries() > recoveries {
		w.say("", "The worker finds no mark, and puts back %s", counted(restored, "account", "accounts"))
	} else {
		w.say("", "The worker sees nothing wrong, and copies Eve")
	}
	w.annSignsIn()
	w.eveSignsUp()

	owners := len(w.ownersInBackup())
	variant := Variant{
		Holds: owners == 1 && w.wrongAnswers == 0, Story: &w.Story,
		Summary: "Roster said 503 until the accounts were back. The name is still Ann's.",
		Figures: []Figure{count("wrong_answers", w.wrongAnswers), count("owners_of_name", owners), count("accounts_in_redis", restored)},
	}
	if !variant.Holds {
		variant.Summary = fmt.Sprintf("Eve has Ann's name, and the backup has %d accounts called ann.", owners)
	}
	return variant
}

// wipe empties Redis. For a Roster that is blind to that, it forges the marks
// afterwards, so that the guard passes as if there were none.
func (w *wipeStory) wipe(blind bool) {
	marks, err := w.stack.Redis.HGetAll(w.ctx, stored.StateKey).Result()
	w.check(err)
	w.check(w.stack.Redis.FlushAll(w.ctx).Err())
	if blind && err == nil {
		marks["claims"] = "0"
		w.check(w.stack.Redis.HSet(w.ctx, stored.StateKey, marks).Err())
	}
}

func (w *wipeStory) annSignsIn() {
	_, err := w.instance.SignIn(w.ctx, stack.Caller, "ann@example.com", stack.Password, "")
	switch models.CodeOf(err) {
	case models.CodeUnavailable:
		w.say("", "Ann signs in → 503 try again")
	case models.CodeInvalidCredentials:
		w.wrongAnswers++
		w.say(Bad, "Ann signs in → 401 wrong password")
	default:
		w.check(err)
		w.say(Good, "Ann signs in → 201")
	}
}

func (w *wipeStory) eveSignsUp() {
	switch err := stack.SignUp(w.ctx, w.instance, "ann", "eve"); models.CodeOf(err) {
	case models.CodeUnavailable:
		w.say("", "Eve asks for `ann` → 503 try again")
	case models.CodeUsernameTaken:
		w.say("", "Eve asks for `ann` → 409 taken")
	default:
		w.check(err)
		w.wrongAnswers++
		w.say(Bad, "Eve asks for `ann` → 201")
	}
}

func (w *wipeStory) ownerInRedis() string {
	account, err := orEmpty(w.stack.Redis.Get(w.ctx, stored.AccountPrefix+"ann").Result())
	w.check(err)
	switch {
	case account == "":
		return ""
	case strings.Contains(account, "eve@"):
		return "Eve"
	}
	return "Ann"
}

func (w *wipeStory) ownersInBackup() (owners []string) {
	w.check(w.stack.Backup.Each(w.ctx, func(page []models.Account) error {
		for _, account := range page {
			if person, _, _ := strings.Cut(account.Email, "@"); account.UsernameKey == "ann" {
				owners = append(owners, strings.ToUpper(person[:1])+person[1:])
			}
		}
		return nil
	}))
	return owners
}

// importAccounts fills the record the way that `roster import` does.
func importAccounts(ctx context.Context, s *stack.Stack, population int) (names []string, err error) {
	hash, err := s.Hasher.Hash(ctx, stack.Password)
	if err != nil {
		return nil, err
	}
	all := make([]models.Account, population)
	for i := range all {
		names = append(names, fmt.Sprint("person", i))
		all[i] = stack.NewAccount(names[i], names[i])
		all[i].PasswordHash = hash
	}
	for batch := range slices.Chunk(all, 500) {
		if _, _, err := s.Store.Import(ctx, batch, false); err != nil {
			return nil, err
		}
	}
	return names, nil
}
