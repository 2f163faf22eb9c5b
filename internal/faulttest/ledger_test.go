//go:build linux && (amd64 || arm64)

package faulttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

func serving(r *run) judge {
	s := &story{promises: promises[reopened]{disk: r.disk}, t: r.t}
	s.step = func(do func() error) {
		s.settle()
		r.step(do)
	}
	r.start = func() error { return s.connect(r) }
	r.afterFailure = func(failed call) { s.checkStopped(r, failed) }

	r.step(r.launch)
	s.say(10, "a")
	s.say(1500, "b", "c", "d")
	s.say(10, strings.Fields("j k l m n o p q r s t u")...) // its segment is large enough for a merge
	s.sayInTwo("e")
	s.grant("kept")
	token := s.grant("revoked")
	s.erase("c")
	s.say(70<<10, "f")
	s.revoke(token)
	s.settle()
	r.restart()
	s.say(600, "g", "h")
	s.erase("g")
	s.say(10, "i")
	s.settle()
	return func(t *testing.T, point int, folder func() string) { judgeLedger(t, folder(), s.at(point)) }
}

// connect starts the child's ledger, which must extend the last checkpoint of the one before.
func (s *story) connect(r *run) error {
	url, err := r.child.tell(order{Do: "serve", Dir: r.dir()})
	if err != nil {
		return err
	}
	config := client.Config{
		URL: url, RetryFor: -1,
		Token:  string(must.Get(os.ReadFile(filepath.Join(r.dir(), auth.AdminFile)))(s.t)),
		Policy: must.Get(merkle.ReadPolicy(filepath.Join(r.dir(), ledger.PolicyFile)))(s.t),
	}
	if s.client != nil {
		config.Since = s.client.Checkpoint().Note
	}
	c := must.Get(client.Dial(ctx, config))(s.t)
	s.client = c
	s.saw(c.Checkpoint().Note)
	s.settle()
	// A reader may ask at any moment, and the worst is just before a commit is synced.
	r.disk.onSync(func(waiting call) {
		if filepath.Base(waiting.path) != "log.db" {
			return
		}
		if note, err := c.Fetch(ctx, merkle.CheckpointPath); err == nil {
			s.saw(string(note))
			s.settle()
		}
	})
	return nil
}

// checkStopped checks that reads go on while the disk fails, and that the writer stays
// stopped when it no longer does. Tokens are not the writer's.
func (s *story) checkStopped(r *run, failed call) {
	size, listed := must.Get(s.client.Refresh(ctx))(s.t).Size, uint64(0)
	for _, err := range s.client.List(ctx, api.Filter{}) { // the client checks each proof, and the content
		must.Do(s.t, err)
		listed++
	}
	if listed != size {
		s.t.Fatalf("%d entries of %d can be read", listed, size)
	}
	s.saw(s.client.Checkpoint().Note)
	s.settle()
	// While the disk is full, a fold in the background can fail first, and a token next.
	if strings.Contains(failed.path, shelf.Tokens) || r.disk.fault.lasts != nil && filepath.Base(failed.path) == "index.db" {
		return
	}
	r.disk.mend()
	_, err := s.client.Append(ctx, bare(s.t, sign(s.t, s.client, "early", 10)))
	if err := refusal(err, problem.Unavailable); err != nil {
		s.t.Fatalf("an append after the failure: %v", err)
	}
}
