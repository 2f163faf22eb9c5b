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

// silence is how long a feed may say nothing before it is taken for dead. The server
// speaks every 15 seconds.
const silence = 45 * time.Second

// Follow yields each action that matches a filter and comes after the entry at an
// index, as soon as it is logged. For only new ones, that is Checkpoint().Size-1. It
// reconnects with no gap or repeat, and ends with an error: that of ctx, or of a
// ledger that stayed out of reach for the client's RetryFor.
func (c *Client) Follow(ctx context.Context, filter api.Filter, after uint64) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		f := &follower{client: c, listing: listing{filter: filter, next: after + 1, gaps: filter != api.Filter{}}, yield: yield}
		for {
			// A connection that has worked starts the patience anew.
			_, err := c.persist(ctx, func() (time.Duration, error) { return f.connect(ctx) })
			if f.stopped {
				return
			}
			if err = cmp.Or(ctx.Err(), f.fault, err); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

type follower struct {
	client *Client
	listing
	yield   func(*Record, error) bool
	stopped bool
	fault   error // of an event, which reconnecting would not mend
}

// connect reads one stream. It returns an error only if that gave nothing at all.
func (f *follower) connect(ctx context.Context) (retryAfter time.Duration, _ error) {
	streaming, hangUp := context.WithCancel(ctx)
	defer hangUp()
	watchdog := time.AfterFunc(silence, hangUp)
	defer watchdog.Stop()
	values := api.Query{Filter: f.filter, Proofs: true, NoContent: f.client.view.NoContent}.Values()
	values.Set("after", strconv.FormatUint(f.next-1, 10))
	r := reply[api.Found]{client: f.client, before: f.client.Checkpoint()}
	stream, retryAfter, err := f.client.open(streaming, http.MethodGet, "v1/feed?"+values.Encode(), nil)
	if err != nil {
		return retryAfter, err
	}
	defer stream.Close()
	err = io.ErrUnexpectedEOF
	var id, data []byte
	for lines := bufio.NewReader(stream); !f.stopped && f.fault == nil; watchdog.Reset(silence) {
		line, readErr := readLine(lines)
		if watchdog.Stop(); readErr != nil { // the time that the caller takes is not silence
			break
		}
		switch field, value, _ := bytes.Cut(line, []byte(": ")); {
		case string(field) == "id":
			id = value
		case string(field) == "data":
			data = value
		case len(line) == 0:
			if f.fault = f.event(ctx, r, id, data); transient(f.fault) && !errors.Is(f.fault, ErrEvidence) {
				f.fault, err = nil, f.fault
				return 0, err
			}
			id, data, err = nil, nil, nil
		}
	}
	return 0, err
}

func readLine(r *bufio.Reader) (line []byte, _ error) {
	for len(line) <= maxAnswer {
		part, err := r.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimRight(line, "\r\n"), err
		}
	}
	return nil, bufio.ErrTooLong
}

// event yields an action, or for an event without one notes how far the feed has got.
func (f *follower) event(ctx context.Context, r reply[api.Found], id, data []byte) error {
	if data == nil {
		if passed, err := strconv.ParseUint(string(id), 10, 63); err == nil && f.gaps {
			f.next = max(f.next, passed+1)
		}
		return nil
	}
	found, err := decode[api.Found](data, nil)
	if err != nil {
		return evidence(fmt.Errorf("an event of the feed: %w", err))
	}
	records, err := r.verify(ctx, found.Checkpoint, found.Item)
	if err = cmp.Or(err, f.admit(records)); err == nil {
		f.stopped = !f.yield(records[0], nil)
	}
	return err
}
