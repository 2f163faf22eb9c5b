package httpapi

import (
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
)

var feedParams = slices.Concat(api.FeedParams, []string{"after"})

// feed sends matching actions as server-sent events, whose ids are entry indexes.
// Each reader pulls from the log at its own pace, so none can hold up a writer, and
// none misses anything.
func (s *Server) feed(c *call) error {
	q, err := c.query(feedParams)
	if err != nil {
		return err
	}
	next, err := s.feedStart(c, q)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	if c.status = http.StatusOK; c.r.Method == http.MethodHead {
		return nil
	}
	stream := http.NewResponseController(c.w)
	_ = stream.SetReadDeadline(time.Time{}) // without it, the feed ends and its reader resumes
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	// A mark tells the reader where to resume, though no event has come.
	for mark := true; ; {
		events, more, err := s.feedPage(c, &next)
		if err != nil {
			_ = s.logRefusal(c, err) // the reader learns why when it resumes
			return nil
		}
		if mark && next > 0 {
			events = fmt.Appendf(events, "id: %d\n\n", next-1)
		}
		if len(events) > 0 || mark {
			_ = stream.SetWriteDeadline(time.Now().Add(feedTimeout)) // as above
			_, _ = c.w.Write(events)                                 // Flush reports the error
			if stream.Flush() != nil {
				return nil //nolint:nilerr // a peer that has gone cannot be told so
			}
		}
		select {
		case <-more:
			mark = false
		case <-beat.C:
			mark = true
		case <-c.r.Context().Done():
			return nil
		case <-s.stopping:
			return nil
		}
	}
}

// feedStart returns the first entry to look at: the one after the last that the
// reader has, or else the first at its from, or else the next to be logged.
func (s *Server) feedStart(c *call, q api.Query) (uint64, error) {
	size, name, last := s.Ledger.Checkpoint().Size, "Last-Event-ID", c.r.Header.Get("Last-Event-ID")
	if last == "" {
		name, last = "after", c.params.Text("after")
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

// feedPage returns the events from next on, and moves next past them. It admits the
// caller anew, so that revoking a token ends its feeds.
func (s *Server) feedPage(c *call, next *uint64) (events []byte, more <-chan struct{}, err error) {
	if err := s.admit(c, api.ScopeRead); err != nil {
		return nil, nil, err
	}
	q, err := c.query(feedParams)
	if err != nil {
		return nil, nil, err
	}
	page, after, more, err := s.Ledger.Follow(q, *next)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		var data []byte
		data, err = encode(api.Found{Item: page.Items[i], Checkpoint: page.Checkpoint})
		events = fmt.Appendf(events, "id: %d\ndata: %s\n", page.Items[i].Index, data)
	}
	*next = after
	return events, more, err
}
