package models

import (
	"cmp"
	"regexp"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNewAccountsHaveRisingIDsAndFreshStamps(t *testing.T) {
	exportable := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	var last Account
	for range 1000 {
		account := NewAccount(Name{"Ann", "ann"}, Name{"Ann@Example.com", "ann@example.com"})
		if account.ID <= last.ID || !exportable.MatchString(account.ID) || account.Stamp == last.Stamp {
			t.Fatalf("%+v came after %+v", account, last)
		}
		last = account
	}

	want := Account{
		ID: last.ID, Stamp: last.Stamp, CreatedAt: time.UnixMilli(last.CreatedAt.UnixMilli()).UTC(),
		Username: "Ann", UsernameKey: "ann", Email: "Ann@Example.com", EmailKey: "ann@example.com",
	}
	if last != want {
		t.Errorf("got %+v, want %+v", last, want)
	}
	if last.Restamp(); last.Stamp == want.Stamp {
		t.Error("Restamp kept the stamp")
	}
}

func TestVersionsCompareByEpochFirst(t *testing.T) {
	rising := []Version{{}, {1, 2}, {1, 10}, {2, 0}, {10, 1}}
	for i, a := range rising {
		for j, b := range rising {
			if got := a.Compare(b); got != cmp.Compare(i, j) {
				t.Errorf("%v compared with %v is %d", a, b, got)
			}
		}
	}
}

func TestVersionSurvivesAsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		version := Version{rapid.Int64Min(0).Draw(t, "epoch"), rapid.Int64Min(0).Draw(t, "counter")}
		if got, err := ParseVersion(version.String()); got != version || err != nil {
			t.Errorf("%v came back as %v (%v)", version, got, err)
		}
	})
	for _, text := range []string{"", "1", "1-", "-1", "1-2-3", "a-1", "1-1.79e+15"} {
		if got, err := ParseVersion(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
