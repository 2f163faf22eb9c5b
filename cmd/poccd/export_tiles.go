package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

func (c *exportCmd) tiles(ctx context.Context, out *console) error {
	if c.filter() != (api.Filter{}) || c.AsOf != "" {
		return errors.New("tiles hold the whole log as it is now; for a part or an earlier state, export a .jsonl or .csv file")
	}
	if ledger.Exists(c.To) {
		return fmt.Errorf("%s is a ledger's data folder, and to serve it would give its keys away; name a new folder", c.To)
	}
	// The client checks who signed it, and shows it to a ledger that has gone back.
	earlier, err := audit.Folder(c.To).Claim()
	if err != nil {
		return err
	}
	c.since, ctx = earlier.Note, untilSignal(ctx)
	ledger, err := c.dial(ctx)
	switch {
	case err != nil:
	case c.Follow:
		err = c.follow(ctx, out, ledger)
	default:
		err = c.copyOnce(ctx, out, ledger)
	}
	switch {
	case c.Follow && ctx.Err() != nil:
		return nil //nolint:nilerr // a signal is how it is meant to end
	case errors.Is(err, client.ErrEvidence) && !errors.Is(err, merkle.ErrNoQuorum) && c.since != "":
		return fmt.Errorf("%s holds an earlier export, and is left as it is: %w. Check --url; if it is right, keep the folder as evidence", c.To, err)
	}
	return err
}

func (c *exportCmd) copyOnce(ctx context.Context, out *console, ledger *client.Client) error {
	checkpoint, err := ledger.Refresh(ctx)
	if err != nil {
		return err
	}
	bar := out.progress("exporting")
	err = audit.Copy(ctx, audit.Folder(c.To), ledger, checkpoint, bar.set)
	if bar.end(); err != nil {
		return c.unfinished(err)
	}
	return out.result(summarize(checkpoint), func() {
		out.linef("Wrote the %s of %s to %s, %s.", export.Count(checkpoint.Size, "entry", "entries"), checkpoint.Origin, c.To, checkpoint.Vouching())
	})
}

func (c *exportCmd) unfinished(err error) error {
	return fmt.Errorf("%s has no new checkpoint: %w", c.To, err)
}

func (c *exportCmd) follow(ctx context.Context, out *console, ledger *client.Client) error {
	mirror, err := audit.OpenMirror(audit.Folder(c.To))
	if err != nil {
		return err
	}
	defer mirror.Close()
	w := watch{out: out, troubles: map[string]string{}}
	for tick := time.Tick(cmp.Or(time.Duration(c.Every), 5*time.Second)); ; {
		checkpoint, err := c.update(ctx, out, mirror, ledger)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			c.since = checkpoint.Note
			err = w.showMirror(c.To, checkpoint)
		case mayPass(err) || errors.Is(err, merkle.ErrNoQuorum):
			w.trouble("the ledger", err)
			err = nil
		}
		if err != nil {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *exportCmd) update(ctx context.Context, out *console, mirror *audit.Mirror, ledger *client.Client) (merkle.Checkpoint, error) {
	checkpoint, err := ledger.Refresh(ctx)
	switch {
	case errors.Is(err, client.ErrEvidence):
		return checkpoint, err
	case err != nil:
		return checkpoint, fmt.Errorf("%w: %w", audit.ErrUnreachable, err)
	}
	bar := out.progress("exporting")
	defer bar.end()
	mirror.Progress = bar.set
	if err := mirror.Update(ctx, ledger, checkpoint); err != nil {
		return checkpoint, c.unfinished(err)
	}
	mended, err := mirror.Mend(ctx, ledger)
	for _, path := range mended {
		if out.json {
			out.asideJSON(map[string]string{"mended": path})
		}
		out.notef("%s was lost or damaged, and has been written again.", filepath.Join(c.To, path))
	}
	if err != nil {
		return checkpoint, fmt.Errorf("checking the tiles in %s: %w", c.To, err)
	}
	return checkpoint, nil
}

func (w *watch) showMirror(folder string, c merkle.Checkpoint) error {
	if w.trouble("the ledger", nil); c.Size == w.size {
		return nil
	}
	w.size = c.Size
	err := w.out.result(summarize(c), func() {
		w.out.linef("%s %s has the %s of %s, %s", time.Now().UTC().Format(time.RFC3339), folder, export.Count(c.Size, "entry", "entries"), c.Origin, c.Vouching())
	})
	return cmp.Or(err, w.out.flush())
}
