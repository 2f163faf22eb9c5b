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

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

type auditCmd struct {
	Log string `arg:"" optional:"" address:"" help:"The URL of the ledger or of a mirror, or a folder that holds its checkpoint and tiles. By default, --url."`
	trust
	Since    string   `xor:"since" placeholder:"FILE" help:"A checkpoint or proof saved earlier. The audit fails unless the log extends it."`
	Save     string   `xor:"save" placeholder:"FILE" help:"If all holds, save the checkpoint here, for the next audit's --since."`
	Bundle   []string `xor:"bundle" sep:"none" placeholder:"FILE" help:"A bundle of this log. The audit fails if it leaves anything out, and names what has been logged since. Can be repeated."`
	Evidence string   `placeholder:"FILE" help:"If the log is at fault, save the evidence here. A monitor saves it in its folder by default."`
	following
	address
}

func (*auditCmd) Help() string {
	return `It reads the checkpoint and the tiles, recomputes every hash, checks every signature and replays every rule. It exits with 0 if all holds, 1 if the log is at fault, and 2 if it could not check. A ledger asks for a token with the read scope; one from the environment goes only to the address in $POCC_URL or --url. Over HTTP the log must reach what the policy's witnesses have last seen, for which a mirror gets 30 seconds.

Examples:

    poccd audit --policy trust.policy http://127.0.0.1:8420 --save last.checkpoint
    poccd audit --policy trust.policy https://mirror.example.com
    poccd audit --policy trust.policy ./export --since last.checkpoint
    poccd audit --policy trust.policy --bundle release-7.zip
    poccd audit --policy trust.policy --follow --max-age 10m`
}

func (c *auditCmd) Run(ctx context.Context, out *console) error {
	policy, err := c.readPolicy(c.Policy)
	if err != nil {
		return err
	}
	source, err := c.source()
	if err != nil {
		return err
	}
	cautionSplit(out, policy)
	if c.Follow {
		return c.follow(ctx, out, source, policy)
	}
	if c.following != (following{}) {
		return errors.New("--state and --every go only with --follow")
	}
	options, err := c.options(policy)
	if err != nil {
		return err
	}
	_, static := source.(audit.Folder)
	options.AskWitnesses, options.MayLag = !static && !c.Unwitnessed, c.MaxAge != 0
	options.Await = awaitMirror(ctx, out, source)
	bar := out.progress("auditing")
	options.Progress = bar.set
	report, err := audit.Run(ctx, source, policy, options)
	if bar.end(); err != nil {
		return c.failure(err)
	}
	if c.Save != "" {
		if err := saveEvidence(c.Save, []byte(report.Checkpoint.Note)); err != nil {
			return err
		}
	}
	warnIfOnHold(ctx, out, source)
	return c.showReport(out, report, options.Bundles)
}

func (c *auditCmd) options(policy *merkle.Policy) (options audit.Options, err error) {
	if c.Since != "" {
		if options.Since, err = textfile.Load(c.Since, maxProofFile, merkle.SavedCheckpoint); err != nil {
			return options, fmt.Errorf("%w; --since takes what an earlier audit wrote with --save, or a proof", err)
		}
	}
	for _, path := range c.Bundle {
		zip, err := readBundle(path)
		if err != nil {
			return options, err
		}
		// The audit ties its tree to the log's, so it needs no witness of its own.
		b, err := bundle.Verify(zip, policy.WithoutQuorum())
		if err != nil {
			return options, fmt.Errorf("%s: %w", path, err)
		}
		options.Bundles = append(options.Bundles, b)
	}
	return options, nil
}

// failure says why an audit has ended, and saves any evidence.
func (c *auditCmd) failure(err error) error {
	if errors.Is(err, audit.ErrBehind) {
		err = fmt.Errorf("%w, and for one --max-age says by how much", err)
	}
	fault, ok := errors.AsType[*audit.Fault](err)
	switch {
	case !ok:
		return fmt.Errorf("could not audit: %w", advise(err))
	case fault.Evidence == nil:
		return fmt.Errorf("the audit failed: %w", err)
	case c.Evidence == "":
		return fmt.Errorf("the audit failed: %w. Run it with --evidence FILE to keep what the log has signed", err)
	}
	if unsaved := saveEvidence(c.Evidence, fault.Evidence); unsaved != nil {
		return fmt.Errorf("the audit failed: %w. The evidence could not be saved: %w", err, unsaved)
	}
	return fmt.Errorf("the audit failed: %w. The evidence is in %s", err, c.Evidence)
}

