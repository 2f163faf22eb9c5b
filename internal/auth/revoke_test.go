package auth

import (
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
)

func TestRevokingNamesEveryTokenThatMayHaveComeFromIt(t *testing.T) {
	s := NewStore(t.TempDir())
	admin := func(name string) api.Grant { return api.Grant{Name: name, Scopes: []api.Scope{api.ScopeAdmin}} }
	madeBy := func(maker, name string) string { return must.Get(s.CreateBy(maker, admin(name)))(t).ID }
	stolen, honest := must.Get(s.Create(admin("stolen")))(t), must.Get(s.Create(admin("honest")))(t)
	madeBy(honest.ID, "unrelated")
	mid := madeBy(stolen.ID, "mid")
	madeBy(madeBy(mid, "hidden"), "deeper")
	must.Get(s.Revoke(mid))(t)
	madeBy(madeBy("", "old"), "made by old") // the first release stored no maker
	madeBy("000000000000", "orphan")         // its maker's file was deleted by hand

	want := func(tokens []api.Token, names ...string) {
		t.Helper()
		var got []string
		for _, token := range tokens {
			got = append(got, token.Name)
		}
		slices.Sort(got)
		if !slices.Equal(got, names) {
			t.Errorf("got %q, want %q", got, names)
		}
	}
	revocation := must.Get(s.Revoke(stolen.ID))(t)
	want(revocation.Descendants, "deeper", "hidden")
	want(revocation.UnknownMaker, "made by old", "old", "orphan")

	reader := must.Get(s.Create(api.Grant{Name: "reader", Scopes: []api.Scope{api.ScopeRead}}))(t)
	want(must.Get(s.Revoke(reader.ID))(t).UnknownMaker)
}
