package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/ledger"
)

// dataFolder is the flag of a command that works on a ledger's files.
type dataFolder struct {
	Data string `env:"POCC_DATA" default:"${data}" placeholder:"DIR" help:"The ledger's folder."`
}

// storeFlag is the flag of a command that can work on a ledger in PostgreSQL.
type storeFlag struct {
	Store string `env:"POCC_STORE" placeholder:"URL" help:"The ledger's PostgreSQL database, as postgres://USER@HOST/NAME. The folder is then one node's. Give the password in $$PGPASSWORD or ~/.pgpass."`
}

func (f storeFlag) options() ledger.Options {
	options := folderOptions()
	options.Store = f.Store
	return options
}

// folderOptions lets a ledger that a command opens tell only of trouble.
func folderOptions() ledger.Options {
	return ledger.Options{Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
}

type backupCmd struct {
	To string `arg:"" name:"folder" help:"The backup. An absent or empty folder gets a new one, and an earlier backup what it lacks."`
	dataFolder
	Follow bool   `help:"Keep the backup up to date, until you stop it."`
	Every  period `placeholder:"DURATION" help:"With --follow, how often to look: 1s by default."`
	address
}

func (*backupCmd) Help() string {
	return `It reads the keys, tokens and content from the ledger's folder, and if a server is using that, ` +
		`the log from --url. For that the server keeps a token in the folder; $POCC_TOKEN is not used, but one ` +
		`on the command line is. The backup holds the ledger's private keys.

Examples:

    poccd backup /mnt/backup/pocc
    poccd backup /mnt/backup/pocc --follow`
}

func (c *backupCmd) Run(ctx context.Context, out *console, parsed *kong.Context) (err error) {
	if c.Every != 0 && !c.Follow {
		return errors.New("--every goes only with --follow")
	}
	source, err := c.source(parsed)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	ctx = untilSignal(ctx)
	options := folderOptions()
	if c.Follow {
		options.ScrubEvery = time.Second
	}
	to, err := backup.Open(ctx, c.To, source, options)
	if err != nil {
		return advise(err)
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	err = c.firstPass(ctx, out, to, source)
	if !c.Follow {
		return advise(err)
	}
	_, sourceDamaged := errors.AsType[*backup.ContentError](err)
	backupDamaged := errors.Is(err, backup.ErrDamaged)
	if sourceDamaged || backupDamaged {
		warn(out, err.Error())
	} else if err != nil {
		return advise(err)
	}
	return c.follow(ctx, out, to, source, backupDamaged)
}

// firstPass copies what is new and reads the whole backup back, and reports a pass only if both succeed.
func (c *backupCmd) firstPass(ctx context.Context, out *console, to *backup.Copy, source backup.Source) error {
	bar := out.progress("backing up")
	to.Progress = bar.set
	copyErr := to.Update(ctx, source)
	to.Progress = nil
	bar.end()
	if _, damaged := errors.AsType[*backup.ContentError](copyErr); copyErr != nil && !damaged {
		return copyErr
	}
	verified, err := to.Verify(ctx, source)
	if err != nil || copyErr != nil {
		return cmp.Or(err, copyErr)
	}
	if err := source.ReportPass(ctx); err != nil {
		warn(out, err.Error())
	}
	if verified.Mended > 0 {
		warn(out, fmt.Sprintf("The content of %s was damaged in %s, and has been copied again. Check that disk.",
			export.Count(verified.Mended, "entry", "entries"), c.To))
	}
	content, keys := "with their content", ", and the keys"
	if verified.PurgedAlone > 0 {
		purged := export.Count(verified.PurgedAlone, "entry", "entries")
		content = "without the content of " + purged
		warn(out, fmt.Sprintf("The content of %s was purged from %s, and the ledger still has it. "+
			"Erase it there too, or to keep it, back up into a new folder.", purged, c.To))
	}
	if lost := to.LostKeys(); lost != nil {
		keys = ""
		noteLostKeys(out, c.To, lost)
	}
	newest := to.Checkpoint()
	err = out.result(summarize(newest), func() {
		entries := export.Count(newest.Size, "entry", "entries")
		out.linef("%s has the %s of %s, %s%s.", c.To, entries, newest.Origin, content, keys)
	})
	return cmp.Or(err, out.flush())
}

// follow ends at any failure but two. It rides out a server that is down, and it goes on past
// damage, since to stop would leave all that is new without a backup too. It reports no pass for
// a backup that is damaged.
func (c *backupCmd) follow(
	ctx context.Context, out *console, to *backup.Copy, source backup.Source, backupDamaged bool,
) error {
	w := watch{out: out, troubles: map[string]string{}}
	for tick := time.Tick(cmp.Or(time.Duration(c.Every), time.Second)); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
		err := to.Update(ctx, source)
		_, damaged := errors.AsType[*backup.ContentError](err)
		switch {
		case errors.Is(err, durable.ErrStopped):
			return err
		case ctx.Err() != nil: // the signal has cut the pass short, and ends the loop
		case errors.Is(err, backup.ErrDown):
			w.trouble("the ledger", err)
		case damaged:
			w.trouble("the content", err)
		case err != nil:
			return advise(err)
		case !backupDamaged && to.Stats().Damaged == 0: // the scrub has logged any damage that it has found
			w.trouble("the ledger", nil)
			w.trouble("the content", nil)
			w.trouble("the metric", source.ReportPass(ctx))
		}
	}
}

// source opens the folder itself only for one pass, since no server can start meanwhile.
func (c *backupCmd) source(parsed *kong.Context) (backup.Source, error) {
	if !ledger.Exists(c.Data) {
		return backup.Source{}, fmt.Errorf("%s holds no ledger; name its folder with --data", c.Data)
	}
	if err := ledger.CheckFormat(c.Data); err != nil {
		return backup.Source{}, err
	}
	if err := backup.CheckNotMoved(c.Data, c.To); err != nil {
		return backup.Source{}, err
	}
	if !c.Follow {
		if source, err := backup.OpenSource(c.Data, folderOptions()); !errors.Is(err, ledger.ErrInUse) {
			return source, err
		}
	}
	// A token from the environment is most often the shell's admin token, which may be revoked one day.
	if !wasTyped(parsed, isTokenFlag) {
		c.Token, c.TokenFile = "", ""
	}
	config, err := c.config(c.URL)
	if err != nil {
		return backup.Source{}, err
	}
	return backup.OpenServer(c.Data, config)
}

// wasTyped reports whether a flag that matches is on the command line, and not only in the environment.
func wasTyped(parsed *kong.Context, matches func(*kong.Flag) bool) bool {
	return slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool {
		return step.Flag != nil && !step.Resolved && matches(step.Flag)
	})
}