func (c *auditCmd) source() (audit.Source, error) {
	if c.Log == "" || strings.Contains(c.Log, "://") {
		return c.connect(cmp.Or(c.Log, c.URL))
	}
	if ledger.Exists(c.Log) {
		return nil, fmt.Errorf("%s is a ledger's data folder; serve it, and audit its URL", c.Log)
	}
	if info, err := os.Stat(c.Log); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is neither a folder nor a URL that begins with http:// or https://", c.Log)
	}
	return audit.Folder(c.Log), nil
}

func (c *auditCmd) showReport(out *console, report audit.Report, bundles []*bundle.Bundle) error {
	checkpoint, compared := report.Checkpoint, map[string]uint64{}
	for _, seen := range report.Witnesses {
		if err := uncompared(seen); err != nil {
			warn(out, fmt.Sprintf("The log was not compared with the witness %s: %v.", seen.Witness, err))
		} else {
			compared[seen.Witness] = seen.Checkpoint.Size
		}
	}
	var audited []auditedBundle
	for i, b := range bundles {
		audited = append(audited, newAuditedBundle(c.Bundle[i], b, report.Bundles[i]))
	}
	until := api.Time{Time: bundle.SpeaksUntil(report.LastReceived, checkpoint)}
	result := struct {
		Tree      treeSummary            `json:"tree"`
		Authority string                 `json:"authority"`
		Actions   map[schema.Type]uint64 `json:"actions"`
		Since     uint64                 `json:"extends,omitzero"`
		Compared  map[string]uint64      `json:"compared,omitempty"`
		Retired   bool                   `json:"retired"`
		Complete  []string               `json:"complete_bundles,omitzero"`
		Until     api.Time               `json:"speaks_until"`
		Unaudited uint64                 `json:"unwitnessed_entries,omitzero"`
		Bundles   []auditedBundle        `json:"bundles,omitzero"`
	}{
		summarize(checkpoint), report.Charter.Authority, report.Actions, report.Since, compared, report.Retired,
		c.Bundle, until, report.Unwitnessed, audited,
	}
	return out.result(result, func() {
		out.linef("The audit passed: every hash, signature and rule holds in the %s of %s.", export.Count(checkpoint.Size, "entry", "entries"), checkpoint.Origin)
		var counts []string
		for _, t := range schema.Types {
			counts = append(counts, fmt.Sprintf("%d %s", report.Actions[t], t))
		}
		out.field("actions", strings.Join(counts, ", "))
		out.field("authority", report.Charter.Authority)
		out.field("root", checkpoint.Root.String()+", "+checkpoint.Vouching())
		out.field("speaks up to", until.String())
		if report.Unwitnessed > 0 {
			later := export.Count(report.Unwitnessed, "later entry", "later entries")
			out.field("not audited", later+" without the policy's quorum; --unwitnessed audits those too")
		}
		for _, b := range audited {
			b.show(out)
		}
		if report.Retired {
			out.field("retired", "by its last entry")
		}
		if len(compared) > 0 {
			out.field("extends", "what is known to "+strings.Join(slices.Sorted(maps.Keys(compared)), ", "))
		}
		if report.Since > 0 {
			out.field("extends", "the saved checkpoint of "+export.Count(report.Since, "entry", "entries"))
		} else if len(compared) == 0 && c.MaxAge == 0 {
			out.linef("This audit cannot see a rollback: the operator could have cut or rewritten the log. To catch that, --save a checkpoint and give it to --since next time.")
		}
	})
}

func uncompared(seen audit.Seen) error {
	if seen.Err == nil && seen.Checkpoint.Size == 0 {
		return errors.New("it publishes no checkpoint of this log, so there is none to compare")
	}
	return seen.Err
}
