package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// An agent has its own key and token, and what it shows to others.
type agent struct {
	*client.Agent
	name      string
	ledger    *book.Remote
	presenter handshake.Presenter
	party     passport.Party
}

// join has the operator invite and stamp an agent. The agent does the rest with its own token.
func join(ctx context.Context, admin client.Config, name string) (*agent, error) {
	operator, err := book.NewRemote(admin)
	if err != nil {
		return nil, err
	}
	invitation, err := enroll.Client{Remote: operator}.Invite(ctx, name, time.Hour)
	if err != nil {
		return nil, err
	}
	a, key := &agent{name: name}, identity.GenerateKey()
	if err := a.register(ctx, client.Config{URL: admin.URL, Policy: admin.Policy}, key, invitation.Invitation); err != nil {
		return nil, err
	}
	// A record is of an agent's actions, so it needs one.
	if _, err := a.Record(ctx, client.Assert(client.Text("I am ready for work."))); err != nil {
		return nil, err
	}
	attested, err := (&anchor.Client{Remote: a.ledger}).Attest(ctx, name)
	if err != nil {
		return nil, err
	}
	stamp, err := (&handshake.StampClient{Remote: operator}).Issue(ctx, handshake.StampRequest{Agent: name, Criteria: "Took part in the example"})
	if err != nil {
		return nil, err
	}
	issuer := &passport.Client{Remote: a.ledger}
	issued, err := issuer.Issue(ctx, name, key, passport.Claims{Languages: []string{"en"}}, 0)
	a.presenter = handshake.Presenter{Key: key, Record: &attested.Record, Stamp: stamp.Token}
	a.party = passport.Party{Key: key, Passport: issued.Passport, Issuers: []*passport.Client{issuer}}
	return a, err
}

func (a *agent) register(ctx context.Context, config client.Config, key *identity.Key, invitation string) error {
	stranger, err := book.NewRemote(config)
	if err != nil {
		return err
	}
	registered, err := enroll.Client{Remote: stranger}.Register(ctx, a.name, key, invitation)
	if err != nil {
		return err
	}
	config.Token = registered.Token
	ledger, err := client.Dial(ctx, config)
	if err != nil {
		return err
	}
	a.Agent = ledger.Named(a.name, key)
	a.ledger, err = book.NewRemote(config)
	return err
}

// demandProof serves a page that takes T3, and has the other agent fetch it.
func (a *agent) demandProof(ctx context.Context, other *agent) (handshake.Result, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return handshake.Result{}, err
	}
	defer listener.Close()
	address := "http://" + listener.Addr().String()
	requester, err := handshake.NewRequester(handshake.Config{
		Agent: a.Agent, Audience: address,
		Registers: []*anchor.Client{{Remote: a.ledger}}, StampIssuers: []*handshake.StampClient{{Remote: a.ledger}},
	})
	if err != nil {
		return handshake.Result{}, err
	}
	passed := make(chan handshake.Result, 1)
	page := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		result, _ := handshake.ResultOf(r.Context())
		passed <- result
	})
	server := &http.Server{Handler: requester.Require(handshake.T3, page), ReadHeaderTimeout: time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends with Close

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return handshake.Result{}, err
	}
	response, err := (&http.Client{Transport: other.presenter.Transport(nil)}).Do(request)
	if err != nil {
		return handshake.Result{}, err
	}
	if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
		return handshake.Result{}, errors.Join(err, fmt.Errorf("%s has refused %s: %s", a.name, other.name, response.Status))
	}
	return <-passed, nil
}
