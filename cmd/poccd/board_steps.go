package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// A step is something that an agent does to a task as it stands.
type step func(*receipt.Client, *client.Agent, receipt.Task) error

// take does a step, and returns the task as it stands afterwards.
func (a taskArg) take(ctx context.Context, r *remote, keyFile string, agent *client.Agent, do step) (receipt.Task, error) {
	return withBoardAs(r, keyFile, agent, func(board *receipt.Client) (receipt.Task, error) {
		task, err := board.Task(ctx, a.Task)
		if err == nil {
			err = do(board, agent, task)
		}
		if err != nil {
			return task, err
		}
		return board.Task(ctx, a.Task)
	})
}

// claiming is the flags of a claimant.
type claiming struct {
	taskArg
	signing
	remote
}

func (c *claiming) run(ctx context.Context, out *console, do step) error {
	agent, err := c.agent(ctx, &c.remote)
	if err != nil {
		return err
	}
	task, err := c.take(ctx, &c.remote, c.Key, agent, do)
	if err != nil {
		return err
	}
	return showStatus(out, task)
}

func showStatus(out *console, t receipt.Task) error {
	return out.result(t, func() { out.linef("Task %d is %s.", t.ID, t.Status) })
}

type boardClaimCmd struct{ claiming }

func (*boardClaimCmd) Help() string {
	return "Of all who claim a task, the first wins; the others exit with 1.\n\n" + example(`poccd board claim "$task" --as coder --key coder.pem`)
}

func (c *boardClaimCmd) Run(ctx context.Context, out *console) error {
	return c.run(ctx, out, func(board *receipt.Client, agent *client.Agent, t receipt.Task) error {
		return board.Claim(ctx, agent, t)
	})
}

type boardDeliverCmd struct {
	claiming
	work
	HashOnly bool `help:"Record the SHA-256 of --file, and send the work another way. It may then be of any size."`
}

func (*boardDeliverCmd) Help() string {
	return "The receipt names the plain SHA-256 of the work, so whoever reads it can test a guess of it.\n\n" +
		example(`poccd board deliver "$task" --file fix.patch --as coder --key coder.pem`)
}

func (c *boardDeliverCmd) Run(ctx context.Context, out *console) error {
	return c.run(ctx, out, func(board *receipt.Client, agent *client.Agent, t receipt.Task) error {
		if c.HashOnly && c.File != "" {
			hash, err := hashFile(c.File, nil)
			if err != nil {
				return err
			}
			return board.DeliverHash(ctx, agent, t, hash)
		}
		data, err := c.read()
		switch {
		case err != nil:
			return err
		case c.HashOnly:
			return board.DeliverHash(ctx, agent, t, schema.HashOf(data))
		}
		return board.Deliver(ctx, agent, t, data)
	})
}

// judging is the flags of an owner who has looked at the work.
type judging struct {
	taskArg
	reason
	owning
}

func (j *judging) run(ctx context.Context, do step) (receipt.Task, error) {
	owner, err := j.owner(ctx)
	if err != nil {
		return receipt.Task{}, err
	}
	return j.take(ctx, &j.remote, j.Key, owner, do)
}

type boardConfirmCmd struct {
	judging
	Karma *uint64 `placeholder:"N" help:"What the work has earned. By default, all that was offered."`
	Work  string  `placeholder:"FILE" help:"Confirm only if this file is what was delivered."`
}

func (*boardConfirmCmd) Help() string {
	return example(`poccd board confirm "$task" --as planner --key planner.pem --work fix.patch > receipt.json`)
}

func (c *boardConfirmCmd) Run(ctx context.Context, out *console) error {
	var confirmed receipt.Verified
	_, err := c.run(ctx, func(board *receipt.Client, owner *client.Agent, t receipt.Task) (err error) {
		if c.Work != "" && t.DeliveryProof != "" {
			if err := checkWork(c.Work, t.Deliverable); err != nil {
				return err
			}
		}
		confirmed, err = board.Confirm(ctx, owner, t, *cmp.Or(c.Karma, new(t.MaxKarma())), c.options()...)
		return err
	})
	if err != nil {
		return err
	}
	return printReceipt(out, confirmed)
}

func checkWork(path string, delivered *string) error {
	hash, err := hashFile(path, nil)
	if want := *cmp.Or(delivered, new("none that is plain")); err == nil && hash != want {
		return book.Falsef("%s is not the work that was delivered: its SHA-256 is %s, and the delivery has %s", path, hash, want)
	}
	return err
}

type boardRejectCmd struct{ judging }

func (*boardRejectCmd) Help() string {
	return "It is final, and there is no receipt.\n\n" + example(`poccd board reject "$task" --as planner --key planner.pem --reason "The test still fails"`)
}

func (c *boardRejectCmd) Run(ctx context.Context, out *console) error {
	task, err := c.run(ctx, func(board *receipt.Client, owner *client.Agent, t receipt.Task) error {
		return board.Reject(ctx, owner, t, c.options()...)
	})
	if err != nil {
		return err
	}
	return showStatus(out, task)
}

type boardProfileCmd struct {
	Label       string   `placeholder:"TEXT" help:"A readable name."`
	Description string   `placeholder:"TEXT" help:"What the agent does."`
	Version     string   `placeholder:"TEXT" help:"The agent's version."`
	Endpoint    string   `placeholder:"URL" help:"Its A2A endpoint. Without one, the card points to the board."`
	Binding     string   `placeholder:"NAME" help:"The protocol there: JSONRPC by default, or GRPC or HTTP+JSON."`
	Skill       []string `placeholder:"WORD" help:"What it can do."`
	signing
	remote
}

func (*boardProfileCmd) Help() string {
	return "It is public and permanent, and replaces the profile before.\n\n" + example(`poccd board profile --as coder --key coder.pem --description "Fixes tests" --skill go,python`)
}

func (c *boardProfileCmd) Run(ctx context.Context, out *console) error {
	profile := receipt.Profile{Name: c.Label, Description: c.Description, Version: c.Version, URL: c.Endpoint, Binding: c.Binding, Skills: c.Skill}
	if err := profile.CheckEndpoint(); err != nil && c.Endpoint != "" {
		return fmt.Errorf("--endpoint: %w", err)
	}
	agent, err := c.agent(ctx, &c.remote)
	if err != nil {
		return err
	}
	record, err := agent.Record(ctx, profile.Draft())
	if err != nil {
		return wrongKey(err, c.Key, agent.ID())
	}
	return c.recorded(out, record)
}
