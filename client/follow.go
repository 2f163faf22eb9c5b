package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/pocc-ledger/pocc/api"
)

const (
	// silence is how long a feed may say nothing before it is taken for dead. The
	// server speaks every 15 seconds.
	silence = 45 * time.Second
	// idlePause follows a stream that ended without an action, or a server that
	// greets and hangs up would be dialled without a break.
	idlePause = time.Second
)

var (
	errStopped = errors.New("the caller has stopped")
	errHungUp  = errors.New("the feed was cut off")
)

// Follow yields each action that matches a filter and comes after the entry at an
// index, as soon as it is logged. For only new ones, that is Checkpoint().Size-1. It
// reconnects with no gap or repeat, and ends with an error: that of ctx, a refusal,
// an [*EvidenceError], or that of a ledger that stayed out of reach for the client's
// RetryFor.
func (c *Client) Follow(ctx context.Context, filter api.Filter, after uint64) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		f := &follower{client: c, listing: listing{filter: filter, next: after + 1, gaps: filter != api.Filter{}}, yield: yield}
		if err := f.run(ctx); !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

type follower struct {
	client *Client
	listing
	yield func(*Record, error) bool
	// Of the latest stream: whether it gave a sound event, and whether an action.
	heard, yielded bool
}

func (f *follower) run(ctx context.Context) error {
	for {
		var final error // what reconnecting would not mend
		pause := idlePause
		_, err := f.client.persist(ctx, func(n *node) (time.Duration, error) {
			began := time.Now()
			retryAfter, err := f.stream(ctx, n)
			switch {
			case errors.Is(err, ErrEvidence) || errors.Is(err, errStopped):
				final = err
			case !f.heard || !Transient(err):
				return retryAfter, err
			case nodeFailed(err) && !n.alone() && ctx.Err() == nil:
				f.client.nodes.leave(n)
				pause -= time.Since(began)
			}
			return 0, nil // a stream that has worked starts the patience anew
		})
		if err = cmp.Or(final, ctx.Err(), err); err != nil {
			return err
		}
		if !f.yielded {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// stream reads one connection, and returns why it ended.
func (f *follower) stream(ctx context.Context, n *node) (retryAfter time.Duration, _ error) {
	f.heard, f.yielded = false, false
	streaming, hangUp := context.WithCancel(ctx)
	defer hangUp()
	watchdog := time.AfterFunc(silence, hangUp)
	defer watchdog.Stop()
	values := api.Query{Filter: f.filter, Proofs: true, Witnessed: f.client.Policy().HasQuorum(), NoContent: f.client.view.NoContent}.Values()
	values.Set("after", strconv.FormatUint(f.next-1, 10))
	r := reply[api.Found]{client: f.client, before: f.client.Checkpoint()}
	body, retryAfter, err := f.client.open(streaming, n, http.MethodGet, "v1/feed?"+values.Encode(), nil)
	if err != nil {
		return retryAfter, err
	}
	defer body.Close()
	for id, data := range events(body) {
		watchdog.Stop() // the time that the caller takes is not silence
		if err := f.event(ctx, r, id, data); err != nil {
			return 0, err
		}
		f.heard = true
		watchdog.Reset(silence)
	}
	return 0, errHungUp
}

// events yields the id and data of each server-sent event that arrives whole.
func events(stream io.Reader) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		var id, data []byte
		lines := bufio.NewScanner(stream)
		for lines.Buffer(nil, maxAnswer); lines.Scan(); {
			switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); string(field) {
			case "id":
				id = bytes.Clone(value)
			case "data":
				data = bytes.Clone(value)
			case "":
				if len(lines.Bytes()) > 0 {
					continue // a comment
				}
				if index, err := strconv.ParseUint(string(id), 10, 63); err == nil && !yield(index, data) {
					return
				}
				id, data = nil, nil
			}
		}
	}
}

// event yields an action, or for an event without one notes how far the feed has got.
func (f *follower) event(ctx context.Context, r reply[api.Found], id uint64, data []byte) error {
	if data == nil {
		if f.gaps {
			f.next = max(f.next, id+1)
		}
		return nil
	}
	found, err := Decode[api.Found](data, nil)
	if err != nil {
		return evidence(fmt.Errorf("an event of the feed: %w", err))
	}
	records, err := r.verify(ctx, found.Checkpoint, found.Item)
	if err = cmp.Or(err, f.admit(records)); err != nil {
		return err
	}
	if f.yielded = true; !f.yield(records[0], nil) {
		return errStopped
	}
	return nil
}
