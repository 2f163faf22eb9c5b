package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// openSource opens another copy of a ledger. Without a name there is none.
func openSource(dir string) (*backup.Source, func(), error) {
	if dir == "" {
		return nil, func() {}, nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, nil, fmt.Errorf("%s is no folder; name a backup, or an export of tiles", dir)
	}
	source, err := backup.OpenSource(dir, folderOptions())
	return &source, func() { _ = source.Close() }, err // it has only been read
}

// readCheckpoints returns the checkpoint in each saved checkpoint or proof, unverified.
func readCheckpoints(paths []string) (notes []string, _ error) {
	for _, path := range paths {
		note, err := textfile.Load(path, maxProofFile, merkle.SavedCheckpoint)
		if err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, nil
}

// noteLostKeys says which key files a copy of a ledger lacks, if any.
func noteLostKeys(out *console, dir string, names []string) {
	if names != nil {
		warn(out, fmt.Sprintf("%s lacks %s. Until that is put back, it can be read and proved, but takes no action.",
			dir, strings.Join(names, " and ")))
	}
}

type restoreCmd struct {
	From string `arg:"" name:"folder" help:"A backup, or a copy of a data folder."`
	dataFolder
	WithoutDamagedContent bool `help:"Leave out content that is damaged in the backup, instead of failing."`
}

func (*restoreCmd) Help() string {
	return "It fills a new or empty folder, and audits it. That folder is on hold: it serves reads, and takes no action until \"poccd resume\".\n\n" +
		example("poccd restore /mnt/backup/pocc --data /var/lib/pocc")
}

func (c *restoreCmd) Run(ctx context.Context, out *console) error {
	source, release, err := openSource(c.From)
	if err != nil || source == nil {
		return cmp.Or(err, errors.New("name the backup's folder"))
	}
	defer release()
	bar := out.progress("restoring")
	done, err := backup.Restorer{Dir: c.Data, Options: folderOptions(), SkipDamaged: c.WithoutDamagedContent, Progress: bar.set}.Run(untilSignal(ctx), *source)
	bar.end()
	if _, damaged := errors.AsType[*backup.ContentError](err); damaged {
		return &audit.Fault{Err: fmt.Errorf("%w. Run `poccd check --repair` on the backup, or restore with --without-damaged-content", err)}
	}
	if err != nil {
		return err
	}
	noteLostKeys(out, c.Data, done.LostKeys)
	if done.Skipped != nil {
		warn(out, fmt.Sprintf("Left out the damaged content of the entries %v.", done.Skipped))
	}
	if done.Whole < done.Checkpoint.Size {
		warn(out, fmt.Sprintf("The backup's last pass was cut short, so content may be missing from entry %d on.",
			done.Whole))
	}
	return out.result(summarize(done.Checkpoint), func() {
		out.linef("Restored the %s of %s to %s. Every hash, signature and rule holds.", export.Count(done.Checkpoint.Size, "entry", "entries"), done.Checkpoint.Origin, c.Data)
		out.notef("It is on hold, since the ledger may have signed for more. Make sure that the old server has stopped,")
		out.notef("revoke again any token that was revoked after the backup, and resume it:")
		for _, command := range []string{"token list", "token revoke ID", "resume"} {
			out.notef("  poccd %s --data %s", command, shellWord(c.Data))
		}
	})
}

type resumeCmd struct {
	dataFolder
	storeFlag
	Checkpoint []string `sep:"none" placeholder:"FILE" help:"A checkpoint or proof that a client, monitor or auditor has saved: the newest that anyone has. Can be repeated."`
	From       string   `placeholder:"DIR" help:"First take what the folder lacks from this backup or export. A backup also gives its revocations."`
	NoEvidence bool     `help:"Go on though no witness or checkpoint shows how far the log had got, or though witnesses refuse without proof. If it had got further, that forks it."`
	Disown     bool     `help:"Ignore from now on the checkpoint that has put it on hold, as one of a stray copy. Its witnesses must still agree with the folder."`
}

func (*resumeCmd) Help() string {
	return `It ends the hold or pause of a folder that is not being served, if that has all which its witnesses have seen, and the checkpoints that you give. If the folder is behind, it exits with 1 and leaves it on hold.

For a ledger in PostgreSQL, give it a new spare folder with a copy of log.key, authority.key and trust.policy. The nodes can go on running.

Examples:

    poccd resume
    poccd resume --checkpoint last.checkpoint --from auditor-export
    poccd resume --data spare --store postgres://pocc@localhost/pocc`
}

func (c *resumeCmd) Run(ctx context.Context, out *console) error {
	notes, err := readCheckpoints(c.Checkpoint)
	if err != nil {
		return err
	}
	evidence := backup.Evidence{Checkpoints: notes, None: c.NoEvidence, Disown: c.Disown}
	source, release, err := openSource(c.From)
	if err != nil {
		return err
	}
	defer release()
	evidence.From = source
	successor := "leave it on hold, where it serves reads for good, and start a successor in a new folder"
	if c.Store != "" {
		successor = "leave it on hold, where a node with a new folder serves reads for good, and start a successor in a new database"
	}
	resumed, err := backup.Resume(ctx, c.Data, evidence, c.options())
	switch {
	case errors.Is(err, backup.ErrNoEvidence):
		return fmt.Errorf("%w. Bring the witnesses back, or without any give the newest --checkpoint that anyone has; or if you are sure that nothing is missing, --no-evidence", err)
	case errors.Is(err, backup.ErrRefused):
		return fmt.Errorf("%w. To catch up, give --from a later backup or anyone's export. If there is none, %s. "+
			"A refusal is not signed, so if you are sure that the witness is wrong, --no-evidence overrules it", err, successor)
	case errors.Is(err, backup.ErrBehind):
		return fmt.Errorf("%w. To catch up, give --from a later backup or anyone's export. If there is none, %s", err, successor)
	case errors.Is(err, audit.ErrForked):
		return fmt.Errorf("%w. If this is the history that the witnesses follow, give --disown; if not, restore that one, or %s", err, successor)
	case err != nil:
		return err
	}
	noteLostKeys(out, c.Data, resumed.LostKeys)
	if resumed.WithoutContent > 0 {
		warn(out, fmt.Sprintf("%s came back without content. Agents can send again any that the ledger had.",
			export.Count(resumed.WithoutContent, "entry", "entries")))
	}
	c.warnOfTokens(out, resumed)
	return out.result(resumed, func() {
		if entries := export.Count(resumed.Size, "entry", "entries"); c.Store == "" {
			out.linef("%s is no longer on hold, with %s. Serve it.", c.Data, entries)
		} else {
			out.linef("The database is not on hold, and has %s.", entries)
		}
		for _, name := range slices.Sorted(maps.Keys(resumed.Witnesses)) {
			out.field("witness", fmt.Sprintf("%s has seen %d", name, resumed.Witnesses[name]))
		}
		for _, name := range resumed.Overruled {
			out.field("overruled", name+" refuses this history, and pauses nothing until it has cosigned again")
		}
		if resumed.Saved > 0 {
			out.field("checkpoint", fmt.Sprint("of ", resumed.Saved))
		}
	})
}

// warnOfTokens has the operator check the tokens, since no checkpoint shows a revocation.
func (c *resumeCmd) warnOfTokens(out *console, resumed backup.Resumed) {
	if resumed.Valid == nil {
		return
	}
	if !out.json {
		if resumed.Revoked != nil {
			out.linef("Revoked %s, as %s has.", strings.Join(resumed.Revoked, ", "), c.From)
		}
		out.linef("These tokens are valid:")
		showCredentials(out, *resumed.Valid)
	}
	where := "--data " + shellWord(c.Data)
	if c.Store != "" {
		where = "--store URL" // the URL may hold a password
	}
	warn(out, "Any token that was revoked after the backup was made is valid again, and must be revoked again first. "+
		"That needs no server: poccd token revoke ID "+where)
}
