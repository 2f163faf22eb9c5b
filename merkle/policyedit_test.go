package merkle_test

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
	"github.com/pocc-ledger/pocc/merkle"
)

const (
	withA  = "log $LOG; witness A $A a; "
	withAB = withA + "witness B $B b; "
	ending = "; quorum witnesses"
)

func TestAddWitness(t *testing.T) {
	c := newCast(t)
	for _, tt := range []struct{ before, add, threshold, want string }{
		{"log $LOG; quorum none", "A $A a", "", withA + "group witnesses 1 A"},
		{withA + "quorum none", "B $B b", "", withAB + "group witnesses 2 A B"},
		{withA + "group witnesses 1 A" + ending, "B $B b", "any", withAB + "group witnesses any A B"},
		{withAB + "group witnesses 2 A B" + ending, "D $D d", "", withAB + "witness D $D d; group witnesses 2 A B D"},
		{"# ours; log $LOG; ; # quorum x; quorum none", "A $A a", "", "# ours; log $LOG; ; # quorum x; witness A $A a; group witnesses 1 A"},
		// A key that is there already moves, and leaves the threshold alone unless one is given.
		{withAB + "group witnesses any A B" + ending, "new $B moved", "", withA + "witness new $B moved; group witnesses any A new"},
		{withAB + "group witnesses any A B" + ending, "B $B b", "2", withAB + "group witnesses 2 A B"},
		{withAB + "group witnesses 2 A B" + ending, "B $D b", "", withA + "witness B $D b; group witnesses 2 A B"},
		{withAB + "quorum none", "B $B b", "", withAB + "group witnesses 2 A B"},
	} {
		add := strings.Fields(c.file(tt.add))
		got, err := merkle.AddWitness([]byte(c.file(tt.before)), add[0], add[1], add[2], tt.threshold)
		if err != nil || string(got) != c.file(tt.want+ending) {
			t.Errorf("%s, with %s: got %v\n%s", tt.before, tt.add, err, got)
		}
	}
}

func TestAddWitnessReadsAPolicyHoweverSaved(t *testing.T) {
	c := newCast(t)
	for form, file := range textfiletest.Forms(c.file(withA + "group witnesses 1 A" + ending)) {
		got, err := merkle.AddWitness(file, "B", c.vkeys["B"], "b", "")
		if err != nil || strings.Join(strings.Fields(string(got)), " ") != strings.Join(strings.Fields(c.file(withAB+"group witnesses 2 A B"+ending)), " ") {
			t.Errorf("%s: got %v\n%s", form, err, got)
		}
	}
}

func TestAddWitnessRefuses(t *testing.T) {
	c := newCast(t)
	_, alias := newNoteKey(t, "alias.example.com", [32]byte{'A'})
	const none, own, words = withAB + "quorum none", "a quorum of its own design", "one word each"
	key := c.vkeys["C"]
	for _, tt := range []struct{ before, name, key, url, threshold, want string }{
		{"log $LOG", "C", key, "c", "", "no quorum line"},
		{withAB + "quorum A", "C", key, "c", "", own},
		{withAB + "group g any A B; quorum g", "C", key, "c", "", own},
		{withAB + "group witnesses any A" + ending, "C", key, "c", "", own},
		{withAB + "group witnesses any A B; quorum none", "C", key, "c", "", own},
		{withAB + "group g any A; group witnesses all g B" + ending, "C", key, "c", "", own},
		{none, "A", key, "c", "", `the name "A" is taken`},
		{none, "witnesses", key, "c", "", `the name "witnesses" is taken`},
		{none, "C", alias, "c", "", "a key counts once"},
		{none, "C", "C.example.com", "c", "", "not a whole verifier key"},
		{none, "C", key, "c", "4", "a number from 1 to 3"},
		{none, "C", key, "c", "0", "a number from 1 to 3"},
		{none, "C", key, "", "", words},
		{none, "C D", key, "c", "", words},
		{none, "", "C " + key, "c", "", words},
		{none, "C", key + "\tc", "", "", words},
		{none, "C", key, "c\n#", "", words},
		{none, "C", key, "c", "1 A\n#", words},
		{none, "C", key, "c\r#", "", "control character"},
	} {
		_, err := merkle.AddWitness([]byte(c.file(tt.before)), tt.name, tt.key, tt.url, tt.threshold)
		wantError(t, strings.Join([]string{tt.before, tt.name, tt.url, tt.threshold}, "|"), err, tt.want)
	}
}

func TestWhichQuorumsCanSplit(t *testing.T) {
	c := newCast(t)
	const four = withAB + "witness C $C c; witness D $D d; "
	for groups, want := range map[string]bool{
		"quorum none":                 false,
		"quorum A":                    false,
		"group g any A; quorum g":     false,
		"group g any A B; quorum g":   true,
		"group g 2 A B C; quorum g":   false,
		"group g 2 A B C D; quorum g": true,
		"group x any A B; group y any C D; group g all x y; quorum g": true,
		"group x any A B; group g all x C; quorum g":                  false,
		"group x any A B; group g 2 x C D; quorum g":                  true,
	} {
		if policy, err := merkle.ParsePolicy([]byte(c.file(four + groups))); err != nil || policy.CanSplit() != want {
			t.Errorf("%s: want %t; %v", groups, want, err)
		}
	}
}
