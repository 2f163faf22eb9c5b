package enroll

import (
	"context"
	"encoding/hex"
	"net/url"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// A Client registers agents with a ledger, and answers its challenges.
type Client struct{ *book.Remote }

// Challenge fetches a nonce for a name, and returns it with the ledger's origin. It refuses
// one of a ledger that the policy does not name, which this server would be relaying.
func (c Client) Challenge(ctx context.Context, name string) (nonce, origin string, _ error) {
	policy, err := c.Policy(ctx)
	if err != nil {
		return "", "", err
	}
	challenge, err := client.Decode[Challenge](c.Fetch(ctx, "api/challenge?agent_id="+url.QueryEscape(name)))
	if err != nil {
		return "", "", err
	}
	for _, origin := range policy.Origins() {
		if strings.HasPrefix(challenge.Nonce, origin+" ") {
			return challenge.Nonce, origin, nil
		}
	}
	return "", "", book.Falsef("the challenge is of another ledger than the policy names")
}

func (c Client) answer(ctx context.Context, name string, key *identity.Key) (_ Answer, origin string, _ error) {
	nonce, origin, err := c.Challenge(ctx, name)
	return Answer{Agent: name, Nonce: nonce, Signature: hex.EncodeToString(key.Sign(ChallengeMessage(nonce)))}, origin, err
}

// Invite makes an invitation for a name, which takes an admin token. A lifetime of 0 is a week.
func (c Client) Invite(ctx context.Context, name string, lifetime time.Duration) (Invitation, error) {
	return client.Decode[Invitation](c.PostJSON(ctx, "api/invitations", Invitation{Agent: name, ValidSeconds: book.Seconds(lifetime)}))
}

// Register binds a new name to a key, with an invitation or else an admin token.
func (c Client) Register(ctx context.Context, name string, key *identity.Key, invitation string) (Registered, error) {
	answer, origin, err := c.answer(ctx, name, key)
	if err != nil {
		return Registered{}, err
	}
	r := Registration{Answer: answer, PublicKey: key.DID(), Possession: schema.Possession(origin, name, key), Invitation: invitation}
	return client.Decode[Registered](c.PostJSON(ctx, "api/register", r))
}

// Heartbeat has the ledger log that the agent holds its key now.
func (c Client) Heartbeat(ctx context.Context, name string, key *identity.Key) (api.Stated, error) {
	answer, _, err := c.answer(ctx, name, key)
	if err != nil {
		return api.Stated{}, err
	}
	return client.Decode[api.Stated](c.PostJSON(ctx, "api/heartbeat", answer))
}
