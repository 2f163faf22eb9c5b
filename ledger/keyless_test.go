package ledger

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestALedgerThatHasLostAKeyAnswersAsBefore(t *testing.T) {
	r := newRig(t)
	b := backup{actions: r.fill(2)}
	b.answers = r.answers(b.actions)
	b.files = r.files() // as a crash leaves them
	for _, name := range keyFiles {
		for fault, content := range map[string][]byte{
			"is missing": nil, "is damaged": b.files[name][:40], "is not the key": alice.PEM(),
		} {
			t.Run(name+" "+fault, func(t *testing.T) {
				r := b.with(t, name, content)
				b.mustMatch(r)
				_, appendErr := r.Append(r.assertion("more"))
				_, stateErr := r.State([]byte(`{"statement": {"type": "content.erase", "target_id": "claim0"}}`))
				for _, err := range []error{appendErr, stateErr, r.Health()} {
					if refusal := wantCode(t, err, problem.Unavailable); !strings.Contains(refusal.Detail, name+" "+fault) {
						t.Errorf("the refusal is %q", refusal.Detail)
					}
				}
				if !r.Stats().KeyLost || r.Leads() {
					t.Errorf("it leads, or its figures are %+v", r.Stats())
				}
				r.audit()
				r.close()
				if !bytes.Equal(r.files()[name], content) {
					t.Error("the key's file was written")
				}
				must.Do(t, os.WriteFile(r.path(name), b.files[name], 0o600))
				b.mustMatch(r)
				r.add(r.assertion("more"))
			})
		}
	}
}

// A power cut can leave an earlier signature, and the first release kept none.
func TestWithoutTheLogKeyItServesAsFarAsACheckpointWasKept(t *testing.T) {
	r := newRig(t)
	gone := r.secret("gone")
	r.add(gone)
	early := r.Checkpoint()
	r.add(r.assertion("late"), r.erasure("erasure", schema.Statement{TargetID: "gone"}))
	last := r.Checkpoint()
	r.close()
	must.Do(t, errors.Join(os.Remove(r.path(logKeyFile)), os.Remove(r.path(signatureFile))))
	r.mustRefuse("no entry can be proved", "--checkpoint")

	must.Do(t, os.WriteFile(r.path(shelf.Witnessed), []byte(early.Note), 0o600))
	must.Do(t, r.open())
	if r.Checkpoint().Note != early.Note || r.Stats().Unprovable != 2 {
		t.Fatalf("it shows %q, and has the figures %+v", r.Checkpoint().Note, r.Stats())
	}
	r.audit()
	r.holds(api.Erased, gone)
	_, err := r.Get("late", api.Query{})
	wantCode(t, err, problem.NotFound)
	var rest bytes.Buffer
	must.Do(t, r.WriteUnproved(&rest))
	if lines := strings.Split(rest.String(), "\n"); len(lines) != 3 || !strings.Contains(lines[0], `"late"`) {
		t.Errorf("the unproved entries are %q", lines)
	}

	_, has, err := r.Confront(last.Note)
	must.Do(t, err)
	r.restart()
	if !has || r.Checkpoint().Note != last.Note || r.Hold().Why != KeyLost {
		t.Errorf("shown the last checkpoint, it has %q, and the hold %+v", r.Checkpoint().Note, r.Hold())
	}
}

func TestALogThatLacksTheKeptCheckpointGoesOnHold(t *testing.T) {
	b := newBackup(t, 1)
	later := rigOf(t, b.files)
	must.Do(t, later.open())
	later.clock = later.Info().Time.Time
	later.add(later.assertion("more"))
	r := b.with(t, signatureFile, later.files()[signatureFile])
	must.Do(t, r.open())
	r.restart()
	if hold := r.Hold(); hold == nil || hold.Checkpoint != later.Checkpoint().Note {
		t.Errorf("the hold is %+v", hold)
	}
}

func TestALostPolicyIsNotReplacedInSilence(t *testing.T) {
	b := newBackup(t, 1)
	r := b.with(t, PolicyFile, nil)
	var said strings.Builder
	r.options.Logger = loggerTo(&said)
	must.Do(t, r.open())
	if !strings.Contains(said.String(), "the policy was lost") {
		t.Errorf("it said %q", &said)
	}
	for _, content := range [][]byte{nil, {}} {
		r = b.with(t, PolicyFile, content)
		must.Do(t, os.WriteFile(r.path(shelf.Witnessed), []byte(b.answers["checkpoint"]), 0o600))
		r.mustRefuse(PolicyFile, "has had witnesses")
	}
}
