package main

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

type getCmd struct {
	ID string `arg:"" help:"The action's id."`
	remote
}

func (*getCmd) Help() string {
	return "The action's proof and signature are verified. Its state is the ledger's word.\n\n" + example(`poccd get "$task" --json`)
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
	return out.result(itemOf(record), func() {
		describe(out, record)
		s := record.State
		out.field("state", standing(s))
		out.field("superseded by", s.SupersededBy)
		out.field("latest", s.Head)
		out.field("answered by", s.AnsweredBy)
		out.field("performer", s.Performer)
		out.field("orderer", s.Orderer)
		out.field("closed by", s.ClosedBy)
		out.field("reviewed by", s.ReviewedBy)
		out.field("proof", "checked against "+c.trusting())
		action := jsontext.Value(record.Action.Bytes()).Clone()
		_ = action.Indent(jsontext.WithIndent("  ")) // it has been parsed
		out.text("\n" + string(action))
	})
}
