package main

import (
	"context"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
)

type getCmd struct {
	ID string `arg:"" help:"The action's id."`
	reading
}

func (*getCmd) Help() string {
	return "The action's proof, signature and content are verified. Its state is the ledger's word.\n\n" + example(`poccd get "$task" --json`)
}

func (c *getCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	record, err := ledger.Get(ctx, c.ID)
	if err != nil {
		return err
	}
	return out.result(record, func() {
		describeState(out, record)
		if content := record.Action.Attached; content != nil {
			out.field("salt", hex.EncodeToString(content.Salt))
		}
		out.field("proof", "checked against "+c.trusting())
		textFlags{Full: true}.text(out, "", record)
		action := jsontext.Value(record.Action.Bytes()).Clone()
		_ = action.Indent(jsontext.WithIndent("  ")) // it has been parsed
		out.text("\n" + string(action))
		if record.State.Taint == dag.NotChecked {
			out.notef(`"poccd state" searches further for taint, and "poccd report" to the end.`)
		}
	})
}

// describeState writes a record, and what the ledger says has become of it.
func describeState(out *console, r *client.Record) {
	describe(out, r)
	s := r.State
	out.field("run", r.Action.RunID)
	out.field("state", export.Standing(s))
	for _, warning := range export.Warnings(s) {
		out.field("warning", warning)
	}
	out.field("superseded by", s.SupersededBy)
	out.field("latest", s.Head)
	out.field("answered by", s.AnsweredBy)
	out.field("performer", s.Performer)
	out.field("orderer", s.Orderer)
	out.field("deadline", r.Action.Deadline)
	if s.ClosedBy != "" {
		out.field("closed by", s.ClosedBy+", which "+s.ClosedByAgent+" signed")
	}
	out.field("reviewed by", s.ReviewedBy)
	if *r.Action.Content() != "" {
		out.field("content", string(r.Content))
	}
	out.field("erased by", r.ErasedBy)
	if !r.PurgedAt.IsZero() {
		out.field("purged", r.PurgedAt.String()+", by the operator; the log does not show it")
	}
}
