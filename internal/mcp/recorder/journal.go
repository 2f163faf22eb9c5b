package recorder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

// A journal gets the actions of one run into the ledger, or else into the spool.
type journal struct {
	Config
	ctx         context.Context
	background  sync.WaitGroup
	resending   sync.Mutex
	failures    failures
	ownership   ownership
	firstLogged sync.Once

	mu sync.Mutex
	// tips are the logged actions to which no other refers yet, by id.
	tips map[string]*schema.Signed
	// unsent are in the spool, each after those to which it refers.
	unsent []*schema.Signed
	// abandoned counts the actions that this session will not try again.
	abandoned int
}

func (j *journal) warnf(format string, args ...any) { j.Warn(fmt.Sprintf(format, args...)) }

// sign lets an action be late, so that what is in the spool needs no key.
func (j *journal) sign(what client.Draft, options ...client.Option) (*schema.Signed, error) {
	return j.Agent.Sign(what, append(options, client.LogWithin(schema.MaxLogBy))...)
}

// signOrWarn returns nil if it cannot sign, which deliver and keep pass over.
func (j *journal) signOrWarn(what client.Draft, options ...client.Option) *schema.Signed {
	action, err := j.sign(what, options...)
	if err != nil {
		j.abandon("an action could not be signed, and is lost: %v", err)
	}
	return action
}

func (j *journal) abandon(format string, args ...any) {
	j.warnf(format, args...)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.abandoned++
}

// bare lets go of an action's content, of which a long session would hold too much.
func bare(action *schema.Signed) *schema.Signed {
	stripped := *action
	stripped.Attached = nil
	return &stripped
}

// append returns nil once the action is durable, and its proof verified.
func (j *journal) append(action *schema.Signed) error {
	ctx, cancel := context.WithTimeout(j.ctx, j.Patience)
	defer cancel()
	if _, err := j.Ledger.Append(ctx, action); err != nil {
		return err
	}
	// The run's first action is settled from here on, and the ledger may be out of reach when the session ends.
	j.firstLogged.Do(func() {
		j.background.Go(func() { j.ownership.hasJoined(j.ctx, j.Config) })
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, reference := range action.References() {
		delete(j.tips, reference.ID)
	}
	j.tips[action.ID] = bare(action)
	if len(j.tips) == schema.MaxDependencies {
		full := slices.Collect(maps.Values(j.tips))
		clear(j.tips)
		j.background.Go(func() { j.deliver(j.join(full)) })
	}
	if len(j.unsent) > 0 && j.resending.TryLock() { // the ledger is back
		j.background.Go(func() {
			defer j.resending.Unlock()
			_ = j.resend() // what fails stays in the spool
		})
	}
	return nil
}

// deliver is append for an action that must not be lost. It reports whether the action is logged.
func (j *journal) deliver(action *schema.Signed) bool {
	if action == nil {
		return false
	}
	err := j.append(action)
	if err != nil {
		j.keep(action, err)
	}
	return err == nil
}

func dependingOn(actions []*schema.Signed) client.Option {
	refs := make([]client.Ref, len(actions))
	for i, action := range actions {
		refs[i] = client.Held{Signed: action}
	}
	return client.DependsOn(refs...)
}

// join stands for more actions than the run's closing could name.
func (j *journal) join(actions []*schema.Signed) *schema.Signed {
	return j.signOrWarn(client.Reason(client.Text("These calls are part of the session.")), dependingOn(actions))
}

// close ends the run, if it has begun. It records no success for a run that the recorder has only joined. No other
// call of the journal may be under way.
func (j *journal) close(outcome schema.Outcome, why string) error {
	j.background.Wait()
	j.resending.Lock() // for good
	outage := j.resend()
	j.background.Wait()
	put := func(action *schema.Signed) { j.deliver(action) }
	if outage != nil {
		put = func(action *schema.Signed) { j.keep(action, outage) }
	}
	last := slices.AppendSeq(slices.Clone(j.unsent), maps.Values(j.tips))
	clear(j.tips)
	if len(last) > 0 && outcome == schema.Succeeded && j.ownership.hasJoined(j.ctx, j.Config) {
		last = nil
	}
	for len(last) > schema.MaxDependencies {
		joined := j.join(last[:schema.MaxDependencies])
		put(joined)
		last = append(last[schema.MaxDependencies:], joined)
	}
	if len(last) > 0 {
		put(j.signOrWarn(client.CloseRun(outcome), dependingOn(last), client.Because(client.Text(why))))
	}
	var left []error
	if len(j.unsent) > 0 {
		left = append(left, fmt.Errorf("%d of the session's actions wait in %s; pass its .jsonl files to `poccd append`, in the order of their names", len(j.unsent), j.Spool))
	}
	if j.abandoned > 0 {
		left = append(left, fmt.Errorf("%d of the session's actions could not be recorded; the warnings above say why", j.abandoned))
	}
	return errors.Join(left...)
}
