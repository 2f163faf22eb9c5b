package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

// This file is what the commands for the operator's services share.

// with makes calls of one service of the ledger that the flags name.
func with[C, T any](r *remote, newClient func(client.Config) (C, error), call func(C) (T, error)) (none T, _ error) {
	config, err := r.verifying()
	if err != nil {
		return none, err
	}
	service, err := newClient(config)
	if err != nil {
		return none, err
	}
	result, err := call(service)
	return result, advise(err)
}

// A source is another ledger whose word counts, written as URL=POLICY.
type source struct{ url, policy string }

func (s *source) UnmarshalText(text []byte) error {
	if s.url, s.policy, _ = strings.Cut(string(text), "="); s.policy == "" {
		return errors.New("write URL=POLICY, with the file from that ledger's operator")
	}
	return nil
}

// An agentName is an agent as NAME or, to say which ledger gave that name, as NAME@ORIGIN.
type agentName struct {
	agent  agentID
	origin string
}

func (n *agentName) UnmarshalText(text []byte) error {
	agent, origin := book.SplitName(string(text))
	n.origin = origin
	return n.agent.UnmarshalText([]byte(agent))
}

func (n agentName) String() string {
	if n.origin == "" {
		return string(n.agent)
	}
	return book.JoinName(string(n.agent), n.origin)
}

// revoking is the flags of an admin's revocation.
type revoking struct {
	Reason string `required:"" placeholder:"TEXT" help:"Why. It is public, and cannot be erased."`
	Only   bool   `help:"Revoke only this one, as after a mistake, and leave its agent as it is."`
}

// trusted returns a client of each source, or if there is none of the command's own ledger.
// None gets the token, which is for that one alone.
func trusted[C any](r *remote, sources []source, newClient func(client.Config) (C, error)) (clients []C, _ error) {
	if len(sources) == 0 {
		sources = []source{{r.URL, r.Policy}}
	}
	for _, s := range sources {
		other := remote{address: address{URL: s.url, access: access{CACert: r.CACert, Retry: r.Retry}}, Policy: s.policy, quorum: r.quorum}
		other.cautionUnverified = r.cautionUnverified
		c, err := with(&other, newClient, func(c C) (C, error) { return c, nil })
		if err != nil {
			return nil, err
		}
		clients = append(clients, c)
	}
	return clients, nil
}

// signing is the flags of a command in which an agent acts.
type signing struct {
	Key string  `env:"POCC_KEY" required:"" placeholder:"FILE" help:"The agent's private key."`
	As  agentID `env:"POCC_AGENT" placeholder:"NAME" help:"The name that the key is bound to, if it has one."`
}

func (s signing) agent(ctx context.Context, r *remote) (*client.Agent, error) {
	key, err := identity.ReadKey(s.Key)
	if err != nil {
		return nil, err
	}
	ledger, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	return ledger.Named(cmp.Or(string(s.As), key.DID()), key), nil
}

// readDocument reads a small text file as it was saved, or for "-" standard input.
func readDocument(path string) ([]byte, error) {
	f, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	file, err := io.ReadAll(io.LimitReader(f, maxProofFile+1))
	if len(file) > maxProofFile {
		return nil, fmt.Errorf("%s: over the limit of %d KiB for this kind of file", path, maxProofFile>>10)
	}
	return []byte(textfile.Trim(file)), err
}
