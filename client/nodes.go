package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/pocc-ledger/pocc/internal/outbound"
)

// A node is one of the servers of a ledger.
type node struct {
	base   string
	next   *node
	probes singleflight.Group
}

// A ring is the nodes of a ledger, and the one in use.
type ring struct{ current atomic.Pointer[node] }

func newRing(urls string) (*ring, error) {
	var nodes []*node
	for address := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(urls), ","), ",") {
		base, err := outbound.Base(address)
		if err != nil {
			return nil, errors.New("the ledger's URL must be like http://127.0.0.1:8420 or https://ledger.example.com/prod, with commas between several")
		}
		nodes = append(nodes, &node{base: base})
	}
	for i, n := range nodes {
		n.next = nodes[(i+1)%len(nodes)]
	}
	r := &ring{}
	r.current.Store(nodes[rand.N(len(nodes))])
	return r, nil
}

func (n *node) alone() bool { return n.next == n }

// leave moves on from a node, unless another call has done so.
func (r *ring) leave(n *node) { r.current.CompareAndSwap(n, n.next) }

// round tries each node at most once, from the one in use, until one is not at fault. If all
// are, an answer says more than a failed connection.
func (r *ring) round(ctx context.Context, try func(*node) error) (repeated bool, _ error) {
	var answered error
	first := r.current.Load()
	for n := first; ; n = n.next {
		err := try(n)
		if !nodeFailed(err) || ctx.Err() != nil {
			return n != first, err
		}
		if statusOf(err) != 0 {
			answered = err
		}
		if r.leave(n); n.next == first {
			return n != first, cmp.Or(answered, err)
		}
	}
}

// nodeFailed reports whether another node might answer better.
func nodeFailed(err error) bool {
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	status := statusOf(err)
	return err != nil && !tooLong && (status == 0 || status >= 500)
}
