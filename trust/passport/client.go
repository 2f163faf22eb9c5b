package passport

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

const (
	path             = "api/passport"
	applicationLabel = "pocc-passport-request/v1\n"
	revocationLabel  = "pocc-passport-revoke/v1\n"
	keyRetired       = "its key has been revoked or replaced"
)

// An Application is the body of POST /api/passport. Its signature covers all the rest, or
// whoever passed the challenge on could put their own payment address in it.
type Application struct {
	enroll.Answer
	Claims
	ValidSeconds uint64 `json:"valid_seconds,omitzero"`
}

// A Revocation is the body of POST /api/passport?action=revoke.
type Revocation struct {
	ID     string `json:"passport_id"`
	Reason string `json:"reason"`
	// Only is for an admin, and leaves the agent as it is. Otherwise an admin's revocation is for cause.
	Only bool `json:"only,omitzero"`
	// The holder signs it as an application. An admin leaves these out.
	Agent     string `json:"agent_id,omitzero"`
	Nonce     string `json:"nonce,omitzero"`
	Signature string `json:"signature,omitzero"`
}

func requestMessage(label string, request []byte) ([]byte, error) {
	canonical, err := jcs.Without(request, "signature")
	return append([]byte(label), canonical...), err
}

func signRequest(label string, request any, key *identity.Key) (string, error) {
	raw, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	message, err := requestMessage(label, raw)
	return hex.EncodeToString(key.Sign(message)), err
}

// A Verdict is the issuer's answer about a passport.
type Verdict struct {
	ID string `json:"passport_id"`
	// Valid says that the passport holds now. If not, Reason says why.
	Valid   bool   `json:"valid"`
	Revoked bool   `json:"revoked"`
	Reason  string `json:"reason,omitzero"`
	// Score and Trust are the agent's now. The passport has those from when it was issued.
	Score    float64  `json:"trust_score"`
	Trust    Score    `json:"trust"`
	Passport Passport `json:"passport"`
	JWS      string   `json:"jws"`
	book.Standing

	issuer identity.PublicKey
}

func (v Verdict) problem(now time.Time) string {
	switch expired := v.Passport.checkTime(now); {
	case v.RevocationReason != nil:
		return "it has been revoked: " + *v.RevocationReason
	case v.Status != book.Active:
		return v.Lapse("passport")
	case v.KeyRevoked:
		return keyRetired
	case expired != nil:
		return expired.Error()
	}
	return ""
}

// verify holds the answer against its proofs, which also give the issuer's key.
func (v *Verdict) verify(policy *merkle.Policy) error {
	item, err := book.VerifyItem(policy, schema.Passports, v.Standing)
	if err != nil {
		return err
	}
	proved := *v
	proved.ID, proved.Revoked, proved.Standing, proved.Passport = item.Action.Statement.Serial, item.Revocation != nil, item.Standing(), book.Body[Passport](item.Action)
	proved.Passport.ID, proved.Passport.Issuer, proved.Passport.Signature = proved.ID, item.Checkpoint.Origin, v.Passport.Signature
	proved.Valid = v.Valid && proved.Status == book.Active && !v.KeyRevoked
	v.issuer = item.Issuer()
	document, err := json.Marshal(v.Passport)
	if err != nil {
		return err
	}
	_, err = payloadOf(document, &v.issuer)
	payload, badJWS := openJWS(v.JWS, &v.issuer)
	if err := cmp.Or(err, badJWS); err != nil {
		return book.Falsef("%s: %w", v.ID, err)
	}
	var inJWS Passport
	if json.Unmarshal(payload, &inJWS) != nil || inJWS.Signature != v.Passport.Signature {
		return book.Falsef("%s: its jws is of another passport", v.ID)
	}
	return book.CheckSame(*v, proved)
}

// A RevokedList is the answer to GET /api/passport?revoked=1.
type RevokedList struct {
	Revoked    []string `json:"revoked"`
	NextCursor string   `json:"next_cursor,omitzero"`
}

// A Client uses an issuer, and checks each passport against its proof. Reading takes no
// token. It is safe for concurrent use.
type Client struct{ *book.Remote }

// NewClient returns a client of the ledger that config describes, and sends nothing yet.
func NewClient(config client.Config) (*Client, error) {
	remote, err := book.NewRemote(config)
	return &Client{remote}, err
}

func (c *Client) verdict(ctx context.Context, id string, body []byte, err error) (Verdict, error) {
	return book.Verified(ctx, c.Remote, body, err, func(v *Verdict, policy *merkle.Policy) error {
		return cmp.Or(book.CheckAsked(id, v.ID), v.verify(policy))
	})
}

