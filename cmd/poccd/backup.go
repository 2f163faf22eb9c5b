package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/auth"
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
	return `It reads the keys, tokens and content from the ledger's folder, and if a server is using that, the log from --url. The token is the folder's admin.token, unless you give one that can read. The backup holds the ledger's private keys.

Examples:

    poccd backup /mnt/backup/pocc
    poccd backup /mnt/backup/pocc --follow`
}

func (c *backupCmd) Run(ctx context.Context, out *console) (err error) {
	if c.Every != 0 && !c.Follow {
		return errors.New("--every goes only with --follow")
	}
	source, err := c.source()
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

// follow rides out a ledger that is down, but not one that has lost or changed its history.
func (c *backupCmd) follow(ctx context.Context, out *console, to *backup.Copy, source backup.Source) error {
	w := watch{out: out, troubles: map[string]string{}}
	for tick := time.Tick(cmp.Or(time.Duration(c.Every), time.Second)); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
		err := to.Update(ctx, source)
		if _, fault := errors.AsType[*audit.Fault](err); fault || errors.Is(err, durable.ErrStopped) {
			return err
		}
		if ctx.Err() == nil {
			w.trouble("the backup", err)
		}
	}
}

// source opens the folder itself only for one pass, since no server can start meanwhile.
func (c *backupCmd) source() (backup.Source, error) {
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
	if c.Token == "" && c.TokenFile == "" {
		c.TokenFile = filepath.Join(c.Data, auth.AdminFile)
	}
	conn, err := c.connect(c.URL)
	return backup.Source{Log: conn, Dir: c.Data}, err
}
