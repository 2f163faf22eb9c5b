package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

const (
	// heartbeat is the longest that a feed is silent.
	heartbeat = 15 * time.Second
	// feedTimeout is how long a reader may take over one page of events.
	feedTimeout = time.Minute
	// feedGrace takes the place of feedTimeout at shutdown.
	feedGrace = 250 * time.Millisecond
)

var feedParams = slices.Concat(api.FeedParams, []string{"after"})

// feed sends matching actions as server-sent events, whose ids are entry indexes.
// Each reader pulls from the log at its own pace, so none can hold up a writer, and
// none misses anything.
func (s *Server) feed(c *call) error {
	next, err := s.feedStart(c)
	if err != nil {
		return err
	}
	if err := c.takePlace(s.load.waits); err != nil {
		return err
	}
	// The first page is read while a failure can still be the answer.
	events, more, err := s.feedPage(c, &next)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	if c.status = http.StatusOK; c.r.Method == http.MethodHead {
		return nil
	}
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{}) // without it, the feed ends and its reader resumes
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	defer func(start time.Time, before time.Duration) { c.aside = before + time.Since(start) }(time.Now(), c.aside)
	// A mark tells the reader where to resume, though no event has come.
	for mark := true; ; {
		if mark && next > 0 {
			events = fmt.Appendf(events, "id: %d\n\n", next-1)
		}
		if (len(events) > 0 || mark) && !s.push(c.w, events) {
			return nil
		}
		_ = c.holdAnswer(0) // which always fits
		select {
		case <-more:
			mark = false
		case <-beat.C:
			mark = true
		case <-c.r.Context().Done():
			return nil
		case <-s.stopping.Done():
			return nil
		}
		if err = c.turnToRead(); err == nil {
			events, more, err = s.feedPage(c, &next)
		}
		if err != nil {
			_ = s.logRefusal(c, err) // the reader learns why when it resumes
			return nil
		}
	}
}

// push reports whether the reader took the events in time. A shutdown shortens that
// time, since the reader loses nothing by resuming.
func (s *Server) push(w http.ResponseWriter, events []byte) bool {
	stream, hurried := http.NewResponseController(w), make(chan struct{})
	_ = stream.SetWriteDeadline(time.Now().Add(feedTimeout)) // without it, the server's own limit holds
	cancel := context.AfterFunc(s.stopping, func() {
		defer close(hurried)
		_ = stream.SetWriteDeadline(time.Now().Add(feedGrace))
	})
	_, _ = w.Write(events) // Flush reports the error
	err := stream.Flush()
	if !cancel() {
		<-hurried // w must not be used once the handler has returned
	}
	return err == nil
}

// feedStart returns the first entry to look at: the one after the last that the
// reader has, or else the first at its from, or else the next to be logged.
func (s *Server) feedStart(c *call) (uint64, error) {
	after := c.params.Text("after")
	q, err := c.query(feedParams)
	if err != nil {
		return 0, err
	}
	size, name, last := s.Ledger.Checkpoint().Size, "Last-Event-ID", c.r.Header.Get("Last-Event-ID")
	if last == "" {
		name, last = "after", after
	}
	switch index, err := strconv.ParseUint(last, 10, 63); {
	case last == "" && q.From.IsZero():
		return size, nil
	case last == "":
		return 0, nil
	case err != nil || index >= size:
		return 0, problem.BadParameter(name, "must be the index of an entry, from 0 to %d", size-1)
	default:
		return index + 1, nil
	}
}

// feedPage returns the events from next on, and moves next past them. It ends the turn.
// It admits the caller anew, so that revoking a token ends its feeds.
func (s *Server) feedPage(c *call, next *uint64) (events []byte, more <-chan struct{}, err error) {
	if err := s.admit(c, api.ScopeRead); err != nil {
		return nil, nil, err
	}
	q, err := s.readQuery(c, feedParams)
	if err != nil {
		return nil, nil, err
	}
	page, after, more, err := s.Ledger.Follow(q, *next)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		var data []byte
		data, err = encode(api.Found{Item: page.Items[i], Checkpoint: page.Checkpoint})
		events = fmt.Appendf(events, "id: %d\ndata: %s\n", page.Items[i].Index, data)
	}
	if *next = after; err == nil {
		err = c.holdAnswer(len(events))
	}
	return events, more, err
}
