package book

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A Proven is an entry with its proof file.
type Proven struct {
	schema.Entry
	Index uint64
	Proof string
}

// An Item is something that was issued. That it has not been revoked, and its three flags,
// are the ledger's word as of Checkpoint.
type Item struct {
	Proven
	Revocation *Proven
	// KeyRevoked says that the ledger's log has revoked or replaced the key that it was issued for,
	// or that a stolen key has rotated to it.
	KeyRevoked bool
	// Suspended says that another item of its agent has been revoked for cause.
	Suspended bool
	// Retired says that the ledger has been retired, and so could not revoke it.
	Retired    bool
	Checkpoint merkle.Checkpoint
}

func (i Item) holder() Holder {
	s := i.Action.Statement
	return Holder{Agent: s.Agent, Key: s.Key, Origin: s.BodyText("origin")}
}

// Body returns the body of a statement. One that does not fit T reads as empty: only the
// authority can have written it, and it must not spoil a listing for good.
func Body[T any](action *schema.Signed) T {
	var typed struct {
		Statement struct {
			Body T `json:"body"`
		} `json:"statement"`
	}
	if json.Unmarshal(action.Bytes(), &typed) != nil {
		return *new(T)
	}
	return typed.Statement.Body
}

// The statuses of an item. Only an active one can be in force.
const (
	Active    = "active"
	Revoked   = "revoked"
	Suspended = "suspended"
	Retired   = "retired"
)

// A Standing is the part of an answer that says whether an item holds, with the proofs.
type Standing struct {
	Status           string    `json:"status"`
	RevokedAt        *api.Time `json:"revoked_at"`
	RevocationReason *string   `json:"revocation_reason"`
	KeyRevoked       bool      `json:"key_revoked"`
	Proof            string    `json:"proof"`
	RevocationProof  string    `json:"revocation_proof,omitzero"`
}

// Standing returns how the item stands.
func (i Item) Standing() Standing {
	s := Standing{Status: Active, KeyRevoked: i.KeyRevoked, Proof: i.Proof}
	switch r := i.Revocation; {
	case r != nil:
		s.Status, s.RevokedAt, s.RevocationReason, s.RevocationProof = Revoked, &api.Time{Time: r.ReceivedAt}, &r.Action.Statement.Reason, r.Proof
	case i.Retired:
		s.Status = Retired
	case i.Suspended:
		s.Status = Suspended
	}
	return s
}

// Lapse says why the status keeps a thing, such as "stamp", from being in force. It is empty for an active one.
func (s Standing) Lapse(thing string) string {
	switch s.Status {
	case Active:
		return ""
	case Retired:
		return fmt.Sprintf("the %s comes from a ledger that has been retired, and can revoke nothing", thing)
	case Suspended:
		return fmt.Sprintf("the %[1]s is suspended: the operator has revoked another %[1]s of its agent", thing)
	}
	return fmt.Sprintf("the %s has been revoked", thing)
}

// VerifyItem returns the item that the proofs in an answer show, with no network.
func VerifyItem(policy *merkle.Policy, series *schema.Series, s Standing) (Item, error) {
	issued, checkpoint, err := VerifyStatement(policy, s.Proof, series.Issue)
	item := Item{Proven: issued, KeyRevoked: s.KeyRevoked, Checkpoint: checkpoint}
	item.Suspended, item.Retired = s.Status == Suspended, s.Status == Retired
	if err != nil || s.RevocationProof == "" {
		return item, err
	}
	revocation, under, err := VerifyStatement(policy, s.RevocationProof, series.Revoke)
	if err == nil && (under.Origin != checkpoint.Origin || revocation.Action.Statement.TargetID != issued.Action.ID) {
		err = Falsef("the revocation is of something else than %s", issued.Action.Statement.Serial)
	}
	item.Revocation = &revocation
	return item, err
}

// VerifyStatement checks the proof of a statement that only the authority may make. The
// rules see to that, so the log's key vouches for its author.
func VerifyStatement(policy *merkle.Policy, proof string, t schema.StatementType) (Proven, merkle.Checkpoint, error) {
	p, checkpoint, err := VerifyProof(policy, proof)
	if err != nil {
		return p, checkpoint, err
	}
	if s := p.Action.Statement; s == nil || s.Type != t || !identity.IsDID(p.Action.Agent) {
		return Proven{}, merkle.Checkpoint{}, Falsef("the proof is not of the authority's %s statement", t)
	}
	return p, checkpoint, nil
}

// VerifyProof is [client.VerifyProof] for a proof within an answer.
func VerifyProof(policy *merkle.Policy, proof string) (Proven, merkle.Checkpoint, error) {
	r, err := client.VerifyProof(policy, []byte(proof))
	if errors.Is(err, client.ErrUnreadable) { // the answer around it is whole, so no transport has cut it
		err = Falsef("the proof in it is missing or incomplete")
	}
	if err != nil {
		return Proven{}, merkle.Checkpoint{}, err
	}
	return Proven{Entry: schema.Entry{Action: r.Action, ReceivedAt: r.ReceivedAt}, Index: r.Index, Proof: proof}, r.Checkpoint, nil
}

// Issuer returns the key of the authority that made a verified statement.
func (p Proven) Issuer() identity.PublicKey {
	key, _ := identity.ParseDID(p.Action.Agent) // VerifyStatement has checked it
	return key
}

// Falsef returns the error for evidence that does not hold.
func Falsef(format string, args ...any) error {
	return &client.EvidenceError{Err: fmt.Errorf(format, args...)}
}

// CheckSame fails unless an answer says just what its proofs do.
func CheckSame(answer, proved any) error {
	var members [2]map[string]any
	for i, value := range []any{answer, proved} {
		raw, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(raw, &members[i])
		}
		if err != nil {
			return err
		}
	}
	for _, side := range members {
		for _, name := range slices.Sorted(maps.Keys(side)) {
			if !reflect.DeepEqual(members[0][name], members[1][name]) {
				return Falsef("its %s is not what its proof shows", name)
			}
		}
	}
	return nil
}
