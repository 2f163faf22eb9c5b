package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type appendCmd struct {
	File string `arg:"" default:"-" help:"Signed actions as JSON objects, or one array of them. Standard input by default."`
	remote
}

func (*appendCmd) Help() string {
	return `The input may be of any length. It goes in batches of up to 1,000 actions or 16 MiB, each logged whole or not at all; within a batch, actions may refer to each other in any order. Every proof is verified. Appending the same signed actions again is safe, and logs none twice; signing their drafts again makes new actions.

Examples:

    poccd sign drafts.jsonl --key agent.pem > spool.jsonl && poccd append spool.jsonl
    my-agent | poccd append --json`
}

// An appender sends a file's chunks, and counts what became of their actions.
type appender struct {
	ledger        *client.Client
	out           *console
	fresh, logged int
}

func (c *appendCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if c.File == "-" && isTerminal(os.Stdin) {
		out.notef("Reading signed actions from the terminal; end with Ctrl-D.")
	}
	a := &appender{ledger: ledger, out: out}
	err = readActions(c.File, out.progress("appending"), schema.ParseSubmission, func(actions *chunk) error { return a.send(ctx, actions) })
	switch {
	case err == nil && !out.json:
		out.linef("Appended %s; %d already in the log. Checked each proof against %s.", export.Count(a.fresh, "action", "actions"), a.logged, c.trusting())
	case err != nil && a.fresh+a.logged > 0:
		warn(out, fmt.Sprintf("The first %d actions are in the log. Appending the same signed bytes again is safe; "+
			"signing their drafts again would log them twice.", a.fresh+a.logged))
	}
	return err
}

// send appends a chunk, in more than one batch only if it is too long for one.
func (a *appender) send(ctx context.Context, c *chunk) error {
	for start, end := 0, 0; start < len(c.actions); start = end {
		for size := 0; end < len(c.actions); end++ {
			if size += len(c.actions[end].Submission()) + len("\n"); size > schema.MaxRequestSize {
				break
			}
		}
		records, err := a.ledger.AppendBatch(ctx, c.actions[start:end])
		if refusal, ok := errors.AsType[*problem.Error](err); ok && len(refusal.Errors) > 0 {
			return a.refused(c, start, end, refusal.Errors)
		}
		if errors.Is(err, client.ErrUnconfirmed) {
			return fmt.Errorf("%w; append the same signed bytes again, which logs nothing twice", err)
		}
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Duplicate {
				a.logged++
			} else {
				a.fresh++
			}
			if err := a.out.result(resultOf(record), func() {}); err != nil {
				return err
			}
		}
	}
	return a.out.flush()
}

// refused notes a batch's further faults by line, and returns its first.
func (a *appender) refused(c *chunk, start, end int, members []problem.Member) error {
	const mostShown = 10
	faults := make([]error, len(members))
	for i := range members {
		faults[i] = c.at(min(start+max(members[i].Position, 0), end-1), &members[i].Error)
	}
	for _, fault := range faults[1:min(len(faults), mostShown)] {
		a.out.notef("Also refused: %v", fault)
	}
	if len(faults) > mostShown {
		a.out.notef("Also refused: %d more.", len(faults)-mostShown)
	}
	a.out.notef("Nothing from line %d on was appended.", c.pieces[start].line)
	return faults[0]
}
