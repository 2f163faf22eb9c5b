package passport

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
)

const (
	usualRecheck = 5 * time.Second
	// recheckTimeout is how long a message waits for an issuer that does not answer.
	recheckTimeout = 30 * time.Second
)

// A checkedPeer is a peer whose passport holds.
type checkedPeer struct {
	verdict  Verdict
	issuer   *Client
	name     string
	signsEnd bool
}

// trusted returns the party's issuers by their origins.
func (p Party) trusted(ctx context.Context) (map[string]*Client, error) {
	issuers := map[string]*Client{}
	for _, issuer := range p.Issuers {
		policy, err := issuer.Policy(ctx)
		if err != nil {
			return nil, err
		}
		for _, origin := range policy.Origins() {
			if earlier := issuers[origin]; earlier != nil && earlier != issuer {
				return nil, fmt.Errorf("two of the issuers are called %s, so their names clash; keep one", origin)
			}
			issuers[origin] = issuer
		}
	}
	return issuers, nil
}

// CheckPeer fails if Peer does not mean one agent of one trusted issuer. No meeting could then succeed.
func (p Party) CheckPeer(ctx context.Context) error {
	issuers, err := p.trusted(ctx)
	if err == nil {
		_, err = p.wantedPeer(issuers)
	}
	return err
}

// wantedPeer returns Peer as NAME@ISSUER, or "" if any peer will do.
func (p Party) wantedPeer(issuers map[string]*Client) (string, error) {
	agent, origin := book.SplitName(p.Peer)
	origins := slices.Sorted(maps.Keys(issuers))
	switch {
	case p.Peer == "":
		return "", nil
	case origin == "" && len(origins) == 1:
		return book.JoinName(agent, origins[0]), nil
	case issuers[origin] == nil:
		return "", fmt.Errorf("the peer %.200q names no trusted issuer; write NAME@ISSUER, with one of: %s",
			p.Peer, strings.Join(origins, ", "))
	}
	return p.Peer, nil
}

// check asks the issuer that a passport names, if the party trusts that one.
func (p Party) check(ctx context.Context, document []byte) (checkedPeer, error) {
	claimed, err := Parse(document)
	if err != nil {
		return checkedPeer{}, err
	}
	issuers, err := p.trusted(ctx)
	if err != nil {
		return checkedPeer{}, err
	}
	wanted, err := p.wantedPeer(issuers)
	if err != nil {
		return checkedPeer{}, err
	}
	fullName := book.JoinName(claimed.Agent, claimed.Issuer)
	peer := checkedPeer{issuer: issuers[claimed.Issuer], name: fullName}
	if len(issuers) == 1 {
		peer.name = claimed.Agent
	}
	switch {
	case claimed.PublicKey == p.Passport.PublicKey:
		return checkedPeer{}, book.Falsef("the peer shows this party's own key: the message was reflected")
	case peer.issuer == nil:
		return checkedPeer{}, book.Falsef(
			"the peer's passport is from %.300q, which is not an issuer that this party trusts", claimed.Issuer)
	case wanted != "" && fullName != wanted:
		return checkedPeer{}, book.Falsef("the peer is %.400q, not %s", peer.name, p.Peer)
	}
	peer.verdict, err = peer.issuer.Check(ctx, document)
	if err != nil {
		return checkedPeer{}, fmt.Errorf("the peer's passport: %w", err)
	}
	return peer, nil
}

// A watch keeps a session from outliving the peer's passport. It is safe for concurrent use.
type watch struct {
	issuer   *Client
	id       string
	interval time.Duration

	mu sync.Mutex
	// held is when the issuer was last asked, and said that the passport holds.
	held time.Time
	// lapsed is set for good once the issuer has said that it does not.
	lapsed error
}

func newWatch(peer checkedPeer, interval time.Duration) *watch {
	return &watch{issuer: peer.issuer, id: peer.verdict.ID, interval: cmp.Or(interval, usualRecheck), held: time.Now()}
}

// check asks the issuer again, unless its last word is recent.
func (w *watch) check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lapsed != nil || time.Since(w.held) < w.interval {
		return w.lapsed
	}
	ctx, cancel := context.WithTimeout(context.Background(), recheckTimeout)
	defer cancel()
	asked := time.Now()
	v, err := w.issuer.Get(ctx, w.id)
	switch {
	case err != nil:
		// The cause is not wrapped: the io.EOF of a lost connection must not read as the end of the messages.
		return fmt.Errorf("the issuer cannot say whether the peer's passport, %s, still holds: %s", w.id, err.Error())
	case !v.Valid:
		w.lapsed = book.Falsef("the session has ended with the peer's passport, %s: %s", w.id, v.Reason)
	default:
		w.held = asked
	}
	return w.lapsed
}
