package audit_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

func TestHonestLogPasses(t *testing.T) {
	for size, wantProgress := range map[uint64][]uint64{1: {1}, 256: {256}, 513: {256, 512, 513}} {
		var progress []uint64
		report := must.Get(audit.Run(t.Context(), logOf(int(size)), policy, audit.Options{Progress: func(done, all uint64) {
			if progress = append(progress, done); all != size {
				t.Errorf("progress counts to %d, not %d", all, size)
			}
		}}))(t)
		counts := map[schema.Type]uint64{schema.Assert: 1, schema.Reason: size - 1}
		maps.DeleteFunc(counts, func(_ schema.Type, n uint64) bool { return n == 0 })
		if report.Checkpoint.Size != size || report.Charter != charter || !maps.Equal(report.Actions, counts) || report.Retired || report.Since != 0 {
			t.Errorf("size %d: got %+v", size, report)
		}
		if !slices.Equal(progress, wantProgress) {
			t.Errorf("size %d: progress went %v, want %v", size, progress, wantProgress)
		}
	}
}

func TestUntrustedCheckpoint(t *testing.T) {
	withCheckpoint := func(text []byte) forge.Files {
		files := logOf(3)
		files[merkle.CheckpointPath] = text
		return files
	}
	for name, c := range map[string]struct {
		files forge.Files
		want  string
	}{
		"another key":    {forge.Log(fixed(merkle.NewSigner(origin, stranger)), entries(3)), "not signed by the log key"},
		"another origin": {forge.Log(fixed(merkle.NewSigner("audit.example/other", stranger)), entries(3)), "the policy trusts only"},
		"altered size":   {withCheckpoint(replace(logOf(3)[merkle.CheckpointPath], "\n3\n", "\n2\n")), "was altered"},
		"an empty log":   {logOf(0), "the log is empty"},
	} {
		t.Run(name, func(t *testing.T) { wantFault(t, run(t, c.files), noEntry, c.want) })
	}
}

func TestQuorum(t *testing.T) {
	private, public, err := note.GenerateKey(nil, "witness.example")
	must.Do(t, err)
	vkey := must.Get(cosignature.VKeyToCosignatureV1(public))(t)
	strict := must.Get(merkle.ParsePolicy(fmt.Appendf(nil, "log %s\nwitness w %s\nquorum w\n", signer.LogKey, vkey)))(t)
	files := logOf(3)
	_, err = audit.Run(t.Context(), files, strict, audit.Options{})
	wantFault(t, err, noEntry, "quorum")

	signed := must.Get(note.Open(files[merkle.CheckpointPath], note.VerifierList(must.Get(note.NewVerifier(signer.LogKey))(t))))(t)
	files[merkle.CheckpointPath] = must.Get(note.Sign(signed, must.Get(cosignature.NewSignerForCosignatureV1(private))(t)))(t)
	// The log's own word is enough to hold it to an earlier checkpoint.
	report, err := audit.Run(t.Context(), files, strict, audit.Options{Since: checkpointOf(logOf(2))})
	if err != nil || len(report.Checkpoint.Witnesses) != 1 || report.Checkpoint.Witnesses[0].Witness != "w" {
		t.Errorf("once cosigned: got the witnesses %v, %v", report.Checkpoint.Witnesses, err)
	}
}

func TestSince(t *testing.T) {
	for _, size := range []int{1, 4, 6} {
		report, err := audit.Run(t.Context(), logOf(6), policy, audit.Options{Since: checkpointOf(logOf(size))})
		if err != nil || report.Since != uint64(size) {
			t.Errorf("since %d: got %d, %v", size, report.Since, err)
		}
	}

	other := fixed(merkle.NewSigner("audit.example/other", stranger))
	both := must.Get(merkle.ParsePolicy(fmt.Appendf(nil, "log %s\nlog %s\nquorum none\n", signer.LogKey, other.LogKey)))(t)
	dropped := entryOf(thought("dropped"), agent, noon)
	for name, c := range map[string]struct {
		saved forge.Files
		want  string
	}{
		"cut short":           {logOf(7), "cut short: it has 6 entries, but the saved checkpoint is signed for 7"},
		"rewritten":           {logOf(3, dropped), "does not extend the saved checkpoint, of 4 entries"},
		"last entry replaced": {logOf(5, dropped), "does not extend the saved checkpoint, of 6 entries"},
		"saved when empty":    {logOf(0), "empty log"},
		"saved from another":  {forge.Log(other, entries(3)), `of the log "audit.example/other"`},
		"saved from a forger": {forge.Log(fixed(merkle.NewSigner(origin, stranger)), entries(3)), "the saved checkpoint: "},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := audit.Run(t.Context(), logOf(6), both, audit.Options{Since: checkpointOf(c.saved)})
			wantFault(t, err, noEntry, c.want)
		})
	}
}

func TestCancelledAuditDoesNotPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := audit.Run(ctx, logOf(257), policy, audit.Options{Progress: func(_, _ uint64) { cancel() }})
	wantUndecided(t, err, context.Canceled)
}
