package merkle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// A Policy says which logs a verifier trusts, and which witnesses must have
// cosigned a checkpoint. It is the only source of keys: nothing is ever trusted
// because the evidence itself names it.
type Policy struct {
	logs      []trustedKey
	witnesses []trustedKey
	quorum    *party // nil for "quorum none"
}

type trustedKey struct {
	note.Verifier
	vkey  string
	label string // a witness's name in the policy
}

func (k trustedKey) signed(n *note.Note) bool {
	return slices.ContainsFunc(n.Sigs, func(s note.Signature) bool { return s.Name == k.Name() && s.Hash == k.KeyHash() })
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

// Origins returns the names of the trusted logs, sorted and without repeats.
func (p *Policy) Origins() []string {
	origins := make([]string, len(p.logs))
	for i, log := range p.logs {
		origins[i] = log.Name()
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

// WithoutQuorum returns a policy for which the log's own signature is enough.
func (p *Policy) WithoutQuorum() *Policy { return &Policy{logs: p.logs, witnesses: p.witnesses} }

// Open returns the checkpoint in a signed note, if a key trusted for its origin
// signed it and the quorum is met.
func (p *Policy) Open(signed string) (Checkpoint, error) {
	c, err := parseCheckpoint(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	logs := slices.DeleteFunc(slices.Clone(p.logs), func(log trustedKey) bool { return log.Name() != c.Origin })
	if len(logs) == 0 {
		return Checkpoint{}, fmt.Errorf("the checkpoint is of the log %q, but the policy trusts only %s", c.Origin, strings.Join(p.Origins(), ", "))
	}
	opened, err := openNote(signed, slices.Concat(logs, p.witnesses))
	if err != nil {
		return Checkpoint{}, err
	}
	// Opening succeeds if any known key signed, even a witness alone.
	signer := slices.IndexFunc(logs, func(log trustedKey) bool { return log.signed(opened) })
	if signer < 0 {
		return Checkpoint{}, errNotSigned
	}
	c.LogKey = logs[signer].vkey
	for _, witness := range p.witnesses {
		if witness.signed(opened) {
			c.Witnesses = append(c.Witnesses, witness.label)
		}
	}
	if p.quorum != nil && !p.quorum.satisfiedBy(c.Witnesses) {
		return Checkpoint{}, fmt.Errorf("the policy's quorum %q is not met: %d of its witnesses cosigned the checkpoint", p.quorum.name, len(c.Witnesses))
	}
	return c, nil
}

var errNotSigned = errors.New("the checkpoint is not signed by the log key in the policy")

func openNote(signed string, keys []trustedKey) (*note.Note, error) {
	verifiers := make([]note.Verifier, len(keys))
	for i, key := range keys {
		verifiers[i] = key
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifiers...))
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return nil, errNotSigned
	}
	if bad, ok := errors.AsType[*note.InvalidSignatureError](err); ok {
		return nil, fmt.Errorf("the checkpoint was altered: the signature of %s does not fit it", bad.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("the checkpoint must be UTF-8 and end in signature lines, each an em dash, a name and base64: %w", err)
	}
	return opened, nil
}
