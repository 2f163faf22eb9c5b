package audit_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

var (
	cosigner = fixed(merkle.NewCosigner("w", identity.KeyFromSeed([32]byte{20})))
	// neighbour is another log, which the same policy trusts.
	neighbour = fixed(merkle.NewSigner("audit.example/other", identity.KeyFromSeed([32]byte{21})))
)

func policyWith(t *testing.T, url, quorum string) *merkle.Policy {
	return must.Get(merkle.ParsePolicy(fmt.Appendf(nil, "log %s\nlog %s\nwitness w %s %s\nquorum %s\n", signer.LogKey, neighbour.LogKey, cosigner.Key, url, quorum)))(t)
}

// witnessSaying returns a policy whose witness serves a checkpoint and a fork, where not empty.
func witnessSaying(t *testing.T, checkpoint, fork string) *merkle.Policy {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file := map[string]string{"checkpoint": checkpoint, "fork": fork}[path.Base(r.URL.Path)]; file != "" {
			fmt.Fprint(w, file)
			return
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return policyWith(t, server.URL, "none")
}

// The monitor is only ever shown one history, and the witness has seen the other.
func TestForkThatOnlyAWitnessHasSeen(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	fork := forkOf(t, l) // which knows of no witness
	l.AddWitnesses(1, "all", nil)
	grow(t, l, 2)
	trusted := l.Config.Policy
	if s := newWatch(t, trusted).pass(connTo(t, l)); s.Witnessed.Size != 3 || s.NoQuorum != nil || len(s.Witnesses) != 1 || s.Witnesses[0].Checkpoint.Head != s.Checkpoint.Head {
		t.Errorf("of the honest ledger: %+v", s)
	}
	grow(t, fork, 1)
	wantCutShort(t, newWatch(t, trusted).fail(connTo(t, fork)), trusted, 3)
	for range 2 { // of the same size, and then larger
		grow(t, fork, 1)
		wantFork(t, newWatch(t, trusted).fail(connTo(t, fork)), trusted, "the witness w1 has seen")
	}
}

func forkBy(s *merkle.Signer) string {
	return string(merkle.ForkFrom(s.Sign(merkle.Head{Size: 3, Root: merkle.Hash{1}}), s.Sign(merkle.Head{Size: 3, Root: merkle.Hash{2}}), nil).Marshal())
}

func TestForkThatAWitnessHasProved(t *testing.T) {
	trusted := witnessSaying(t, checkpointOf(logOf(2)), forkBy(signer))
	wantFork(t, newWatch(t, trusted).fail(logOf(5)), trusted, "the witness w has proved")
}

func TestWitnessCannotFrameTheLog(t *testing.T) {
	impostor, older, wrong := fixed(merkle.NewSigner(origin, stranger)), checkpointOf(logOf(2)), merkle.Head{Size: 9}
	for name, c := range map[string]struct {
		checkpoint, fork string
		heard            bool
	}{
		"silent":                   {"", "", true},
		"behind":                   {older, "", true},
		"junk":                     {"junk", "junk", false},
		"under its own key":        {impostor.Sign(wrong).Note, forkBy(impostor), false},
		"of another log":           {neighbour.Sign(wrong).Note, forkBy(neighbour), false},
		"altered":                  {string(replace([]byte(older), "\n2\n", "\n9\n")), "", false},
		"a fork that is no fork":   {older, string((&merkle.Fork{Schema: "pocc-fork/v1", Older: older, Newer: checkpointOf(logOf(5))}).Marshal()), true},
		"a fork under its own key": {older, forkBy(impostor), true},
	} {
		t.Run(name, func(t *testing.T) {
			if seen := newWatch(t, witnessSaying(t, c.checkpoint, c.fork)).pass(logOf(5)).Witnesses[0]; (seen.Err == nil) != c.heard {
				t.Errorf("got %+v", seen)
			}
		})
	}
}

// cosigned is a log that shows one checkpoint to those who ask for witnesses, and its own to the rest.
type cosigned struct {
	forge.Files
	note string
}

func (c cosigned) Fetch(ctx context.Context, path string) ([]byte, error) {
	if path == "checkpoint?witnessed=true" {
		return []byte(c.note), nil
	}
	return c.Files.Fetch(ctx, path)
}

func seenAt(t *testing.T, log forge.Files, at time.Time) string {
	c := must.Get(policyWith(t, "", "none").Open(checkpointOf(log)))(t)
	return c.Note + cosigner.Cosign(c, at)
}

func TestWitnessedCheckpointIsHeldAgainstTheLog(t *testing.T) {
	trusted := policyWith(t, "", "w")
	showing := func(other forge.Files) error {
		return newWatch(t, trusted).fail(cosigned{logOf(5), seenAt(t, other, noon)})
	}
	must.Do(t, showing(logOf(4)))
	wantFork(t, showing(logOf(3, entryOf(thought("other"), agent, noon))), trusted, "its own witnessed checkpoint")
	wantFault(t, showing(forge.Log(neighbour, entries(4))), noEntry, "audit.example/other")
	if err := newWatch(t, trusted).fail(logOf(5)); !errors.Is(err, merkle.ErrNoQuorum) {
		t.Errorf("with no quorum from the start: %v", err)
	}
}

func TestFreshness(t *testing.T) {
	seen := cosigned{logOf(5), seenAt(t, logOf(5), noon)}
	for name, c := range map[string]struct {
		later audit.Source
		early error
	}{
		"an old cosignature": {cosigned{logOf(6), seen.note}, nil},
		"no cosignature":     {logOf(6), nil},
		"no answer":          {failing{seen, "checkpoint", errDown}, audit.ErrUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			now := noon
			w := newWatch(t, must.Get(policyWith(t, "", "w").Fresh(time.Hour, func() time.Time { return now }))(t))
			w.pass(seen)
			now = noon.Add(2 * time.Hour)
			w.pass(cosigned{logOf(5), seenAt(t, logOf(5), now)})

			now = now.Add(50 * time.Minute)
			if s, err := w.check(c.later); !errors.Is(err, c.early) || err == nil && (s.NoQuorum == nil || s.Witnessed.Size != 5 || s.Checkpoint.Size != 6) {
				t.Errorf("within the hour: %+v, %v", s, err)
			}
			now = now.Add(20 * time.Minute)
			err := w.fail(c.later)
			if c.early == nil {
				wantFault(t, err, noEntry, "")
			} else {
				wantUndecided(t, err, merkle.ErrNoQuorum)
			}
			if !errors.Is(err, merkle.ErrNoQuorum) || errors.Is(err, audit.ErrUnreachable) {
				t.Errorf("after the hour: %v", err)
			}
		})
	}
}

