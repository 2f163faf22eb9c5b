package audit

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

// Seen is what one witness says of the log. Unless Err says why it could not be heard,
// the log extends its checkpoint, which is zero if it publishes none.
type Seen struct {
	Witness    string
	Checkpoint merkle.Checkpoint
	Err        error

	fork *merkle.Fork
}

func (s Seen) sighting() sighting {
	return sighting{s.Checkpoint, "the checkpoint that the witness " + s.Witness + " has seen"}
}

func (s Seen) forked() *Fault {
	return &Fault{Err: fmt.Errorf("%w, as the witness %s has proved", ErrForked, s.Witness), Evidence: s.fork.Marshal()}
}

// askWitnesses takes from each only what the log has signed, so none can frame it.
func askWitnesses(ctx context.Context, remotes []*witness.Remote, policy *merkle.Policy, origin string) []Seen {
	all, policy := make([]Seen, len(remotes)), policy.WithoutQuorum()
	var asking sync.WaitGroup
	for i, remote := range remotes {
		asking.Go(func() {
			seen := &all[i]
			seen.Witness = remote.Name
			note, err := remote.Newest(ctx, origin)
			if seen.Err = err; note == "" || err != nil {
				return
			}
			if c, err := policy.Open(note); err != nil || c.Origin != origin {
				seen.Err = errors.New("it shows a checkpoint that is not this log's")
			} else {
				seen.Checkpoint = c
			}
			file, err := remote.Fork(ctx, origin) // few witnesses keep one
			if err != nil && seen.Err == nil {
				seen.Err = fmt.Errorf("whether it has proved a fork was not checked: %w", err)
			}
			if fork, err := merkle.ParseFork([]byte(file)); err == nil {
				if older, _, err := fork.Check(policy); err == nil && older.Origin == origin {
					seen.fork = fork
				}
			}
		})
	}
	asking.Wait()
	return all
}

// consult asks the policy's witnesses about the log in source, and returns too the checkpoint that the log
// shows on its own signature. A fork that a witness can prove is a [*Fault].
func consult(ctx context.Context, source Source, policy *merkle.Policy) (_ []Seen, own merkle.Checkpoint, _ error) {
	remotes, err := witness.Remotes(policy)
	if err != nil || len(remotes) == 0 && !policy.HasQuorum() {
		return nil, own, err
	}
	own, err = FetchCheckpoint(ctx, source, policy.WithoutQuorum()) // only the log says which of the policy's it is
	if err != nil {
		return nil, own, err
	}
	all := askWitnesses(ctx, remotes, policy, own.Origin)
	for _, seen := range all {
		if seen.fork != nil {
			return nil, own, seen.forked()
		}
	}
	return all, own, nil
}
