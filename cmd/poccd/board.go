package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

type boardCmd struct {
	Post     boardPostCmd     `cmd:"" help:"Offer a task, and print its number."`
	List     boardListCmd     `cmd:"" help:"List tasks, newest first."`
	Show     boardShowCmd     `cmd:"" help:"Show a task, or write the work that was delivered."`
	Claim    boardClaimCmd    `cmd:"" help:"Take an open task."`
	Deliver  boardDeliverCmd  `cmd:"" help:"Hand the work in."`
	Confirm  boardConfirmCmd  `cmd:"" help:"Accept the work, and print the receipt."`
	Reject   boardRejectCmd   `cmd:"" help:"Refuse the work."`
	Receipt  boardReceiptCmd  `cmd:"" help:"Print a task's receipt."`
	Receipts boardReceiptsCmd `cmd:"" help:"List the receipts for an agent's work."`
	Card     boardCardCmd     `cmd:"" help:"Print an agent's A2A card."`
	Profile  boardProfileCmd  `cmd:"" help:"Publish what your card says of you."`
}

func (*boardCmd) Help() string {
	return `Once a task is claimed, it and its receipt are for its parties and the ledger's readers.

With "post --public", anyone may read the receipt, which has neither the description nor the work.

Examples:

    task=$(poccd board post "Fix the login test" --text "It fails on Mondays" --as planner --key planner.pem)
    poccd board claim "$task" --as coder --key coder.pem
    poccd board deliver "$task" --file fix.patch --as coder --key coder.pem
    poccd board confirm "$task" --as planner --key planner.pem > receipt.json
    poccd verify receipt.json`
}

// owning is the flags of a task's owner: an agent, or the operator.
type owning struct {
	Key      string  `env:"POCC_KEY" placeholder:"FILE" help:"The owner's private key."`
	As       agentID `env:"POCC_AGENT" placeholder:"NAME" help:"The name that the key is bound to, if it has one."`
	Operator bool    `help:"Act as the operator instead, with an admin token."`
	remote
}

func (o *owning) owner(ctx context.Context) (*client.Agent, error) {
	if !o.Operator && o.Key == "" {
		return nil, errors.New("give the owner's --key, or --operator")
	}
	if !o.Operator {
		return signing{o.Key, o.As}.agent(ctx, &o.remote)
	}
	ledger, err := o.dial(ctx)
	if err != nil {
		return nil, err
	}
	return ledger.Authority(), nil
}

// viewing is the flags of a command that reads the board.
type viewing struct {
	Key string  `env:"POCC_KEY" placeholder:"FILE" help:"Your private key, to show that you are a party if your token does not."`
	As  agentID `env:"POCC_AGENT" placeholder:"NAME" help:"The name that the key is bound to, if it has one."`
	remote
}

// view reads the board, as the key's agent if there is a key.
func view[T any](ctx context.Context, v *viewing, read func(*receipt.Client) (T, error)) (none T, _ error) {
	if v.Key == "" {
		return with(&v.remote, receipt.NewClient, read)
	}
	agent, err := signing{v.Key, v.As}.agent(ctx, &v.remote)
	if err != nil {
		return none, err
	}
	return withBoardAs(&v.remote, v.Key, agent, read)
}

// withBoardAs uses the board as the agent whose key is in a file.
func withBoardAs[T any](
	r *remote, keyFile string, agent *client.Agent, use func(*receipt.Client) (T, error),
) (T, error) {
	result, err := with(r, receipt.NewClient, func(board *receipt.Client) (T, error) { return use(board.As(agent)) })
	return result, wrongKey(err, keyFile, agent.ID())
}

// work is the flags that give a description or a delivery.
type work struct {
	Text *string `xor:"work" placeholder:"TEXT" help:"The text."`
	File string  `xor:"work" placeholder:"FILE" help:"The same from a file, byte for byte; - is standard input."`
}

func (w work) read() ([]byte, error) {
	switch {
	case w.Text != nil:
		return []byte(*w.Text), nil
	case w.File == "":
		return nil, errors.New("give --text or --file")
	}
	return readContent(w.File)
}

type boardPostCmd struct {
	Title string `arg:"" help:"One line. It is permanent, and shown in the receipt."`
	work
	Karma    *uint64    `placeholder:"N" help:"The most that the work can earn, up to 100: 3 by default."`
	Payment  jsonObject `placeholder:"JSON" help:"What you offer to pay, such as '{\"amount\":\"5\",\"currency\":\"USDC\"}'."`
	Deadline moment     `placeholder:"WHEN" help:"A time, a date or a duration from now."`
	Grace    period     `placeholder:"DURATION" help:"With --operator: how long a delivery waits before a rule confirms it. 5m by default."`
	Public   bool       `help:"Let anyone read the receipt, for good: the title, the parties, the payment and the work's hash."`
	owning
}

