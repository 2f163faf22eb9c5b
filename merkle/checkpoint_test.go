package merkle_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"testing"

	formats "github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

var someHead = merkle.Head{Size: 7, Root: merkle.Hash{7}}

// newNoteKey returns a signer key and verifier key that x/mod derives from seed.
func newNoteKey(t *testing.T, name string, seed [32]byte) (skey, vkey string) {
	skey, vkey, err := note.GenerateKey(bytes.NewReader(seed[:]), name)
	must.Do(t, err)
	return skey, vkey
}

// signAsLog signs any text with logKey, using none of this package's code.
func signAsLog(t *testing.T, text string) string {
	skey, _ := newNoteKey(t, origin, [32]byte{1})
	return string(must.Get(note.Sign(&note.Note{Text: text}, must.Get(note.NewSigner(skey))(t)))(t))
}

func TestOtherLibrariesWriteAndReadTheSameCheckpoint(t *testing.T) {
	signer, policy := newLog(t, origin, logKey)
	checkpoint := signer.Sign(someHead)
	if want := signAsLog(t, string(formats.Checkpoint{Origin: origin, Size: 7, Hash: someHead.Root[:]}.Marshal())); checkpoint.Note != want {
		t.Errorf("got\n%swant\n%s", checkpoint.Note, want)
	}
	theirs, extension, _, err := formats.ParseCheckpoint([]byte(checkpoint.Note), origin, must.Get(note.NewVerifier(signer.LogKey))(t))
	if err != nil || theirs.Size != 7 || merkle.Hash(theirs.Hash) != someHead.Root || len(extension) > 0 {
		t.Errorf("formats reads %v, %q, %v", theirs, extension, err)
	}
	if opened, err := policy.Open(checkpoint.Note); err != nil || !reflect.DeepEqual(opened, checkpoint) {
		t.Errorf("it opens as %+v, %v", opened, err)
	}
}

func TestOrigins(t *testing.T) {
	for name, ok := range map[string]bool{
		"a": true, "!~": true, strings.Repeat("a", 255): true,
		"": false, strings.Repeat("a", 256): false, "a b": false, "a+b": false, "a\n": false, "a\x7f": false, "café": false,
	} {
		if _, err := merkle.NewSigner(name, logKey); (err == nil) != ok || (merkle.CheckOrigin(name) == nil) != ok {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestAWellSignedNoteMustStillBeACheckpoint(t *testing.T) {
	_, policy := newLog(t, origin, logKey)
	root := someHead.Root.String()
	for want, texts := range map[string][]string{
		"not a checkpoint":      {"\n7\n" + root},
		"line 2":                {origin, origin + "\n007\n" + root, origin + "\n+7\n" + root, origin + "\n-1\n" + root, origin + "\n9223372036854775808\n" + root},
		"line 3":                {origin + "\n7", origin + "\n7\nAAAA", origin + "\n7\n" + root[:43]},
		"trusts only " + origin: {"other.example.com\n7\n" + root},
	} {
		for _, text := range texts {
			_, err := policy.Open(signAsLog(t, text+"\n"))
			wantError(t, text, err, want)
		}
	}
}

func TestOnlyThePolicysKeyOpensACheckpoint(t *testing.T) {
	signer, policy := newLog(t, origin, logKey)
	impostor, _ := newLog(t, origin, identity.KeyFromSeed([32]byte{2}))
	good := signer.Sign(someHead).Note
	text, _, _ := strings.Cut(good, "\n\n")
	for name, tt := range map[string]struct{ signed, want string }{
		"another key":     {impostor.Sign(someHead).Note, "not signed by the log key"},
		"another size":    {strings.Replace(good, "\n7\n", "\n8\n", 1), "was altered"},
		"an added line":   {strings.Replace(good, "\n\n", "\nmore\n\n", 1), "was altered"},
		"no signature":    {text + "\n\n", "end in signature lines"},
		"a hyphen":        {strings.Replace(good, "—", "-", 1), "em dash"},
		"no last newline": {strings.TrimSuffix(good, "\n"), "end in signature lines"},
		"nothing":         {"", "not a checkpoint"},
	} {
		_, err := policy.Open(tt.signed)
		wantError(t, name, err, tt.want)
	}
	for i := range len(good) {
		changed := []byte(good)
		changed[i] ^= 0x10
		if _, err := policy.Open(string(changed)); err == nil {
			t.Errorf("it opens with byte %d changed:\n%s", i, changed)
		}
	}
}

func TestUnknownSignaturesAreIgnored(t *testing.T) {
	signer, policy := newLog(t, origin, logKey)
	signed := signer.Sign(someHead).Note
	postQuantum := base64.StdEncoding.EncodeToString(make([]byte, 5000))
	for i := range 16 {
		signed += fmt.Sprintf("— stranger%d %s\n", i, postQuantum)
	}
	signed += fmt.Sprintf("— %s %s\n", origin, postQuantum) // the log's name, but not its key id
	if c, err := policy.Open(signed); err != nil || c.Head != someHead || c.Witnesses != nil || c.Note != signed {
		t.Errorf("got %v cosigned by %v, %v", c.Head, c.Witnesses, err)
	}
}
