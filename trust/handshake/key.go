package handshake

import (
	"context"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

// StatusOfKey returns what a ledger tells its requesters of a did:key.
func StatusOfKey(ledger book.Ledger, did string) (api.KeyStatus, error) {
	if _, err := identity.ParseDID(did); err != nil {
		return api.KeyStatus{}, problem.New(problem.BadRequest, "%.80q is not the did:key of an Ed25519 key", did)
	}
	status := api.KeyStatus{Key: did}
	err := book.Read(ledger, func(h dag.History) error {
		status.Revoked = dag.IsDistrusted(h, did)
		status.Agent = dag.StateOfKey(h, did).Binding.Party
		return nil
	})
	return status, err
}

// checkKey asks the requester's own ledger about the presenter's key, and returns the name that it has there.
func (q *Requester) checkKey(ctx context.Context, key identity.PublicKey) (name string, _ Verdict) {
	status, err := q.config.Agent.KeyStatus(ctx, key.DID())
	switch {
	case err != nil:
		return "", failed("the requester's ledger cannot be asked whether signer_key has been revoked", err)
	case status.Revoked:
		return "", failed("signer_key has been revoked or replaced in the requester's ledger", nil)
	}
	return status.Agent, passed
}
