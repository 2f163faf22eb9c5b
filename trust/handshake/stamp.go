package handshake

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

const stampLabel = "pocc-stamp/v1\n"

// StampClaims are what a stamp's token says: that a ledger's operator vouches for an
// agent's key, by criteria of its own.
type StampClaims struct {
	ID     string `json:"proofstamp_id"`
	Issuer string `json:"issuer"`
	Agent  string `json:"agent_id"`
	// Key is a did:key.
	Key string `json:"key"`
	stampBody
}

// A stampBody is what a stamp's statement holds besides its id, agent and key.
type stampBody struct {
	Criteria  string   `json:"criteria"`
	IssuedAt  api.Time `json:"issued_at"`
	ExpiresAt api.Time `json:"expires_at"`
}

// A Stamp is the answer to GET /api/v1/stamps/{id}.
type Stamp struct {
	StampClaims
	// Token is the hex of the claims in RFC 8785 form, and of the authority's signature.
	Token string `json:"proofstamp_token"`
	book.Standing
}

// stampOf returns a stamp without its token, and the claims as they are signed.
func stampOf(item book.Item) (Stamp, []byte, error) {
	s := item.Action.Statement
	claims := StampClaims{ID: s.Serial, Issuer: item.Checkpoint.Origin, Agent: s.Agent, Key: s.Key, stampBody: book.Body[stampBody](item.Action)}
	signed, err := jcs.Marshal(claims)
	return Stamp{StampClaims: claims, Standing: item.Standing()}, signed, err
}

// A token is a stamp's token whose signature has not been checked.
type token struct {
	StampClaims
	text              string
	signed, signature []byte
}

func parseToken(text string) (t token, _ error) {
	raw, err := hex.DecodeString(text)
	split := max(len(raw)-ed25519.SignatureSize, 0)
	t.text, t.signed, t.signature = strings.ToLower(text), raw[:split], raw[split:]
	if err != nil || json.Unmarshal(t.signed, &t.StampClaims) != nil || !schema.Stamps.IsSerial(t.ID) {
		return t, errors.New("proofstamp_token is not the token of a stamp")
	}
	return t, nil
}

// CheckToken checks that text has the form of a stamp's token.
func CheckToken(text string) error {
	_, err := parseToken(text)
	return err
}

// Verify checks with no network that the stamp is what an issuer in the policy has logged,
// and that the token is signed by that issuer's authority.
func (s Stamp) Verify(policy *merkle.Policy) error {
	item, err := book.VerifyItem(policy, schema.Stamps, s.Standing)
	if err != nil {
		return err
	}
	proved, signed, err := stampOf(item)
	if err != nil {
		return err
	}
	t, err := parseToken(s.Token)
	if proved.Token = t.text; err != nil || string(t.signed) != string(signed) || !item.Issuer().Verify(append([]byte(stampLabel), signed...), t.signature) {
		return book.Falsef("the token of %s is not its issuer's", proved.ID)
	}
	return book.CheckSame(s, proved)
}

// Problem says why the stamp is not in force at a time, or is empty if it is.
func (s Stamp) Problem(now time.Time) string {
	switch {
	case s.Status != book.Active:
		return s.Lapse("stamp")
	case s.KeyRevoked:
		return "the key that the stamp names has been revoked or replaced"
	case !now.Before(s.ExpiresAt.Time):
		return "the stamp has expired"
	}
	return ""
}

// A StampRequest is the body of POST /api/v1/stamps.
type StampRequest struct {
	Agent string `json:"agent_id"`
	// Key is needed only for a name that is not this ledger's.
	Key string `json:"key,omitzero"`
	// Criteria says what the operator has checked. It is public and permanent.
	Criteria     string `json:"criteria"`
	ValidSeconds uint64 `json:"valid_seconds,omitzero"`
	// RequestID makes the request safe to repeat.
	RequestID string `json:"request_id,omitzero"`
}

// A StampClient uses an issuer of stamps, and checks each against its proof. Reading takes
// no token. It is safe for concurrent use.
type StampClient struct{ *book.Remote }

// NewStampClient returns a client of the ledger that config describes, and sends nothing yet.
func NewStampClient(config client.Config) (*StampClient, error) {
	remote, err := book.NewRemote(config)
	return &StampClient{remote}, err
}

func (c *StampClient) stamp(ctx context.Context, id string, body []byte, err error) (Stamp, error) {
	return book.Verified(ctx, c.Remote, body, err, func(s *Stamp, policy *merkle.Policy) error {
		return cmp.Or(book.CheckAsked(id, s.ID), s.Verify(policy))
	})
}

// Get returns the stamp with an id.
func (c *StampClient) Get(ctx context.Context, id string) (Stamp, error) {
	body, err := c.Fetch(ctx, c.Path("api/v1/stamps/"+url.PathEscape(id), nil))
	return c.stamp(ctx, id, body, err)
}

// Issue stamps an agent's key, which takes an admin token.
func (c *StampClient) Issue(ctx context.Context, r StampRequest) (Stamp, error) {
	r.RequestID = cmp.Or(r.RequestID, client.NewID())
	body, err := c.PostJSON(ctx, c.Path("api/v1/stamps", nil), r)
	stamp, err := c.stamp(ctx, "", body, err)
	if err == nil && stamp.Agent != r.Agent {
		return Stamp{}, book.Falsef("asked to stamp %s, the issuer gave %s, which is another agent's", r.Agent, stamp.ID)
	}
	return stamp, err
}

// Revoke revokes a stamp for cause, which takes an admin token. Its agent is suspended until it is cleared.
func (c *StampClient) Revoke(ctx context.Context, id, reason string) (Stamp, error) {
	return c.revoke(ctx, id, anchor.Revocation{Reason: reason})
}

// RevokeOnly is [StampClient.Revoke] for a stamp that was a mistake. It leaves the agent as it is.
func (c *StampClient) RevokeOnly(ctx context.Context, id, reason string) (Stamp, error) {
	return c.revoke(ctx, id, anchor.Revocation{Reason: reason, Only: true})
}

func (c *StampClient) revoke(ctx context.Context, id string, how anchor.Revocation) (Stamp, error) {
	body, err := c.PostJSON(ctx, c.Path("api/v1/stamps/"+url.PathEscape(id)+"/revoke", nil), how)
	stamp, err := c.stamp(ctx, id, body, err)
	if err == nil && stamp.Status != book.Revoked {
		err = book.Falsef("the issuer has not revoked %s", id)
	}
	return stamp, err
}
