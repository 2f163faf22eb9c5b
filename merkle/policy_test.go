package merkle_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
	"github.com/pocc-ledger/pocc/merkle"
)

// A cast is a log and the witnesses A to D, who have all signed one checkpoint.
// D's key is ML-DSA-44.
type cast struct {
	vkeys map[string]string // by the name that stands for it in a policy
	text  string
	lines map[rune]string // the signatures, with the log's as L
}

func newCast(t *testing.T) cast {
	signer, _ := newLog(t, origin, logKey)
	text, line, _ := strings.Cut(signer.Sign(someHead).Note, "\n\n")
	c := cast{vkeys: map[string]string{"LOG": signer.LogKey}, text: text + "\n", lines: map[rune]string{'L': line}}
	for _, letter := range "ABCD" {
		name := string(letter)
		skey, vkey := newNoteKey(t, name+".example.com", [32]byte{byte(letter)})
		vkey, err := cosignature.VKeyToCosignatureV1(vkey)
		if letter == 'D' {
			skey, vkey, err = cosignature.GenerateMLDSAKey("D.example.com")
		}
		must.Do(t, err)
		cosigned := must.Get(note.Sign(&note.Note{Text: c.text}, must.Get(cosignature.NewSignerForCosignatureV1(skey))(t)))(t)
		c.vkeys[name], c.lines[letter] = vkey, string(cosigned[len(c.text)+1:])
	}
	return c
}

// file puts the keys into a policy, and a line end for each semicolon.
func (c cast) file(policy string) string {
	return os.Expand(strings.ReplaceAll(policy, "; ", "\n"), func(name string) string { return c.vkeys[name] }) + "\n"
}

func (c cast) policy(t *testing.T, policy string) *merkle.Policy {
	t.Helper()
	return must.Get(merkle.ParsePolicy([]byte(c.file(policy))))(t)
}

func (c cast) signedBy(signers string) string {
	signed := c.text + "\n"
	for _, signer := range signers {
		signed += c.lines[signer]
	}
	return signed
}

const fourWitnesses = "log $LOG; witness A $A; witness B $B https://b.example.com; witness C $C; witness D $D; "

func TestQuorums(t *testing.T) {
	c := newCast(t)
	for rule, tt := range map[string]struct{ enough, tooFew []string }{
		"quorum none":                 {[]string{"", "A"}, nil},
		"quorum A":                    {[]string{"A", "AB"}, []string{"", "BCD"}},
		"quorum D":                    {[]string{"D"}, []string{"ABC"}},
		"group g any A B; quorum g":   {[]string{"A", "B"}, []string{"", "CD"}},
		"group g all A B C; quorum g": {[]string{"ABC"}, []string{"AB", "BCD", "AAB"}},
		"group g 2 A B C; quorum g":   {[]string{"AB", "AC", "BC", "ABC"}, []string{"A", "AA", "AD"}},
		"group x any A B; group y all C D; group g all x y; quorum g": {[]string{"ACD", "BCD"}, []string{"ABC", "CD"}},
	} {
		policy := c.policy(t, fourWitnesses+rule)
		for _, witnesses := range tt.enough {
			if got, err := policy.Open(c.signedBy("L" + witnesses)); err != nil || strings.Join(namesOf(got), "") != witnesses {
				t.Errorf("%s, cosigned by %q: got %v, %v", rule, witnesses, got.Witnesses, err)
			}
		}
		for _, witnesses := range tt.tooFew {
			_, err := policy.Open(c.signedBy("L" + witnesses))
			wantError(t, rule+", cosigned by "+witnesses, err, "is not met")
			if _, err := policy.WithoutQuorum().Open(c.signedBy("L" + witnesses)); err != nil {
				t.Errorf("%s, without its quorum: %v", rule, err)
			}
		}
	}
}

func TestWitnessesCannotStandInForTheLog(t *testing.T) {
	c := newCast(t)
	_, err := c.policy(t, fourWitnesses+"quorum A").Open(c.signedBy("ABCD"))
	wantError(t, "cosignatures alone", err, "not signed by the log key")
}

func TestACosignatureOfAnotherCheckpointSinksTheNote(t *testing.T) {
	c := newCast(t)
	signer, _ := newLog(t, origin, logKey)
	_, err := c.policy(t, fourWitnesses+"quorum none").Open(signer.Sign(merkle.Head{Size: 8}).Note + c.lines['A'])
	wantError(t, "a stale cosignature", err, "the signature of A.example.com does not fit")
}

func TestAKeyIsTrustedForItsOwnOriginOnly(t *testing.T) {
	c := newCast(t)
	second, _ := newLog(t, origin, identity.KeyFromSeed([32]byte{2}))
	other, _ := newLog(t, "a.example.com", identity.KeyFromSeed([32]byte{3}))
	policy := c.policy(t, "log $LOG; log "+other.LogKey+"; log "+second.LogKey+"; quorum none")
	if got := policy.Origins(); !slices.Equal(got, []string{"a.example.com", origin}) {
		t.Errorf("the origins are %q", got)
	}
	for _, signer := range []*merkle.Signer{second, other} {
		if got, err := policy.Open(signer.Sign(someHead).Note); err != nil || got.LogKey != signer.LogKey {
			t.Errorf("signed by %s: got %s, %v", signer.LogKey, got.LogKey, err)
		}
	}
	_, err := policy.Open(signAsLog(t, strings.Replace(c.text, origin, "a.example.com", 1)))
	wantError(t, "one trusted log signing for another", err, "not signed by the log key")
}

