package main

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// A load is what writers were told while a server lived and died.
type load struct {
	mu           sync.Mutex
	acknowledged []*client.Record
	unconfirmed  []*schema.Signed
}

// write appends chains of actions, in batches of size, until the server dies. It
// sends on progress after each answer.
func (l *load) write(t *testing.T, c *client.Client, size int, progress chan<- struct{}) {
	agent := c.Agent(identity.GenerateKey())
	var last []client.Ref
	for {
		batch := make([]*schema.Signed, size)
		for i := range batch {
			batch[i], _ = agent.Sign(client.Reason(client.Text(client.NewID())), client.DependsOn(last...))
			last = []client.Ref{client.Held{Signed: batch[i]}}
		}
		records, err := c.AppendBatch(t.Context(), batch)
		l.mu.Lock()
		if l.acknowledged = append(l.acknowledged, records...); err != nil {
			l.unconfirmed = append(l.unconfirmed, batch...)
		}
		l.mu.Unlock()
		if err != nil {
			if !errors.Is(err, client.ErrUnconfirmed) {
				t.Errorf("an append failed for another reason than the kill: %v", err)
			}
			return
		}
		select {
		case progress <- struct{}{}:
		default:
		}
	}
}

func TestAcknowledgedActionsSurviveSIGKILL(t *testing.T) {
	dir, random, l, seen := t.TempDir(), rand.New(rand.NewPCG(1, 2)), &load{}, ""
	start := func() (*server, *client.Client) {
		s := must.Get(startServer(dir, "data"))(t)
		t.Cleanup(func() { _ = s.stop(syscall.SIGKILL) })
		// Dialling fails unless the log extends the newest checkpoint from before.
		s.config.Since, s.config.RetryFor = seen, -1
		c := must.Get(client.Dial(t.Context(), s.config))(t)
		l.acknowledged = append(l.acknowledged, must.Get(c.AppendBatch(t.Context(), l.unconfirmed))(t)...)
		l.unconfirmed = nil
		return s, c
	}
	for range 6 {
		s, c := start()
		progress := make(chan struct{})
		var writers sync.WaitGroup
		for _, size := range []int{1, 1, 1, 1, 5, 20} {
			writers.Go(func() { l.write(t, c, size, progress) })
		}
		gone := make(chan struct{})
		go func() { writers.Wait(); close(gone) }()
		for range 10 + random.IntN(40) {
			select {
			case <-progress:
			case <-gone:
				t.Fatal("the writers stopped before the kill")
			}
		}
		if err := s.stop(syscall.SIGKILL); err == nil {
			t.Fatal("the server exited of itself")
		}
		<-gone
		seen = c.Checkpoint().Note
	}

	s, c := start()
	logged := map[uint64]*client.Record{}
	for record, err := range c.List(t.Context(), api.Filter{}) {
		must.Do(t, err)
		logged[record.Index] = record
	}
	for _, want := range l.acknowledged {
		got := logged[want.Index]
		if got == nil || got.Action.Hash() != want.Action.Hash() || !got.ReceivedAt.Equal(want.ReceivedAt) {
			t.Fatalf("%s was acknowledged as entry %d, but is not there", want.Action.ID, want.Index)
		}
		if data, err := got.Data(); err != nil || !bytes.Equal(data, want.Action.Attached.Data) {
			t.Fatalf("the content of %s was acknowledged, but is now %q: %v", want.Action.ID, data, err)
		}
	}
	if len(logged) != 1+len(l.acknowledged) {
		t.Errorf("the log has %d entries, want the genesis and the %d acknowledged", len(logged), len(l.acknowledged))
	}
	must.Get(audit.Run(t.Context(), c, s.config.Policy, audit.Options{Since: seen}))(t)
}
