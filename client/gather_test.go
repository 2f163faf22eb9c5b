package client_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A crowd is a client whose appends are held up until all of them have been made.
type crowd struct {
	*client.Client
	to http.RoundTripper
	// batch stands in for the ledger's answer to a batch, if it is set.
	batch   fault
	open    chan struct{}
	batches atomic.Int32
}

func newCrowd(t *testing.T, batch fault) *crowd {
	config := ledgertest.Start(t, httpapi.Options{}).Config
	c := &crowd{to: config.Transport, batch: batch, open: make(chan struct{})}
	config.Transport, config.RetryFor = c, -1
	c.Client = must.Get(client.Dial(t.Context(), config))(t)
	return c
}

func (c *crowd) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost {
		<-c.open
	}
	if strings.HasSuffix(r.URL.Path, "/batch") {
		if c.batches.Add(1); c.batch != nil {
			return c.batch(func() (*http.Response, error) { return c.to.RoundTrip(r) })
		}
	}
	return c.to.RoundTrip(r)
}

// watched says when an append begins to wait.
type watched struct {
	context.Context
	asked func()
}

func (w watched) Done() <-chan struct{} { w.asked(); return w.Context.Done() }

// appendAll makes the appends in order, each once the one before is waiting.
func (c *crowd) appendAll(ctx context.Context, actions []*schema.Signed) ([]*client.Record, []error) {
	records, errs := make([]*client.Record, len(actions)), make([]error, len(actions))
	var appends sync.WaitGroup
	for i, action := range actions {
		waits := make(chan struct{})
		appends.Go(func() { records[i], errs[i] = c.Append(watched{ctx, sync.OnceFunc(func() { close(waits) })}, action) })
		<-waits
	}
	close(c.open)
	appends.Wait()
	return records, errs
}

func (c *crowd) assertions(t *testing.T, n int) (actions []*schema.Signed) {
	for range n {
		actions = append(actions, must.Get(c.Agent(alice).Sign(client.Assert(words)))(t))
	}
	return actions
}

func TestAppendsThatShareARequestGetTheirOwnAnswers(t *testing.T) {
	c := newCrowd(t, nil)
	sign := func(what client.Draft) *schema.Signed { return must.Get(c.Agent(alice).Sign(what))(t) }
	actions := c.assertions(t, 40)
	task := client.Held{Signed: sign(client.Commit(words, nil))}
	actions = append(actions, actions[20], task.Signed, sign(client.Fulfill(task, words)), sign(client.Fulfill(task, words)), sign(client.Revise(client.ID("absent"), words)))
	records, errs := c.appendAll(t.Context(), actions)

	for i, r := range records[:43] {
		if errs[i] != nil {
			t.Fatalf("append %d: %v", i, errs[i])
		}
		if proved := must.Get(client.VerifyProof(c.Policy(), r.Proof().Marshal()))(t); proved.Action.ID != actions[i].ID || r.Duplicate != (i == 40) {
			t.Errorf("append %d has the proof of %s, and is a duplicate: %t", i, proved.Action.ID, r.Duplicate)
		}
	}
	if lost, _ := errors.AsType[*problem.Error](errs[43]); lost == nil || lost.Winner != actions[42].ID || lost.Errors != nil {
		t.Errorf("the second FULFILL: %v", errs[43])
	}
	if !errors.Is(errs[44], problem.UnknownReference) || c.batches.Load() != 2 {
		t.Errorf("after %d batches: %v", c.batches.Load(), errs[44])
	}
}

func TestASharedRequestThatFails(t *testing.T) {
	for name, test := range map[string]struct {
		fault fault
		want  error
	}{
		"its answer is lost": {loseAnswer, client.ErrUnconfirmed},
		"a time within it is false": {lie(func(b *api.Batch) {
			b.Results[5].ReceivedAt.Time = b.Results[5].ReceivedAt.Add(time.Second)
		}), client.ErrEvidence},
		"two within it are swapped": {lie(func(b *api.Batch) {
			b.Results[5].Index, b.Results[6].Index = b.Results[6].Index, b.Results[5].Index
		}), client.ErrEvidence},
		"one is called a duplicate": {lie(func(b *api.Batch) { b.Results[5].Duplicate = true }), client.ErrEvidence},
		"a proxy turns it away":     {reply(http.StatusRequestEntityTooLarge, ""), nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCrowd(t, test.fault)
			actions := c.assertions(t, 20)
			_, errs := c.appendAll(t.Context(), actions)
			if unconfirmed, ok := errors.AsType[*client.UnconfirmedError](errs[19]); !errors.Is(errs[19], test.want) || ok && unconfirmed.Actions[0] != actions[19] {
				t.Errorf("got %v", errs[19])
			}
		})
	}
}