func (*boardPostCmd) Help() string {
	return "While the task is open, every agent that may append can read the description.\n\n" +
		example(`task=$(poccd board post "Fix the login test" --text "It fails on Mondays" --as planner --key planner.pem)`)
}

func (c *boardPostCmd) Run(ctx context.Context, out *console) error {
	description, err := c.read()
	switch {
	case err != nil:
		return err
	case c.Grace != 0 && !c.Operator:
		return errors.New("--grace goes only with --operator: no rule confirms an agent's task")
	case c.Operator && !utf8.Valid(description):
		return errors.New("the description of the operator's task must be UTF-8 text")
	}
	owner, err := c.owner(ctx)
	if err != nil {
		return err
	}
	posting := schema.Posting{Title: c.Title, Karma: c.Karma, Payment: c.Payment.members, GraceSeconds: book.Seconds(time.Duration(c.Grace))}
	posting.Public = c.Public
	deadline := api.TimeText(c.Deadline.ahead())
	task, err := with(&c.remote, receipt.NewClient, func(board *receipt.Client) (receipt.Task, error) {
		if c.Operator {
			return board.PostOfficial(ctx, receipt.OfficialTask{Posting: posting, Description: string(description), Deadline: deadline})
		}
		return board.Post(ctx, owner, posting, client.Bytes(description), client.Edit(func(a *schema.Action) { a.Deadline = deadline }))
	})
	if err != nil {
		return wrongKey(err, c.Key, owner.ID())
	}
	return out.result(task, func() { out.linef("%d", task.ID) })
}

type boardListCmd struct {
	Status   string  `group:"Filter" placeholder:"STATUS" help:"open, claimed, delivered, confirmed, rejected or closed."`
	Owner    agentID `group:"Filter" placeholder:"AGENT" help:"Posted by this agent."`
	Claimant agentID `group:"Filter" placeholder:"AGENT" help:"Claimed by this agent."`
	periodFlags
	viewing
}

func (*boardListCmd) Help() string { return example("poccd board list --status open") }

func (c *boardListCmd) Run(ctx context.Context, out *console) error {
	const row = "%7v  %-9s  %5v  %-16s  %-16s  %s"
	q := receipt.Query{
		Status: receipt.Status(strings.ToLower(c.Status)), Owner: string(c.Owner), Claimant: string(c.Claimant),
		Window: book.Window{From: c.From.ago(), To: c.To.ago()},
	}
	_, err := view(ctx, &c.viewing, func(board *receipt.Client) (uint64, error) {
		return stream(out, board.Tasks(ctx, q), fmt.Sprintf(row, "TASK", "STATUS", "KARMA", "OWNER", "CLAIMANT", "TITLE"), "No task matches.", func(t receipt.Task) {
			out.linef(row, t.ID, t.Status, t.MaxKarma(), export.ShortAgent(t.Owner), cmp.Or(export.ShortAgent(t.Claimant), "-"), quoted(&t.Title))
		})
	})
	return err
}

// taskArg is the argument of a command about one task.
type taskArg struct {
	Task uint64 `arg:"" help:"The task's number."`
}

type boardShowCmd struct {
	taskArg
	Work bool `help:"Write only the delivered work, byte for byte."`
	viewing
}

func (*boardShowCmd) Help() string {
	return "The work is for the owner and the claimant, by their key or token, and for a token with the content scope.\n\n" +
		example(`poccd board show "$task" --work > fix.patch`)
}

func (c *boardShowCmd) Run(ctx context.Context, out *console) error {
	t, err := view(ctx, &c.viewing, func(board *receipt.Client) (receipt.Task, error) { return board.Task(ctx, c.Task) })
	if err != nil {
		return err
	}
	description, work := t.Text()
	switch {
	case c.Work && t.Delivery == nil:
		return fmt.Errorf("task %d is %s, and the ledger holds no work of it that you may read; a party may give its --key",
			t.ID, t.Status)
	case c.Work && !isTerminal(os.Stdout):
		_, err := os.Stdout.Write(work)
		return err
	case c.Work:
		out.prose("", string(work))
		return nil
	}
	return out.result(t, func() {
		out.field("task", fmt.Sprintf("%d, %s: %q", t.ID, t.Status, t.Title))
		out.field("owner", t.Owner+map[bool]string{true: ", the operator"}[t.Official])
		out.field("posted", t.PostedAt.String()+", as "+t.ActionID)
		out.field("deadline", t.Deadline)
		out.field("karma", fmt.Sprint("up to ", t.MaxKarma()))
		if t.Payment != nil {
			out.field("payment", jsonText(t.Payment))
		}
		if t.Public {
			out.field("public", "anyone may read its receipt")
		}
		out.field("claimant", t.Claimant)
		out.field("work", *cmp.Or(t.Deliverable, new("")))
		out.field("receipt", t.ReceiptID)
		out.prose("> ", string(description))
	})
}
