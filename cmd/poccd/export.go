package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

type exportCmd struct {
	To        string `arg:"" name:"output" help:"A folder for tiles, a .jsonl or .csv file, or - for standard output."`
	Format    string `enum:"auto,tiles,jsonl,csv" default:"auto" help:"tiles, jsonl or csv. By default the output's name says which."`
	NoContent bool   `help:"Leave out the content that the token could read. Tiles never hold any."`
	filterFlags
	reading
}

func (*exportCmd) Help() string {
	return `A folder of tiles is the whole log, which "poccd audit" reads offline and any web server can serve. JSON Lines and CSV hold the matching actions with their state and content. A file appears only once it is whole.

Examples:

    poccd export public/log && poccd audit public/log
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
	case format == "tiles":
		return c.tiles(ctx, out)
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
				out.notef("The token lacks the content scope, so the export holds no content.")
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

func (c *exportCmd) tiles(ctx context.Context, out *console) error {
	if c.filter() != (api.Filter{}) || c.AsOf != "" {
		return errors.New("tiles hold the whole log as it is now; for a part or an earlier state, export a .jsonl or .csv file")
	}
	if _, err := os.Stat(filepath.Join(c.To, ledger.AuthorityKeyFile)); err == nil {
		return fmt.Errorf("%s is a ledger's data folder, and to serve it would give its keys away; name a new folder", c.To)
	}
	// Tiles of two histories in one folder would spoil both.
	var err error
	if c.since, err = earlierExport(c.To); err != nil {
		return err
	}
	ledger, err := c.dial(ctx)
	if errors.Is(err, client.ErrEvidence) && c.since != "" {
		return fmt.Errorf("%s holds an earlier export, and is left as it is: %w", c.To, err)
	}
	if err != nil {
		return err
	}
	checkpoint, err := ledger.Refresh(ctx)
	if err != nil {
		return err
	}
	bar := out.progress("exporting")
	err = audit.Copy(ctx, audit.Folder(c.To), ledger, checkpoint, bar.set)
	if bar.end(); err != nil {
		return fmt.Errorf("the export is not whole, and has no new checkpoint: %w", err)
	}
	return out.result(summarize(checkpoint), func() {
		out.linef("Wrote the %s of %s to %s, %s.", export.Count(checkpoint.Size, "entry", "entries"), checkpoint.Origin, c.To, checkpoint.Vouching())
	})
}

// earlierExport returns the checkpoint of the export in a folder, if it has one.
func earlierExport(dir string) (string, error) {
	note, err := textfile.Load(filepath.Join(dir, merkle.CheckpointPath), maxProofFile, merkle.SavedCheckpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return note, err
}
