package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

type bundleCmd struct {
	Output string `arg:"" help:"The zip to write."`

	Action  string  `group:"Subject" xor:"subject" placeholder:"ID" help:"An action with its lineage."`
	RunID   string  `group:"Subject" xor:"subject" name:"run" placeholder:"ID" help:"A run."`
	Agent   agentID `group:"Subject" xor:"subject" placeholder:"AGENT" help:"An agent's actions."`
	From    moment  `group:"Subject" placeholder:"WHEN" help:"With --agent: received at or after this time, date or duration ago."`
	To      moment  `group:"Subject" placeholder:"WHEN" help:"With --agent: received before it."`
	Record  string  `group:"Subject" xor:"subject" placeholder:"ID|FILE" help:"The evidence behind an agent's record: one in this ledger's register, or one saved from another."`
	Content bool    `help:"Add what the agents said. No erasure reaches a bundle."`
	remote
}

func (*bundleCmd) Help() string {
	return `The zip holds the matching entries with their proofs, the challenges to them, the tasks that an agent owes, how each task ended, and the authors' key history. It waits for the ledger's witnesses, and is verified before it is saved. "poccd verify" checks it with no network.

Examples:

    poccd bundle release-7.zip --run release-7 --content
    poccd bundle coder.zip --agent coder --from 30d`
}

func (c *bundleCmd) Run(ctx context.Context, out *console) error {
	q := api.BundleQuery{
		Subject: api.Subject{Action: c.Action, Run: c.RunID, Agent: string(c.Agent), From: api.Time{Time: c.From.ago()}, To: api.Time{Time: c.To.ago()}},
		Content: c.Content, Witnessed: !c.Unwitnessed,
	}
	if q.Action+q.Run+q.Agent+c.Record == "" {
		return errors.New("say what the bundle is about, with --action, --run, --agent or --record")
	}
	if q.Agent == "" && (c.From.set || c.To.set) {
		return errors.New("--from and --to go only with --agent")
	}
	if err := checkReplaceable(c.Output); err != nil {
		return err
	}
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	record, err := c.readRecord(ctx)
	if err != nil {
		return err
	}
	zip, b, err := fetchBundle(ctx, ledger, q, record)
	if err != nil {
		return err
	}
	if err := durable.Replace(c.Output, 0o600, durable.Bytes(zip)); err != nil {
		return err
	}
	result := summarizeBundle(b)
	result.LaterEntries = new(ledger.Checkpoint().Size - b.TreeSize)
	return out.result(result, func() {
		counts := b.Count()
		out.linef("Wrote %s: %s with %d matching, in a tree %s.", c.Output, export.Count(counts.Entries, "entry", "entries"), counts.Matches, b.Checkpoint.Vouching())
		out.linef("It speaks up to %s.", result.SpeaksUntil)
		if later := *result.LaterEntries; later > 0 {
			out.linef(`The log has %s after its tree; "poccd audit --bundle" names those that bear on it.`,
				export.Count(later, "entry", "entries"))
		}
		if unclaimed := b.Schema.Unclaimed(b.Subject); unclaimed != "" {
			out.linef("It is a %s bundle, whose claim leaves out %s.", b.Schema, unclaimed)
		}
		out.notef("Checked it against %s.", c.trusting())
	})
}

// fetchBundle fetches the bundle that q asks for, or if there is a record the one behind that. A record
// does not say which schema its bundle had, so each is tried.
func fetchBundle(
	ctx context.Context, ledger *client.Client, q api.BundleQuery, record *anchor.Record,
) ([]byte, *bundle.Bundle, error) {
	if record == nil {
		return bundle.Fetch(ctx, ledger, q)
	}
	q.Subject, q.Checkpoint = api.Subject{Agent: record.Agent, From: record.From, To: record.To}, record.Checkpoint
	zip, b, err := bundle.Fetch(ctx, ledger, q)
	differs := err == nil && b.EvidenceHash() != record.EvidenceHash
	if differs && b.Schema != bundle.V1 || errors.Is(err, problem.TooLarge) {
		q.Schema = api.BundleV1
		zip, b, err = bundle.Fetch(ctx, ledger, q)
	}
	if err == nil && b.EvidenceHash() != record.EvidenceHash {
		err = fmt.Errorf("the ledger now gives other evidence than %s was made for", record.ID)
		return nil, nil, &client.EvidenceError{Err: err}
	}
	return zip, b, err
}

func (c *bundleCmd) readRecord(ctx context.Context) (*anchor.Record, error) {
	if c.Record == "" {
		return nil, nil
	}
	record, err := textfile.Load(c.Record, maxProofFile, parseRecord)
	if id := strings.ToUpper(c.Record); errors.Is(err, os.ErrNotExist) && strings.HasPrefix(id, schema.Records.Prefix+"-") {
		record, err = withRegister(&c.remote, func(register *anchor.Client) (anchor.Record, error) { return register.Get(ctx, id) })
	}
	if err == nil && record.Kind != "agent" {
		err = fmt.Errorf("%s has the bundle_kind %q, and a public record names no action or run; ask whoever anchored it for the zip", record.ID, record.Kind)
	}
	return &record, err
}

// checkReplaceable lets a bundle replace only another zip.
func checkReplaceable(path string) error {
	if start := startOf(path); len(start) > 0 && !bundle.IsZip(start) {
		return fmt.Errorf("%s holds something else than a zip, and is left as it is; choose another name", path)
	}
	return nil
}

// A bundleSummary is a verified bundle for --json.
type bundleSummary struct {
	SpeaksUntil  api.Time      `json:"speaks_until"`
	Schema       bundle.Schema `json:"schema"`
	Subject      api.Subject   `json:"subject"`
	Tree         treeSummary   `json:"tree"`
	RootHash     string        `json:"root_hash"`
	BundleHash   string        `json:"bundle_hash"`
	EvidenceHash string        `json:"evidence_hash"`
	Counts       bundle.Counts `json:"counts"`
	timeSummary
	Concerns []bundle.Concern `json:"concerns"`
	NotShown []string         `json:"not_shown"`
	// LaterEntries counts the log's entries after the tree. Offline, that is not known.
	LaterEntries *uint64 `json:"later_entries,omitzero"`
}

func summarizeBundle(b *bundle.Bundle) bundleSummary {
	return bundleSummary{
		SpeaksUntil: api.Time{Time: b.SpeaksUntil()}, Schema: b.Schema, Subject: b.Subject,
		Tree: summarize(b.Checkpoint), RootHash: b.RootHash,
		BundleHash: bundle.Digest(b.Hash), EvidenceHash: b.EvidenceHash(), Counts: b.Count(),
		timeSummary: summarizeTime(b.Time), Concerns: b.Concerns(), NotShown: b.Limits(),
	}
}

// readBundle reads a zip that is within the limit, and was not damaged in transit.
func readBundle(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > bundle.MaxZipSize {
		return nil, &bundle.Error{Err: fmt.Errorf("%s is over %d MiB, the limit for a bundle", path, bundle.MaxZipSize>>20)}
	}
	return textfile.Load(path, bundle.MaxZipSize, func(file []byte) ([]byte, error) {
		return file, bundle.CheckArrived(file)
	})
}
