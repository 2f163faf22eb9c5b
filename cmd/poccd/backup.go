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
	bar := out.progress("backing up")
	to.Progress = bar.set
	err = to.Update(ctx, source)
	if bar.end(); err != nil {
		return advise(err)
	}
	if err := source.ReportPass(ctx); err != nil {
		warn(out, err.Error())
	}
	newest, keys := to.Checkpoint(), ", and the keys"
	if lost := to.LostKeys(); lost != nil {
		keys = ""
		noteLostKeys(out, c.To, lost)
	}
	err = out.result(summarize(newest), func() {
		out.linef("%s has the %s of %s, with their content%s.", c.To, export.Count(newest.Size, "entry", "entries"), newest.Origin, keys)
	})
	if err = cmp.Or(err, out.flush()); err != nil || !c.Follow {
		return err
	}
	to.Progress = nil
	return c.follow(ctx, out, to, source)
}

// follow ends at any failure but two. It rides out a server that is down, and it goes on past
// damage, since to stop would leave all that is new without a backup too.
func (c *backupCmd) follow(ctx context.Context, out *console, to *backup.Copy, source backup.Source) error {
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
		case to.Stats().Damaged == 0: // the scrub has logged any damage, and such a backup is not fresh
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
	if ledger.IsNode(c.Data) {
		return backup.Source{}, fmt.Errorf("%s is a node's folder; back up its keys, and the database with PostgreSQL's own tools", c.Data)
	}
	if !c.Follow {
		if source, err := backup.OpenSource(c.Data, folderOptions()); !errors.Is(err, ledger.ErrInUse) {
			return source, err
		}
	}
	// A token from the environment is most often the shell's admin token, which may be revoked one day.
	typed := slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool {
		return step.Flag != nil && !step.Resolved && (step.Flag.Name == "token" || step.Flag.Name == "token-file")
	})
	if !typed {
		c.Token, c.TokenFile = "", ""
	}
	config, err := c.config(c.URL)
	if err != nil {
		return backup.Source{}, err
	}
	return backup.OpenServer(c.Data, config)
}
