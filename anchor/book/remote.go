package book

import (
	"context"
	"maps"
	"net/url"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Remote is a connection to a service of a ledger's operator, with the policy that its
// answers are checked against. It is safe for concurrent use.
type Remote struct {
	*client.Conn
	config client.Config
	policy atomic.Pointer[merkle.Policy]
}

// NewRemote returns the connection that config describes, and sends nothing yet.
func NewRemote(config client.Config) (*Remote, error) {
	if err := config.CheckTrust(); err != nil {
		return nil, err
	}
	conn, err := client.NewConn(config)
	if err != nil {
		return nil, err
	}
	r := &Remote{Conn: conn, config: config}
	r.policy.Store(config.Policy)
	return r, nil
}

// Policy returns the policy against which answers are checked.
func (r *Remote) Policy(ctx context.Context) (*merkle.Policy, error) {
	if r.policy.Load() == nil {
		info, err := r.Info(ctx)
		if err != nil {
			return nil, err
		}
		policy, err := r.config.PolicyFor(info)
		if err != nil {
			return nil, err
		}
		r.policy.CompareAndSwap(nil, policy)
	}
	return r.policy.Load(), nil
}

// Path adds parameters to a path, and asks for proofs that the policy can accept.
func (r *Remote) Path(path string, values url.Values) string {
	all := url.Values{}
	if maps.Copy(all, values); r.config.Policy != nil && r.config.Policy.HasQuorum() {
		all.Set("witnessed", "true")
	}
	return path + "?" + all.Encode()
}

// PostJSON sends a request that is safe to repeat.
func (r *Remote) PostJSON(ctx context.Context, path string, request any) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return r.Post(ctx, path, "application/json", body)
}

// Verified reads an answer, and returns it only if it passes a check against the policy.
func Verified[T any](ctx context.Context, r *Remote, body []byte, err error, check func(*T, *merkle.Policy) error) (none T, _ error) {
	answer, err := client.Decode[T](body, err)
	if err != nil {
		return none, err
	}
	policy, err := r.Policy(ctx)
	if err == nil {
		err = check(&answer, policy)
	}
	if err != nil {
		return none, err
	}
	return answer, nil
}

// CheckAsked fails if an answer is about another id than the one asked for, if there was one.
func CheckAsked(asked, got string) error {
	if asked != "" && got != asked {
		return Falsef("asked for %q, the ledger gave %q", asked, got)
	}
	return nil
}
