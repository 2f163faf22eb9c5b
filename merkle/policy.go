package merkle

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

// A Policy says which logs a verifier trusts, and which witnesses must have
// cosigned a checkpoint. It is the only source of keys: nothing is ever trusted
// because the evidence itself names it.
type Policy struct {
	logs      []trustedLog
	witnesses []Witness
	quorum    *party // nil for "quorum none"
	// If maxAge is set, older cosignatures do not count.
	maxAge time.Duration
	now    func() time.Time
}

type trustedKey struct {
	note.Verifier
	vkey string
}

type trustedLog struct {
	origin string
	key    trustedKey
}

// in returns the key's signature among the verified signatures of a note.
func (k trustedKey) in(n *note.Note) (note.Signature, bool) {
	for _, s := range n.Sigs {
		if s.Name == k.Name() && s.Hash == k.KeyHash() {
			return s, true
		}
	}
	return note.Signature{}, false
}

// A party is a witness, or a group that is satisfied by threshold members.
type party struct {
	name      string
	threshold int
	members   []*party
}

func (p *party) satisfiedBy(witnesses []string) bool {
	if len(p.members) == 0 {
		return slices.Contains(witnesses, p.name)
	}
	count := 0
	for _, member := range p.members {
		if member.satisfiedBy(witnesses) {
			count++
		}
	}
	return count >= p.threshold
}

// canSplit reports whether two sets of witnesses with none in common both satisfy p.
func (p *party) canSplit() bool {
	split := 0
	for _, member := range p.members {
		if member.canSplit() {
			split++
		}
	}
	return len(p.members) > 0 && 2*(p.threshold-split) <= len(p.members)-split
}

// CanSplit reports whether two histories could each have a quorum though every witness is
// honest, as when one of two is enough.
func (p *Policy) CanSplit() bool { return p.quorum != nil && p.quorum.canSplit() }

// Origins returns the names of the trusted logs, sorted and without repeats.
func (p *Policy) Origins() []string {
	origins := make([]string, len(p.logs))
	for i, log := range p.logs {
		origins[i] = log.origin
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

// Witnesses returns the policy's witnesses.
func (p *Policy) Witnesses() []Witness { return slices.Clone(p.witnesses) }

// HasQuorum reports whether the policy asks for more than the log's signature.
func (p *Policy) HasQuorum() bool { return p.quorum != nil }

// MetBy reports whether the witnesses with the given names make a quorum.
func (p *Policy) MetBy(witnesses []string) bool {
	return p.quorum == nil || p.quorum.satisfiedBy(witnesses)
}

// WithoutQuorum returns a policy for which the log's own signature is enough.
func (p *Policy) WithoutQuorum() *Policy { return &Policy{logs: p.logs, witnesses: p.witnesses} }

// Fresh returns a policy whose quorum must have seen a checkpoint at most maxAge
// before the time that now gives.
func (p *Policy) Fresh(maxAge time.Duration, now func() time.Time) (*Policy, error) {
	if p.quorum == nil {
		return nil, errors.New(`only witnesses can show that a checkpoint is fresh, and the policy says "quorum none"`)
	}
	if maxAge <= 0 {
		return nil, errors.New("the greatest age of a cosignature must be above 0")
	}
	fresh := *p
	fresh.maxAge, fresh.now = maxAge, now
	return &fresh, nil
}

// Logs returns a policy that trusts every log of the given ones, on its own signature.
func Logs(policies ...*Policy) *Policy {
	all := &Policy{}
	for _, p := range policies {
		for _, log := range p.logs {
			if !slices.ContainsFunc(all.logs, func(l trustedLog) bool { return l.origin == log.origin && l.key.vkey == log.key.vkey }) {
				all.logs = append(all.logs, log)
			}
		}
	}
	return all
}

// Why [Policy.Open] refuses a checkpoint that is well formed.
var (
	ErrUnknownLog = errors.New("the checkpoint is of another log")
	ErrNotSigned  = errors.New("the checkpoint is not signed by the log key in the policy")
	ErrAltered    = errors.New("the checkpoint was altered")
	ErrNoQuorum   = errors.New("too few witnesses have seen the checkpoint")
)

// Open returns the checkpoint in a signed note, if a key trusted for its origin
// signed it and the quorum is met.
func (p *Policy) Open(signed string) (Checkpoint, error) {
	c, err := parseCheckpoint(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	var logKeys, witnessKeys []trustedKey
	for _, log := range p.logs {
		if log.origin == c.Origin {
			logKeys = append(logKeys, log.key)
		}
	}
	if logKeys == nil {
		return Checkpoint{}, fmt.Errorf("%w: it is of %q, but the policy trusts only %s", ErrUnknownLog, c.Origin, strings.Join(p.Origins(), ", "))
	}
	for _, witness := range p.witnesses {
		witnessKeys = append(witnessKeys, witness.key)
	}
	opened, err := openNote(signed, slices.Concat(logKeys, witnessKeys))
	if err != nil {
		return Checkpoint{}, err
	}
	// Opening succeeds if any known key signed, even a witness alone.
	for _, key := range logKeys {
		if signature, ok := key.in(opened); ok && c.LogKey == "" {
			c.LogKey, c.bare = key.vkey, opened.Text+"\n"+lineOf(signature)
		}
	}
	if c.LogKey == "" {
		return Checkpoint{}, ErrNotSigned
	}
	for _, witness := range p.witnesses {
		if cosignature, ok := witness.in(opened); ok {
			c.Witnesses = append(c.Witnesses, cosignature)
		}
	}
	if err := p.CheckQuorum(c); err != nil {
		return Checkpoint{}, err
	}
	return c, nil
}

// CheckQuorum is the last step of [Policy.Open], for a checkpoint that was opened
// earlier or without the quorum.
func (p *Policy) CheckQuorum(c Checkpoint) error {
	var all, fresh []string
	for _, w := range c.Witnesses {
		if all = append(all, w.Witness); p.maxAge == 0 || p.isFresh(w.Time) {
			fresh = append(fresh, w.Witness)
		}
	}
	switch {
	case p.MetBy(fresh):
		return nil
	case p.MetBy(all):
		return fmt.Errorf("%w in the last %v: it is now %s, and the checkpoint was %s", ErrNoQuorum, p.maxAge, p.now().UTC().Format(time.RFC3339), c.Vouching())
	}
	return fmt.Errorf("%w: the policy's quorum %q is not met by one that is %s", ErrNoQuorum, p.quorum.name, c.Vouching())
}

// isFresh refuses a time far ahead too, or one cosignature would stay fresh for years.
func (p *Policy) isFresh(t time.Time) bool {
	now := p.now().Truncate(time.Second) // as cosignatures count
	return !t.Before(now.Add(-p.maxAge)) && !t.After(now.Add(MaxClockError))
}

func openNote(signed string, keys []trustedKey) (*note.Note, error) {
	verifiers := make([]note.Verifier, len(keys))
	for i, key := range keys {
		verifiers[i] = key
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifiers...))
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return nil, ErrNotSigned
	}
	if bad, ok := errors.AsType[*note.InvalidSignatureError](err); ok {
		return nil, fmt.Errorf("%w: the signature of %s does not fit it", ErrAltered, bad.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("the checkpoint must be UTF-8 and end in signature lines, each an em dash, a name and base64: %w", err)
	}
	return opened, nil
}
