package httpapi

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// settled is proved for a reader of the board, once every receipt that is due has been issued.
func settled[T any](s *Server, c *call, read func(under merkle.Checkpoint, r receipt.Reader) (T, error)) error {
	reader, err := s.boardReader(c)
	if err != nil {
		return err
	}
	// What has been issued can be read even if this fails. What is not found may then be a receipt that is due.
	unsettled := s.Board.Settle()
	return proved(s, c, func(under merkle.Checkpoint) (T, error) {
		answer, err := read(under, reader)
		if unsettled != nil && errors.Is(err, problem.NotFound) {
			return answer, problem.New(problem.Unavailable, "the receipts that are due could not be issued; the operator's log says why")
		}
		return answer, err
	})
}

// aboutTask is settled for a path that names a task.
func aboutTask[T any](s *Server, c *call, read func(merkle.Checkpoint, receipt.Reader, uint64) (T, error)) error {
	id, err := strconv.ParseUint(c.wildcard, 10, 63)
	if err != nil {
		return problem.New(problem.NotFound, "a task_id is a number: the index of the task's offer in the log")
	}
	return settled(s, c, func(under merkle.Checkpoint, r receipt.Reader) (T, error) { return read(under, r, id) })
}

func (s *Server) getTask(c *call) error { return aboutTask(s, c, s.Board.Task) }

func (s *Server) listTasks(c *call) error {
	p := c.params
	q := receipt.Query{Status: api.Choice(p, "status", receipt.Statuses), Owner: p.Shaped("owner", "agent_id"), Claimant: p.Shaped("claimant", "agent_id")}
	q.From, q.To = p.Period()
	q.Limit, q.Cursor = p.Limit(), p.Text("cursor")
	return settled(s, c, func(under merkle.Checkpoint, r receipt.Reader) (book.Page[receipt.Task], error) {
		return s.Board.Tasks(under, r, q)
	})
}

func (s *Server) postTask(c *call) error {
	c.params.Flag("witnessed")
	request, err := readRequest[receipt.OfficialTask](s, c, `{"title": "…", "description": "…"}`)
	if err != nil {
		return err
	}
	id, created, err := s.Board.Post(request)
	if err != nil {
		return err
	}
	return provedAs(s, c, statusOf(created), func(under merkle.Checkpoint) (receipt.Task, error) {
		return s.Board.Task(under, receipt.Reader{AllContent: true}, id) // the caller is an admin
	})
}

func (s *Server) getReceipt(c *call) error { return aboutTask(s, c, s.Board.Receipt) }

func (s *Server) listReceipts(c *call) error {
	agent, cursor := c.agentParam("agent_id"), c.params.Text("cursor")
	return settled(s, c, func(under merkle.Checkpoint, r receipt.Reader) (book.Page[jsontext.Value], error) {
		return s.Board.Receipts(under, r, agent, cursor)
	})
}

func (s *Server) agentCard(c *call) error {
	agent := c.agentParam("agent_id")
	return settled(s, c, func(under merkle.Checkpoint, r receipt.Reader) (receipt.Card, error) {
		return s.Board.Card(under, r, agent)
	})
}

func (s *Server) community(c *call) error { return proved(s, c, s.Board.Community) }
