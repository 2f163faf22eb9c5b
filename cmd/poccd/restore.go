package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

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

type restoreCmd struct {
	From string `arg:"" name:"folder" help:"A backup, or a copy of a data folder."`
	dataFolder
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
	report, err := backup.Restore(untilSignal(ctx), c.Data, *source, folderOptions(), bar.set)
	if bar.end(); err != nil {
		return err
	}
	return out.result(summarize(report.Checkpoint), func() {
		out.linef("Restored the %s of %s to %s. Every hash, signature and rule holds.", export.Count(report.Checkpoint.Size, "entry", "entries"), report.Checkpoint.Origin, c.Data)
		out.notef("It is on hold, since the ledger may have signed for more. Make sure that the old server has stopped, and run:\n  poccd resume --data %s", shellWord(c.Data))
	})
}

type resumeCmd struct {
	dataFolder
	Checkpoint []string `sep:"none" placeholder:"FILE" help:"A checkpoint or proof that a client, monitor or auditor has saved: the newest that anyone has. Can be repeated."`
	From       string   `placeholder:"DIR" help:"First take what the folder lacks from this backup or export."`
	NoEvidence bool     `help:"Go on though no witness or checkpoint shows how far the log had got. If it had got further, that forks it."`
}

func (*resumeCmd) Help() string {
	return `It ends the hold of a folder that is not being served, if that has all which its witnesses have seen, and the checkpoints that you give. It exits with 1 if the folder is behind.

Examples:

    poccd resume
    poccd resume --checkpoint last.checkpoint --from auditor-export`
}

func (c *resumeCmd) Run(ctx context.Context, out *console) error {
	evidence := backup.Evidence{None: c.NoEvidence}
	for _, path := range c.Checkpoint {
		note, err := textfile.Load(path, maxProofFile, merkle.SavedCheckpoint)
		if err != nil {
			return err
		}
		evidence.Checkpoints = append(evidence.Checkpoints, note)
	}
	source, release, err := openSource(c.From)
	if err != nil {
		return err
	}
	defer release()
	evidence.From = source
	const successor = "leave it on hold, where it serves reads for good, and start a successor in a new folder"
	resumed, err := backup.Resume(ctx, c.Data, evidence, folderOptions())
	switch {
	case errors.Is(err, backup.ErrNoEvidence):
		return fmt.Errorf("%w. Give the newest that anyone has saved with --checkpoint, or if you are sure that nothing is missing, --no-evidence", err)
	case errors.Is(err, backup.ErrBehind):
		return fmt.Errorf("%w. To catch up, give --from a later backup or anyone's export. If there is none, %s", err, successor)
	case errors.Is(err, audit.ErrForked):
		return fmt.Errorf("%w. Restore the copy that the witnesses follow, or %s", err, successor)
	case err != nil:
		return err
	}
	return out.result(resumed, func() {
		out.linef("%s is no longer on hold, with %s. Serve it.", c.Data, export.Count(resumed.Size, "entry", "entries"))
		for _, name := range slices.Sorted(maps.Keys(resumed.Witnesses)) {
			out.field("witness", fmt.Sprintf("%s has seen %d", name, resumed.Witnesses[name]))
		}
		if resumed.Saved > 0 {
			out.field("checkpoint", fmt.Sprint("of ", resumed.Saved))
		}
	})
}