// An operator can show an old checkpoint, cosignatures and all. Only the witnesses know better.
func TestOneAuditAsksTheWitnesses(t *testing.T) {
	run := func(checkpoint, fork string, mayLag bool) (audit.Report, error) {
		return audit.Run(t.Context(), logOf(5), witnessSaying(t, checkpoint, fork), audit.Options{AskWitnesses: true, MayLag: mayLag})
	}
	if report := must.Get(run(checkpointOf(logOf(2)), "", false))(t); report.Witnesses[0].Checkpoint.Size != 2 || report.Witnesses[0].Err != nil {
		t.Errorf("with a witness that is behind: %+v", report.Witnesses)
	}
	ahead, trusted := checkpointOf(logOf(7)), policyWith(t, "", "none")
	_, err := run(ahead, "", false)
	wantCutShort(t, err, trusted, 7)
	if report := must.Get(run(ahead, "", true))(t); report.Witnesses[0].Err == nil {
		t.Error("a mirror counts as compared with a witness that is ahead of it")
	}
	_, err = run(checkpointOf(logOf(3, entryOf(thought("other"), agent, noon))), "", true)
	wantFork(t, err, trusted, "the witness w has seen")
	_, err = run(checkpointOf(logOf(2)), forkBy(signer), true)
	wantFork(t, err, trusted, "the witness w has proved")
}

func TestAuditSaysThatAWitnessedCheckpointLags(t *testing.T) {
	files := logOf(7)
	maps.Copy(files, withoutCheckpoint(logOf(5)))
	source := cosigned{files, seenAt(t, logOf(5), noon)}
	report := must.Get(audit.Run(t.Context(), source, policyWith(t, "", "w"), audit.Options{AskWitnesses: true}))(t)
	if report.Checkpoint.Size != 5 || report.Unwitnessed != 2 {
		t.Errorf("it audited %d entries, and names %d more", report.Checkpoint.Size, report.Unwitnessed)
	}
}
