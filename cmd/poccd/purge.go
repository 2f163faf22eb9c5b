package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger"
)

type purgeCmd struct {
	selectionFlags
	All      bool `xor:"what" required:"" help:"All content."`
	KeysLost bool `help:"With --store: no copy is left of the key that this folder lacks. Stop every node first."`
	dataFolder
	storeFlag
}

func (*purgeCmd) Help() string {
	return `It is for a ledger that cannot log an erasure, and refuses any other; use "erase" for those. It cannot ` +
		`be undone, and the log does not show it. Stop the server first. For a ledger in PostgreSQL, give it a ` +
		`spare folder as for "resume"; the nodes can go on running.

Examples:

    poccd purge --data /var/lib/pocc --before 6mo --dry-run
    poccd purge --data /var/lib/pocc --all
    poccd purge --data spare --store postgres://pocc@localhost/pocc --run support-4417`
}

func (c *purgeCmd) Run(ctx context.Context, out *console) (err error) {
	if !c.All && c.selection() == (api.Selection{}) { // --all=false counts as given
		return errors.New("say what to purge, with --action, --run, --agent, --before or --all")
	}
	options := c.options()
	options.KeysLost = c.KeysLost
	l, err := ledger.OpenExisting(c.Data, options)
	if errors.Is(err, ledger.ErrInUse) {
		return fmt.Errorf("%s is %w; stop that first, or if the ledger takes actions use `poccd erase`",
			c.Data, ledger.ErrInUse)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := l.CheckPurgeable(ctx); err != nil {
		return err
	}
	if goOn, err := c.preview(ctx, out, "purge", l.Info().Origin, l); !goOn {
		return err
	}
	purged, err := l.Purge(ctx, c.selection())
	if err != nil {
		return err
	}
	copies := "A backup drops the content at its next pass; purge or delete every other copy."
	if c.Store != "" {
		copies = "The database's write-ahead log, archives and backups still hold the content."
	}
	warn(out, "The purge is not logged, so no auditor can see it. "+copies)
	return showStored(out, "Purged", purged)
}
