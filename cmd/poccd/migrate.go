package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/ledger"
)

type migrateCmd struct {
	dataFolder
	storeFlag
}

func (*migrateCmd) Help() string {
	return `Stop the server first. The origin, the keys, the root, the content and the tokens stay as they are. If it is cut short, run it again; until it ends, the folder can still be served. Afterwards the folder is the first node's, and never signs without the database.

` + example("poccd migrate --data /var/lib/pocc --store postgres://pocc@localhost/pocc")
}

func (c *migrateCmd) Run(ctx context.Context, out *console) error {
	if c.Store == "" {
		return errors.New("name the database with --store")
	}
	bar := out.progress("moving")
	head, err := ledger.Migrate(untilSignal(ctx), c.Data, c.options(), bar.set)
	if bar.end(); errors.Is(err, context.Canceled) {
		return fmt.Errorf("stopped; %s is still the ledger, and the next run goes on from here", c.Data)
	} else if err != nil {
		return err
	}
	err = out.result(head, func() {
		out.linef("Moved the %s to the database. The root is %s.", export.Count(head.Size, "entry", "entries"), head.Root)
		out.notef("Serve %s with the same --store. Its log.db is no longer used, and can be deleted.", c.Data)
	})
	warn(out, "Nothing backs up the database yet. Set that up with PostgreSQL's own tools, and keep a copy of the keys.")
	warn(out, "No later erasure reaches a backup of the folder. Stop its follower, and delete it, "+
		"or run `poccd purge --all --data BACKUP`. Never resume it.")
	return err
}