// Issue gets a passport for a registered agent. A lifetime of 0 is a day.
func (c *Client) Issue(ctx context.Context, agent string, key *identity.Key, claims Claims, lifetime time.Duration) (Verdict, error) {
	claims.Name = cmp.Or(claims.Name, agent)
	if err := claims.check(); err != nil { // some cannot even be sent
		return Verdict{}, err
	}
	nonce, _, err := enroll.Client{Remote: c.Remote}.Challenge(ctx, agent)
	a := Application{Answer: enroll.Answer{Agent: agent, Nonce: nonce}, Claims: claims, ValidSeconds: book.Seconds(lifetime)}
	if err == nil {
		a.Signature, err = signRequest(applicationLabel, a, key)
	}
	if err != nil {
		return Verdict{}, err
	}
	body, err := c.PostJSON(ctx, c.Path(path, nil), a)
	return c.verdict(ctx, "", body, err)
}

// Get returns what the issuer says of the passport with an id.
func (c *Client) Get(ctx context.Context, id string) (Verdict, error) {
	body, err := c.Fetch(ctx, c.Path(path, url.Values{"verify": {id}}))
	return c.verdict(ctx, id, body, err)
}

// Check fails unless this issuer has signed a passport, as JSON or as a JWS, and it holds
// now. That does not show who is presenting it; a [Party] finds that out.
func (c *Client) Check(ctx context.Context, document []byte) (Verdict, error) {
	p, err := Parse(document)
	if err != nil {
		return Verdict{}, err
	}
	policy, err := c.Policy(ctx)
	if err != nil {
		return Verdict{}, err
	}
	if !slices.Contains(policy.Origins(), p.Issuer) {
		return Verdict{}, book.Falsef("%s is from %.300q, and this ledger is %s", p.ID, p.Issuer, strings.Join(policy.Origins(), " or "))
	}
	v, err := c.Get(ctx, p.ID)
	if errors.Is(err, problem.NotFound) {
		err = book.Falsef("%s has not issued %s", p.Issuer, p.ID)
	}
	if err == nil {
		_, err = Verify(document, v.issuer, time.Now())
	}
	if err == nil && !v.Valid {
		err = book.Falsef("%s does not hold: %s", p.ID, v.Reason)
	}
	if err != nil {
		return Verdict{}, err
	}
	return v, nil
}

// Revoke revokes a passport: for its holder with the agent's key, or with nil for an admin.
// An admin's revocation is for cause: the agent loses all its passports, and gets none until it is cleared.
func (c *Client) Revoke(ctx context.Context, id, reason string, key *identity.Key) (Verdict, error) {
	r := Revocation{ID: id, Reason: reason}
	if key != nil {
		v, err := c.Get(ctx, id)
		if r.Agent = v.Passport.Agent; err == nil {
			r.Nonce, _, err = enroll.Client{Remote: c.Remote}.Challenge(ctx, r.Agent)
		}
		if err == nil {
			r.Signature, err = signRequest(revocationLabel, r, key)
		}
		if err != nil {
			return Verdict{}, err
		}
	}
	return c.revoke(ctx, r)
}

// RevokeOnly revokes a passport as an admin, and leaves its agent as it is.
func (c *Client) RevokeOnly(ctx context.Context, id, reason string) (Verdict, error) {
	return c.revoke(ctx, Revocation{ID: id, Reason: reason, Only: true})
}

func (c *Client) revoke(ctx context.Context, r Revocation) (Verdict, error) {
	body, err := c.PostJSON(ctx, c.Path(path, url.Values{"action": {"revoke"}}), r)
	v, err := c.verdict(ctx, r.ID, body, err)
	if err == nil && !v.Revoked {
		err = book.Falsef("the issuer has not revoked %s", r.ID)
	}
	return v, err
}

// Revoked yields the ids of the revoked passports, the last first, and then any error. It
// is the issuer's word.
func (c *Client) Revoked(ctx context.Context) iter.Seq2[string, error] {
	return client.Each(api.Query{}, func(at api.Query) ([]string, string, error) {
		list, err := client.Decode[RevokedList](c.Fetch(ctx, path+"?"+api.ValuesOf(map[string]string{"revoked": "1", "cursor": at.Cursor}).Encode()))
		return list.Revoked, list.NextCursor, err
	})
}

// Score returns a registered agent's score. It is the issuer's word, which [ScoreOf] checks.
func (c *Client) Score(ctx context.Context, agent string) (Score, error) {
	return client.Decode[Score](c.Fetch(ctx, path+"?score="+url.QueryEscape(agent)))
}
