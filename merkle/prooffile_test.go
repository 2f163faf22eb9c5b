package merkle_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	formats "github.com/transparency-dev/formats/proof"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

func proofFile(t *testing.T, size, index uint64) (merkle.ProofFile, *merkle.Policy) {
	stored, heads := grow(size)
	signer, policy := newLog(t, origin, logKey)
	return merkle.ProofFile{Entry: entry(index), Index: index, Hashes: inclusion(t, stored, size, index), Checkpoint: signer.Sign(heads[size]).Note}, policy
}

func largestEntry(t *testing.T) []byte {
	sign := func(padding int) *schema.Signed {
		return must.Get(schema.Sign(schema.Action{
			ID: "large", Type: schema.Assert, Agent: logKey.DID(), Timestamp: "2027-01-02T07:04:18Z",
			ContentHash: schema.HashOf(nil), Metadata: map[string]any{"padding": strings.Repeat("x", padding)},
		}, logKey, origin))(t)
	}
	return schema.Entry{Action: sign(schema.MaxActionSize - len(sign(0).Bytes())), ReceivedAt: time.Unix(0, 0)}.Bytes()
}

func TestFormatsReadsAndWritesTheSameProofFile(t *testing.T) {
	lone, _ := proofFile(t, 1, 0)
	usual, _ := proofFile(t, 300, 123)
	largest := usual
	largest.Entry = largestEntry(t)
	for name, ours := range map[string]merkle.ProofFile{"no hashes": lone, "usual": usual, "largest": largest} {
		var theirs formats.TLogProof
		must.Do(t, theirs.Unmarshal(ours.Marshal()))
		sameHashes := slices.EqualFunc(theirs.Hashes, ours.Hashes, func(a [32]byte, b merkle.Hash) bool { return a == b })
		if !sameHashes || theirs.Index != ours.Index || !bytes.Equal(theirs.ExtraData, ours.Entry) || string(theirs.Checkpoint) != ours.Checkpoint {
			t.Errorf("%s: formats reads another proof", name)
		}
		if back := must.Get(merkle.ParseProofFile(theirs.Marshal()))(t); !bytes.Equal(back.Marshal(), theirs.Marshal()) {
			t.Errorf("%s: what formats wrote reads as another proof", name)
		}
	}
}

func TestProofsAndCheckpointsReadTheSameHoweverSaved(t *testing.T) {
	want, policy := proofFile(t, 7, 3)
	must.Get(want.Check(policy))(t)
	files := textfiletest.Forms(string(want.Marshal()))
	files["wider gaps"] = bytes.ReplaceAll(want.Marshal(), []byte("\n\n"), []byte("\n\n\n"))
	for form, file := range files {
		if got, err := merkle.ParseProofFile(file); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", form, got, err)
		}
	}
	for form, file := range textfiletest.Forms(want.Checkpoint) {
		files["checkpoint alone, "+form] = file
	}
	files["checkpoint alone, double-spaced"] = []byte(strings.ReplaceAll(want.Checkpoint, "\n", "\n\n"))
	for form, file := range files {
		if got, err := merkle.SavedCheckpoint(file); err != nil || got != want.Checkpoint {
			t.Errorf("%s: got the checkpoint %q, %v", form, got, err)
		}
	}
}

func TestAFaultInAProofFileGivesItsLine(t *testing.T) {
	proof, _ := proofFile(t, 7, 3)
	file, hash := string(proof.Marshal()), proof.Hashes[1].String()
	for name, tt := range map[string]struct{ old, instead, want string }{
		"empty":             {file, "", "line 1: not a proof file"},
		"another version":   {"@v1", "@v12", "line 1: not a proof file"},
		"no extra":          {"extra ZW50cnkgMw==\n", "", `line 2: expected "extra"`},
		"unpadded extra":    {"Mw==", "Mw", `line 2: expected "extra"`},
		"wrapped extra":     {"ZW50", "ZW50\n", `line 3: expected "index" and a plain decimal number, after an "extra" that is all on one line`},
		"leading zero":      {"index 3", "index 003", `line 3: expected "index"`},
		"negative index":    {"index 3", "index -3", `line 3: expected "index"`},
		"short hash":        {hash, "AAAA", "line 5: expected a hash"},
		"gap among hashes":  {hash, "\n" + hash, "line 6: the checkpoint should begin here"},
		"no gap":            {"\n\n" + origin, "\n" + origin, "line 7: expected a hash in base64, or the empty line"},
		"no checkpoint":     {proof.Checkpoint, "", "line 8: the file ends before its checkpoint"},
		"cut after a hash":  {"\n\n" + proof.Checkpoint, "", "line 7: the file ends before its checkpoint"},
		"not a plain size":  {"\n7\n", "\n07\n", "line 8: the checkpoint should begin here"},
		"after blank lines": {"c2sp.org/tlog-proof@v1\n", "\n\nc2sp.org/tlog-proof@v1\nx", `line 4: expected "extra"`},
	} {
		_, err := merkle.ParseProofFile([]byte(strings.Replace(file, tt.old, tt.instead, 1)))
		wantError(t, name, err, tt.want)
	}
	_, err := merkle.SavedCheckpoint([]byte("quorum none\n"))
	wantError(t, "neither a proof nor a checkpoint", err, "not a checkpoint")
}

func TestCheckTrustsNothingInTheFile(t *testing.T) {
	later, _ := proofFile(t, 8, 3)
	_, stranger := newLog(t, origin, identity.KeyFromSeed([32]byte{2}))
	for name, change := range map[string]func(*merkle.ProofFile){
		"entry":      func(p *merkle.ProofFile) { p.Entry = entry(4) },
		"index":      func(p *merkle.ProofFile) { p.Index = 2 },
		"hashes":     func(p *merkle.ProofFile) { p.Hashes = nil },
		"checkpoint": func(p *merkle.ProofFile) { p.Checkpoint = later.Checkpoint },
	} {
		proof, policy := proofFile(t, 7, 3)
		change(&proof)
		_, err := proof.Check(policy)
		wantError(t, name, err, "does not lead from this entry")
	}
	_, err := later.Check(stranger)
	wantError(t, "another key", err, "not signed by the log key")
}
