package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// trade has one agent order work of the other, and returns the work and its receipt. The
// order and the work travel only over the channel; the ledger sees their hashes.
func trade(ctx context.Context, planner, coder *agent) (work, document []byte, _ error) {
	near, far := net.Pipe()
	var both errgroup.Group
	both.Go(func() error {
		defer far.Close()
		return coder.work(ctx, far, planner.name)
	})
	both.Go(func() (err error) {
		defer near.Close()
		work, document, err = planner.order(ctx, near, coder.name)
		return err
	})
	err := both.Wait()
	return work, document, err
}

func (a *agent) order(ctx context.Context, stream net.Conn, from string) (work, document []byte, _ error) {
	party, board := a.party, &receipt.Client{Remote: a.ledger}
	party.Peer = from
	channel, err := party.Dial(ctx, stream)
	if err != nil {
		return nil, nil, err
	}
	order := []byte("17 and 25")
	task, err := board.Post(ctx, a.Agent, schema.Posting{Title: "Add two numbers"}, client.Hash(schema.HashOf(order)))
	if err == nil {
		err = errors.Join(channel.Send(fmt.Append(nil, task.ID)), channel.Send(order))
	}
	if err == nil {
		work, err = channel.Receive()
	}
	if err == nil {
		task, err = board.Task(ctx, task.ID)
	}
	if err != nil {
		return nil, nil, err
	}
	if task.Claimant != from || task.Deliverable == nil || *task.Deliverable != schema.HashOf(work) {
		return nil, nil, errors.New("the work that has arrived is not the one that was logged")
	}
	confirmed, err := board.Confirm(ctx, a.Agent, task, task.MaxKarma())
	if err != nil {
		return nil, nil, err
	}
	document, err = confirmed.MarshalJSON()
	return work, document, err
}

func (a *agent) work(ctx context.Context, stream net.Conn, owner string) error {
	party, board := a.party, &receipt.Client{Remote: a.ledger}
	party.Peer = owner
	channel, err := party.Accept(ctx, stream)
	if err != nil {
		return err
	}
	number, err := channel.Receive()
	if err != nil {
		return err
	}
	order, err := channel.Receive()
	if err != nil {
		return err
	}
	id, badID := strconv.ParseUint(string(number), 10, 63)
	var x, y int
	if _, badOrder := fmt.Sscanf(string(order), "%d and %d", &x, &y); badID != nil || badOrder != nil {
		return errors.Join(badID, badOrder)
	}
	work := fmt.Appendf(nil, "%d + %d = %d", x, y, x+y)
	task, err := board.Task(ctx, id)
	if err == nil {
		err = board.Claim(ctx, a.Agent, task)
	}
	if err == nil {
		err = board.DeliverHash(ctx, a.Agent, task, schema.HashOf(work))
	}
	if err != nil {
		return err
	}
	return channel.Send(work)
}
