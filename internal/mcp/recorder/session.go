// Package recorder stands between an MCP client and a server that speak over standard
// input and output, and records their tool calls.
//
// It passes lines on as they came, and in their order. A line that holds a call waits
// until the call's COMMIT is durable, and one that holds a result until that is in the
// ledger or in the spool. Of the client's lines it holds back those that it could not
// record, and those in which a server might find a call that it did not.
package recorder

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

// Config says where a session is recorded.
type Config struct {
	Ledger *client.Client
	// Agent signs the actions, and puts them in the session's run.
	Agent *client.Agent
	// RunID names that run.
	RunID string
	// NewRun says that the id was made for this session, so nothing else has begun the run.
	NewRun bool
	// Spool is the folder for actions that the ledger has not confirmed. It is made when needed.
	Spool string
	// Patience is the longest that a message waits for the ledger.
	Patience time.Duration
	// Warn tells a person of trouble. Several goroutines call it.
	Warn func(string)
}

type session struct {
	journal *journal
	pending pending

	server  io.Writer
	writing sync.Mutex // both directions write to the client
	client  io.Writer
}

func newSession(ctx context.Context, config Config, toClient, toServer io.Writer) *session {
	return &session{
		journal: &journal{Config: config, ctx: ctx, tips: map[string]*schema.Signed{}},
		pending: pending{byID: map[string][]*request{}},
		client:  toClient, server: toServer,
	}
}

func (s *session) tellClient(line []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = s.client.Write(line) // the results of a client that has gone are still recorded
}

// fromClient begins to record a line's calls, and returns what passes it on.
func (s *session) fromClient(line []byte) (finish func()) {
	messages, batch, err := parseLine(line)
	if err != nil {
		return func() { s.refuse(nil, false, codeInvalid, err) }
	}
	calls := make([]*call, len(messages))
	for i, m := range messages {
		if err = m.doubt; err == nil && m.method == methodCall {
			calls[i], err = s.journal.newCall(m)
		}
		if err != nil {
			return func() { s.refuse(messages, batch, codeInvalid, err) }
		}
	}
	var committing sync.WaitGroup
	committing.Go(func() { err = s.commit(calls) })
	return func() {
		if committing.Wait(); err != nil {
			s.refuse(messages, batch, codeInternal, fmt.Errorf("the call could not be recorded, so the tool did not run; try again when the ledger takes it: %w", err))
			return
		}
		for i, m := range messages {
			s.track(m, calls[i])
		}
		_, _ = s.server.Write(line) // if the server has gone, the session's end fails the calls
	}
}

// commit records the calls of one line, of which none is made unless all are recorded.
func (s *session) commit(calls []*call) error {
	for i, c := range calls {
		if c == nil {
			continue
		}
		if c.err = s.journal.append(c.commit); c.err != nil {
			for _, begun := range calls[:i+1] {
				if begun != nil {
					s.journal.withdraw(begun)
				}
			}
			return c.err
		}
		c.commit = bare(c.commit)
	}
	return nil
}

func (s *session) refuse(messages []message, batch bool, code int, why error) {
	why = fmt.Errorf("poccd mcp record did not pass the message on: %w", why)
	s.journal.Warn(why.Error())
	if line := errorLine(messages, batch, code, why); line != nil {
		s.tellClient(line)
	}
}

// track notes what a message asks of the server, before the server can answer it.
func (s *session) track(m message, c *call) {
	switch {
	case c != nil || m.isRequest():
		s.pending.add(m.id, c)
	case m.method == methodCancel:
		params, _ := members(m.params, "requestId", "reason")
		if c := s.pending.cancel(params["requestId"]); c != nil {
			why := "The client cancelled the call: " + cmp.Or(text(params["reason"]), "it gave no reason")
			// Stopping a tool does not wait for the ledger.
			s.journal.background.Go(func() { s.journal.end(c, s.journal.failure(c, why)) })
		}
	}
}

// fromServer begins to record a line's results, and returns what passes it on.
func (s *session) fromServer(line []byte) (finish func()) {
	messages, _, _ := parseLine(line) // what is not JSON is the client's to judge
	var recording sync.WaitGroup
	for _, m := range messages {
		if !m.isResponse() {
			continue
		}
		if r := s.pending.answer(m.id); r.call != nil {
			recording.Go(func() { s.journal.end(r.call, s.journal.answer(r, m)) })
		}
	}
	return func() {
		recording.Wait()
		s.tellClient(line)
	}
}

// end fails the calls that are still open, and closes the run. Both pumps have returned.
func (s *session) end(orderly bool, how string) error {
	outcome, open := schema.Succeeded, s.pending.open()
	if !orderly || len(open) > 0 {
		outcome = schema.Failed
	}
	for _, c := range open {
		s.journal.background.Go(func() {
			s.journal.deliver(s.journal.failure(c, "The server ended ("+how+") with no answer that could be read. The tool may have run."))
		})
	}
	return s.journal.close(outcome, "The server ended ("+how+").")
}
