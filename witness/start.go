package witness

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/merkle"
)

const (
	// askLimit is the longest that a log waits for its witnesses before it signs.
	askLimit = 2 * time.Second
	// askAgain is how often a paused log asks whether they still object.
	askAgain = time.Second
)

// A Pausable is a [Log] that can be kept from signing for a while.
type Pausable interface {
	Log
	SetPaused(paused bool)
}

// AskAtStart asks a log's witnesses, for two seconds at most, whether they have seen more of it or
// another history. If those that say so are a quorum, or leave none among the others, it pauses the log,
// and returns a function that runs until the pause or ctx ends. Otherwise it returns nil.
//
// Such an answer is not signed. So the pause is kept only in memory, and begins only here.
func AskAtStart(ctx context.Context, log Pausable, policy *merkle.Policy, store Store, logger *slog.Logger) func() {
	p := &poll{log: log, policy: policy, store: store, objections: map[string]error{}}
	if !p.enoughObject(ctx) {
		return nil
	}
	log.SetPaused(true)
	for _, name := range slices.Sorted(maps.Keys(p.objections)) {
		logger.Error("signing is paused, since witnesses say that they have seen entries which the log lacks",
			"witness", name, "cause", p.objections[name])
	}
	return func() {
		for objects := true; objects; objects = p.enoughObject(ctx) {
			select {
			case <-time.After(askAgain):
			case <-ctx.Done():
				return
			}
		}
		log.SetPaused(false)
		logger.Info("signing goes on, since the witnesses no longer object or the operator has overruled them")
	}
}

// WouldPause reports whether [AskAtStart] would pause a log.
func WouldPause(ctx context.Context, log Log, policy *merkle.Policy, store Store) bool {
	p := &poll{log: log, policy: policy, store: store, objections: map[string]error{}}
	return p.enoughObject(ctx)
}

// A poll gathers the objections of a log's witnesses.
type poll struct {
	log    Log
	policy *merkle.Policy
	store  Store
	// objections are by the witness's name. One stands until that witness cosigns or is overruled,
	// since a witness that goes out of reach has taken nothing back.
	objections map[string]error
}

// An opinion is a witness's answer to the log's newest checkpoint. The error is nil if it has cosigned.
type opinion struct {
	remote *Remote
	err    error
}

// enoughObject asks all witnesses at once. It returns as soon as those that have yet to answer
// cannot make the objections enough, or else at the time limit.
func (p *poll) enoughObject(ctx context.Context) bool {
	remotes, unusable := Remotes(p.policy)
	if unusable != nil || !p.policy.HasQuorum() { // Collect reports a policy that cannot be used
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	overruled, _ := readOverruled(p.store) // if that cannot be read, every objection counts
	opinions, awaited := make(chan opinion, len(remotes)), map[string]bool{}
	for _, remote := range remotes {
		if slices.Contains(overruled, remote.Name) {
			delete(p.objections, remote.Name)
			continue
		}
		awaited[remote.Name] = true
		go func() { opinions <- opinion{remote, p.ask(ctx, remote)} }()
	}
	for len(awaited) > 0 && p.areEnough(awaited) {
		select {
		case o := <-opinions:
			delete(awaited, o.remote.Name)
			p.note(o)
		case <-ctx.Done():
			clear(awaited)
		}
	}
	for _, remote := range remotes {
		if p.objections[remote.Name] != nil {
			confront(ctx, p.log, remote)
		}
	}
	return p.areEnough(nil)
}

// areEnough reports whether those that object, together with some others, would pause the log. They do if
// they are a quorum, or if no quorum is left without them, since then nothing that it signs can be cosigned.
func (p *poll) areEnough(others map[string]bool) bool {
	var objectors, rest []string
	for _, w := range p.policy.Witnesses() {
		if p.objections[w.Name] != nil || others[w.Name] {
			objectors = append(objectors, w.Name)
		} else {
			rest = append(rest, w.Name)
		}
	}
	return p.policy.MetBy(objectors) || !p.policy.MetBy(rest)
}

func (p *poll) note(o opinion) {
	switch {
	case o.err == nil || errors.Is(o.err, errMisdated):
		delete(p.objections, o.remote.Name)
	case Contradicts(o.err) || errors.Is(o.err, errMayBeAhead):
		p.objections[o.remote.Name] = o.err
	}
}

// ask goes again if another node has brought the witness a later checkpoint, which the log then has too.
func (p *poll) ask(ctx context.Context, remote *Remote) error {
	for {
		newest, _ := p.log.Watch()
		_, err := remote.Cosign(ctx, p.log, newest)
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}
