package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/ledger"
)

type checkCmd struct {
	dataFolder
	storeFlag
	Repair bool   `help:"Write a damaged log anew. The result is kept only if it has the root that was last signed."`
	From   string `placeholder:"DIR" help:"Repair, with the entries and content of this backup, or the entries of this export. A backup also gives a lost key."`

	Checkpoint []string `sep:"none" placeholder:"FILE" help:"A checkpoint or proof that someone has saved. Without log.key, the log is served as far as the newest. Can be repeated."`
	Unproved   string   `placeholder:"FILE" help:"Without log.key, save the entries that no checkpoint covers in this new file, as JSON Lines."`
}

func (*checkCmd) Help() string {
	return `It reads every entry, hash, piece of content and part of the index in a folder that is not being served, and rebuilds a damaged index. It exits with 1 if damage is left, or a key is lost.

Examples:

    poccd check --data /var/lib/pocc
    poccd check --data /var/lib/pocc --from /mnt/backup/pocc
    poccd check --data /var/lib/pocc --checkpoint last.proof --unproved rest.jsonl`
}

func (c *checkCmd) Run(ctx context.Context, out *console) error {
	if c.Store != "" && (c.Repair || c.From != "") {
		return errors.New("a database is mended from its own standby or backup; without --repair and --from, this checks it")
	}
	if _, err := os.Lstat(c.Unproved); err == nil {
		return fmt.Errorf("%s exists, and is left as it is; give --unproved a new file", c.Unproved)
	}
	notes, err := readCheckpoints(c.Checkpoint)
	if err != nil {
		return err
	}
	spare, release, err := openSource(c.From)
	if err != nil {
		return err
	}
	defer release()
	bar := out.progress("checking")
	found, err := backup.Checker{
		Dir: c.Data, Options: c.options(), Repair: c.Repair || spare != nil, Spare: spare,
		Checkpoints: notes, Unproved: c.Unproved, Progress: bar.set,
	}.Run(untilSignal(ctx))
	bar.end()
	const advice = "To mend it, give --from a backup or an export; --repair alone mends hashes and the heads of content. Content that no backup has can be erased"
	switch {
	case errors.Is(err, ledger.ErrDamaged) || errors.Is(err, ledger.ErrLost):
		return &audit.Fault{Err: fmt.Errorf("%w. %s", err, advice)}
	case err != nil:
		return err
	}
	err = out.result(found, func() {
		if found.IndexRebuilt {
			out.linef("Rebuilt the index, which was damaged.")
		}
		if found.LogRepaired {
			out.linef("Repaired the log. Delete %s once you have no more use for it.", filepath.Join(c.Data, ledger.DamagedFile))
		}
		if found.ContentRepaired > 0 {
			out.linef("Repaired the content of %s.", export.Count(found.ContentRepaired, "entry", "entries"))
		}
		for _, name := range found.KeysRestored {
			out.linef("Put %s back.", name)
		}
		if found.LostKeys != nil {
			c.sayWhatIsProvable(out, found)
		} else if !found.Damage.Found() {
			out.linef("All is sound in the %s of %s.", export.Count(found.Size, "entry", "entries"), c.Data)
		}
		if found.Held && (found.LogRepaired || spare != nil || notes != nil) {
			out.notef("It is on hold, since the log may have been longer; see \"poccd resume\".")
		}
	})
	if err == nil && !found.Damage.Found() && found.LostKeys != nil {
		return &audit.Fault{Err: fmt.Errorf("%s has lost %s, so it takes no actions. Copy that from a backup or another node",
			c.Data, strings.Join(found.LostKeys, " and "))}
	}
	if err != nil || !found.Damage.Found() {
		return err
	}
	var parts []string
	for what, indexes := range map[string][]uint64{"in the log": found.Damage.Entries, "in content": found.Damage.Content} {
		if indexes != nil {
			parts = append(parts, fmt.Sprintf("%s at %s, beginning with %v", what, export.Count(len(indexes), "entry", "entries"), indexes[:min(len(indexes), 10)]))
		}
	}
	slices.Sort(parts)
	return &audit.Fault{Err: fmt.Errorf("%s is damaged %s. %s", c.Data, cmp.Or(strings.Join(parts, ", and "), "in its index, even when rebuilt"), advice)}
}

func (c *checkCmd) sayWhatIsProvable(out *console, found backup.Checked) {
	out.linef("A signed checkpoint covers %d of the %s. Those can be served, exported and proved.",
		found.Provable, export.Count(found.Size, "entry", "entries"))
	if found.Provable == found.Size {
		return
	}
	out.linef("From entry %d on, each action has its agent's signature, but its place and time cannot be proved, "+
		"and it is not served.", found.Provable)
	out.notef("Give --checkpoint the newest checkpoint or proof that any client, monitor or export has.")
	if c.Unproved == "" {
		out.notef("--unproved FILE saves those entries.")
	} else {
		out.linef("Saved those entries in %s.", c.Unproved)
	}
}