func TestPoliciesReadTheSameHoweverSaved(t *testing.T) {
	c := newCast(t)
	// U+00A0 is part of a name, though strings.Fields would split at it.
	text := c.file("# trust; log\t$LOG  https://ledger.example.com; ; witness é\u00a0a $A; witness B $B; group g all é\u00a0a B; quorum g")
	for form, file := range textfiletest.Forms(text) {
		path := filepath.Join(t.TempDir(), "trust.policy")
		must.Do(t, os.WriteFile(path, file, 0o600))
		policy := must.Get(merkle.ReadPolicy(path))(t)
		if got, err := policy.Open(c.signedBy("LAB")); err != nil || !slices.Equal(namesOf(got), []string{"é\u00a0a", "B"}) {
			t.Errorf("%s: got %q, %v", form, namesOf(got), err)
		}
		_, err := policy.Open(c.signedBy("LA"))
		wantError(t, form, err, `quorum "g" is not met by one that is signed by the log, and seen by é`)
	}
}

func TestAFaultInAPolicyGivesItsLine(t *testing.T) {
	c := newCast(t)
	_, logAlias := newNoteKey(t, "alias.example.com", [32]byte{1})
	secret, aliasOfA := newNoteKey(t, "alias.example.com", [32]byte{'A'})
	maps.Copy(c.vkeys, map[string]string{
		"LOG_ALIAS":     logAlias,
		"A_ALIAS":       must.Get(cosignature.VKeyToCosignatureV1(aliasOfA))(t),
		"A_AS_TYPE_ONE": aliasOfA,
		"A_MISSPELT":    "x" + c.vkeys["A"],
		"SECRET":        secret,
		"WEAK":          must.Get(note.NewEd25519VerifierKey(origin, make([]byte, 32)))(t),
	})
	const two = "log $LOG; witness A $A; witness B $B; "
	for policy, want := range map[string]string{
		"":            "names no log",
		"quorum none": "names no log",
		"log $LOG":    `add "quorum none"`,

		"log":                        `line 1: "log" is not "log VKEY [URL]"`,
		"; # note; Log $LOG":         "line 3: ",
		"log\u00a0$LOG":              "line 1: ",
		"log $LOG url more":          "line 1: ",
		"log $LOG; quorum none # no": "whole-line # comment",
		"log $LOG\rquorum none":      "line 1: holds a control character",
		"log $LOG; # \x1b[2J":        "line 2: holds a control character",

		"log ledger.example.com":   "line 1: the log key is not a whole verifier key",
		"log x$LOG":                "line 1: the log key is not a whole verifier key",
		"log $A":                   "line 1: the log key is a witness",
		"log $SECRET":              "line 1: the log key is not a whole verifier key",
		"log $WEAK":                "line 1: the key is weak",
		"witness A $WEAK":          "line 1: the key is weak",
		"witness A $A_MISSPELT":    "line 1: the witness key's id does not fit",
		"log $LOG; log $LOG_ALIAS": "line 2: an earlier log line has the same public key",

		two + "witness again $A":                       "line 4: an earlier witness line has the same public key",
		two + "witness again $A_ALIAS":                 "line 4: an earlier witness line has the same public key",
		two + "witness again $A_AS_TYPE_ONE":           "line 4: an earlier witness line has the same public key",
		two + "witness A $C":                           `line 4: the name "A" is taken`,
		two + "witness none $C":                        `line 4: the name "none" is taken`,
		two + "group A any B":                          `line 4: the name "A" is taken`,
		two + "group g 2 A A":                          `line 4: "A" is already a member`,
		two + "group x any A; group y any A B":         `line 5: "A" is already a member`,
		two + "group x any A; group g all x x":         `line 5: "x" is already a member`,
		two + "group g any A none":                     `line 4: no witness or group called "none"`,
		two + "group g any g":                          `line 4: no witness or group called "g"`,
		two + "group g any":                            "line 4: ",
		two + "group g 0 A B":                          "line 4: the threshold",
		two + "group g 3 A B":                          "a number from 1 to 2",
		two + "group g -1 A B":                         "line 4: the threshold",
		two + "group g +1 A B":                         "line 4: the threshold",
		two + "group g 01 A B":                         "line 4: the threshold",
		two + "group g most A B":                       "line 4: the threshold",
		two + "quorum g; group g any A":                `line 4: no witness or group called "g" stands above`,
		two + "group g all A B; quorum g; quorum none": "line 6: a second quorum line",
	} {
		_, err := merkle.ParsePolicy([]byte(c.file(policy)))
		wantError(t, policy, err, want)
	}
}

func namesOf(c merkle.Checkpoint) (names []string) {
	for _, w := range c.Witnesses {
		names = append(names, w.Witness)
	}
	return names
}
