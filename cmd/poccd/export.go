package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/durable"
)

type exportCmd struct {
	To        string `arg:"" name:"output" help:"A folder for tiles, a .jsonl or .csv file, or - for standard output."`
	Format    string `enum:"auto,tiles,jsonl,csv" default:"auto" help:"tiles, jsonl or csv. By default the output's name says which."`
	NoContent bool   `help:"Leave out the content that the token could read. Tiles never hold any."`
	Follow    bool   `help:"Keep a folder of tiles up to date, until you stop it."`
	Every     period `placeholder:"DURATION" help:"With --follow, how often to update: 5s by default."`
	filterFlags
	reading
}

func (*exportCmd) Help() string {
	return `A folder of tiles is the whole log, which "poccd audit" reads offline and any web server can serve. JSON Lines and CSV hold the matching actions with their state and content. A file appears only once it is whole.

With --follow the folder is a mirror, which spares the ledger its auditors. It gets only what matches a signed checkpoint, tiles first, and is a whole log at every moment. The export outlasts a ledger that is out of reach, and exits with 1 if the log has gone back or forked. It mends tiles that the folder has lost. Only you can enter a folder that the export makes. A mirror asks for no token: it shows every action to whoever can reach it.

Examples:

    poccd export public/log && poccd audit public/log
    poccd export /srv/pocc-mirror --follow --policy trust.policy
    poccd export release-7.csv --run release-7`
}

func (c *exportCmd) Run(ctx context.Context, out *console) error {
	format := c.Format
	if format == "auto" {
		format = map[string]string{"": "tiles", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}[strings.ToLower(filepath.Ext(c.To))]
	}
	switch {
	case format == "" || format == "tiles" && c.To == "-":
		return fmt.Errorf("say what to write to %s with --format: tiles (to a folder), jsonl or csv", c.To)
	case c.Every != 0 && !c.Follow:
		return errors.New("--every goes only with --follow")
	case format == "tiles":
		return c.tiles(ctx, out)
	case c.Follow:
		return errors.New("--follow keeps a folder of tiles; for actions as they are logged, use `poccd tail`")
	}
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if c.NoContent {
		ledger = ledger.WithoutContent()
	}
	bar, write := out.progress("exporting"), export.JSONLines
	if format == "csv" {
		write = export.CSV
	}
	if c.To == "-" {
		bar = out.progressBeside("exporting")
	}
	var n uint64
	records := func(yield func(*client.Record, error) bool) {
		defer bar.end()
		tracked(bar, ledger.List(ctx, c.filter()))(func(r *client.Record, err error) bool {
			if n++; n == 1 && err == nil && r.Content == "" && !c.NoContent {
				warn(out, "The token lacks the content scope, so the export holds no content.")
			}
			return yield(r, err)
		})
	}
	switch {
	case c.To != "-":
		// An interrupt must not leave a draft behind: no erasure would reach its content.
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		err = durable.Replace(c.To, 0o600, func(w io.Writer) error { return write(w, records) })
	case isTerminal(os.Stdout):
		return errors.New("an export is not made safe for a terminal; name a file, or pipe it")
	default:
		return write(os.Stdout, records)
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", c.To, err)
	}
	return out.result(map[string]uint64{"actions": n}, func() { out.linef("Wrote %s to %s.", export.Count(n, "action", "actions"), c.To) })
}
