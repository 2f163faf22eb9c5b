package main

import (
	"context"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
)

type eraseCmd struct {
	selectionFlags
	reason
	remote
}

// reason is the flag of a command that makes a statement for the operator.
type reason struct {
	Reason *string `placeholder:"TEXT" help:"Why. It is stored as the statement's content."`
}

func (r reason) options() []client.Option {
	if r.Reason == nil {
		return nil
	}
	return []client.Option{client.Because(client.Text(*r.Reason))}
}

func (*eraseCmd) Help() string {
	return `It takes an admin token, and cannot be undone. The erasure is logged, and then the content and its salt ` +
		`are overwritten. The actions stay, and so do their proofs. To erase by age as time goes on, use ` +
		`"serve --retain"; for a ledger that is retired or on hold, "purge".

Examples:

    poccd erase --run support-4417 --reason "The customer asked"
    poccd erase --before 6mo --dry-run`
}

func (c *eraseCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if goOn, err := c.preview(ctx, out, "erase", ledger.Origin(), ledger); !goOn {
		return err
	}
	record, err := ledger.Authority().Record(ctx, c.erasure(), c.options()...)
	if err != nil {
		return err
	}
	warnOfRemains(ctx, out, ledger, record.Action.ID)
	return c.recorded(out, record)
}

// warnOfRemains says what the ledger's store keeps after an erasure. The answer is the same for every
// selection, so it asks about the erasure's own entry, which is quick to count.
func warnOfRemains(ctx context.Context, out *console, ledger contentCounter, erasureID string) {
	stored, err := ledger.StoredContent(ctx, api.Selection{Action: erasureID})
	switch {
	case err != nil:
		warn(out, "The content is erased, but whether a database still holds its bytes is not known: "+err.Error())
	case stored.BytesRemain:
		warn(out, "The content is no longer served, but PostgreSQL keeps its bytes: in the table's file until they are "+
			"overwritten, and in the write-ahead log, archives and backups. `VACUUM FULL pocc_content` clears the "+
			"table's file, and stops the ledger meanwhile.")
	}
}

func (c *eraseCmd) erasure() client.Draft {
	switch {
	case c.Action != "":
		return client.Erase(client.ID(c.Action))
	case c.RunID != "":
		return client.EraseRun(c.RunID)
	case c.Agent != "":
		return client.EraseAgent(string(c.Agent))
	}
	return client.EraseBefore(*c.Before.at)
}
