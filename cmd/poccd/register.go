package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness/clock"
)

type registerCmd struct {
	Add    registerAddCmd    `cmd:"" help:"Anchor a bundle, and print its record's id."`
	Attest registerAttestCmd `cmd:"" help:"Anchor an agent's recent actions, unless nothing has changed."`
	Get    registerGetCmd    `cmd:"" help:"Show a record."`
	List   registerListCmd   `cmd:"" help:"List records, newest first."`
	Verify registerVerifyCmd `cmd:"" help:"Fail unless a record is in force."`
	Revoke registerRevokeCmd `cmd:"" help:"Revoke a record for good."`
}

func (*registerCmd) Help() string {
	return `A record says in public that a bundle about an agent's key was verified, and when. It names no action. Every ledger keeps a register; --url, --token and --policy are those of the register's ledger, and reading takes no token.

Examples:

    record=$(poccd register attest coder)
    poccd register verify "$record"`
}

// withRegister makes one call of the register that the flags name.
func withRegister[T any](r *remote, call func(*anchor.Client) (T, error)) (T, error) {
	return with(r, anchor.NewClient, call)
}

// getRecord takes an id or an address. It asks only the register that the user has named,
// since that one's token and policy are at hand.
func getRecord(ctx context.Context, register *anchor.Client, name string) (anchor.Record, error) {
	name = strings.TrimSpace(name)
	base, id, isAddress := strings.Cut(name, "/record/")
	if !isAddress {
		return register.Get(ctx, strings.ToUpper(name))
	}
	record, err := register.Get(ctx, id)
	if errors.Is(err, problem.NotFound) || err == nil && record.URI != name {
		return anchor.Record{}, fmt.Errorf("that record is not in this register; give --url %s, with that register's --policy", shellWord(base))
	}
	return record, err
}

func parseRecord(file []byte) (record anchor.Record, _ error) {
	if err := json.Unmarshal([]byte(textfile.Trim(file)), &record); err != nil || record.ID == "" {
		return record, fmt.Errorf(`not a record, as "poccd register get --json" writes one: %w`, cmp.Or(err, errors.New("it has no proof_record_id")))
	}
	return record, nil
}

type registerAddCmd struct {
	Bundle  string  `arg:"" help:"A zip from \"poccd bundle\"."`
	Agent   agentID `placeholder:"AGENT" help:"Whom the record is about, for a run with several agents."`
	Product string  `placeholder:"TEXT" help:"A product name for the record. It is public and permanent."`
	Version string  `placeholder:"TEXT" help:"The product's version."`
	Vendor  string  `placeholder:"TEXT" help:"Its vendor."`
	remote
}

func (*registerAddCmd) Help() string {
	return "The register reads the whole bundle, content included, and keeps only hashes of it.\n\n" + example("poccd register add coder.zip --url https://register.example.com --policy register.policy")
}

func (c *registerAddCmd) Run(ctx context.Context, out *console) error {
	zip, err := readBundle(c.Bundle)
	if err != nil {
		return err
	}
	anchored, err := withRegister(&c.remote, func(register *anchor.Client) (a anchor.Anchored, err error) {
		a.Record, a.Created, err = register.Anchor(ctx, anchor.Submission{Bundle: zip, Agent: string(c.Agent), Product: c.Product, Version: c.Version, Vendor: c.Vendor})
		return a, err
	})
	if err != nil {
		return err
	}
	if !anchored.Created && c.Product+c.Version+c.Vendor != "" {
		out.notef("A record never changes, so it keeps the product, version and vendor that it had.")
	}
	return showAnchored(out, anchored, anchored.ID, "That bundle was anchored before")
}

func showAnchored(out *console, a anchor.Anchored, name, unchanged string) error {
	return out.result(a, func() {
		out.linef("%s", name)
		if a.Created {
			out.notef("Anchored at %s.", a.URI)
		} else {
			out.notef("%s; its record, %s, is %s.", unchanged, a.URI, a.Status)
		}
	})
}

type registerAttestCmd struct {
	Agent agentID `arg:"" help:"The agent's name or did:key."`
	remote
}

func (*registerAttestCmd) Help() string {
	return "Here --url is the agent's own ledger, which bundles the agent's last 1,000 actions and anchors them in the register that it uses. It prints the record's id, or its address if it is in another register.\n\n" + example("record=$(poccd register attest coder)")
}

func (c *registerAttestCmd) Run(ctx context.Context, out *console) error {
	anchored, err := withRegister(&c.remote, func(ledger *anchor.Client) (anchor.Anchored, error) { return ledger.Attest(ctx, string(c.Agent)) })
	if err != nil {
		return err
	}
	name := anchored.ID
	if anchored.Register != anchored.Origin { // here the id alone may be another record's
		name = anchored.URI
	}
	return showAnchored(out, anchored, name, "Nothing has changed")
}

type registerGetCmd struct {
	ID string `arg:"" help:"The record's id, such as PR-2027-00001, or its address."`
	timeRoots
	remote
}

func (*registerGetCmd) Help() string {
	return "With --json it writes the record with its proof, which \"poccd verify\" checks offline.\n\n" + example("poccd register get PR-2027-00001 --json > record.json")
}

func (c *registerGetCmd) Run(ctx context.Context, out *console) error {
	return c.show(ctx, out, func(anchor.Record) error { return nil })
}

func (c *registerGetCmd) show(ctx context.Context, out *console, check func(anchor.Record) error) error {
	record, err := withRegister(&c.remote, func(register *anchor.Client) (anchor.Record, error) { return getRecord(ctx, register, c.ID) })
	if err == nil {
		err = check(record)
	}
	if err != nil {
		return err
	}
	defer out.notef("Checked its proof against %s.", c.trusting())
	shown, err := checkRecordTime(record, c.timeRoots)
	if err != nil {
		return err
	}
	return out.result(record, func() { showRecord(out, record, shown) })
}

// showSavedRecord shows a record that has been verified offline. Its proof shows only that it was anchored:
// whatever the file says of the time since is unsigned.
func showSavedRecord(out *console, r anchor.Record, under merkle.Checkpoint, flags timeRoots) error {
	shown, err := checkRecordTime(r, flags)
	if err != nil {
		return err
	}
	result := struct {
		anchor.Record
		SpeaksUntil api.Time `json:"speaks_until"`
	}{r, r.AnchoredAt}
	return out.result(result, func() {
		out.linef("This file speaks up to %s, when the record was anchored.", r.AnchoredAt)
		showRecord(out, r, shown)
		out.field("register", under.Origin+", "+under.Vouching())
		out.linef(`The record holds. It does not show that it has not been revoked; ` +
			`"poccd register verify" asks the register.`)
	})
}

func checkRecordTime(r anchor.Record, flags timeRoots) (clock.Shown, error) {
	roots, err := flags.roots()
	if err != nil {
		return clock.Shown{}, err
	}
	return r.CheckTime(roots)
}

func showRecord(out *console, r anchor.Record, shown clock.Shown) {
	out.field("record", r.ID)
	showStanding(out, r.Standing)
	out.field("agent", r.Agent+", in the log "+r.Origin)
	out.field("key", r.Key)
	out.field("product", quoted(r.Product))
	out.field("version", quoted(r.Version))
	out.field("vendor", quoted(r.Vendor))
	out.field("anchored", r.AnchoredAt.String())
	out.field("root", fmt.Sprintf("%s, of %s", r.RootHash, export.Count(r.TreeSize, "entry", "entries")))
	out.field("evidence of", r.EvidenceTime.String())
	for _, w := range r.Witnesses {
		out.field("seen by", w.Name+" at "+w.Time.String())
	}
	out.field("bundle", r.BundleHash+", about one "+r.Kind)
	out.field("made after", shown.NotBeforeText())
	out.field("bundle before", shown.NotAfterText())
}

func showStanding(out *console, s book.Standing) {
	switch {
	case s.RevokedAt != nil:
		out.field("status", fmt.Sprintf("revoked at %s: %s", s.RevokedAt, quoted(s.RevocationReason)))
	case s.KeyRevoked:
		out.field("status", s.Status+", but its key has been revoked")
	case s.Status == book.Suspended:
		out.field("status",
			"suspended: the operator has revoked another one that this agent holds; `poccd agent clear` ends that")
	case s.Status == book.Retired:
		out.field("status", "retired: it is not in force, since its ledger can revoke nothing")
	default:
		out.field("status", s.Status)
	}
}

func quoted(text *string) string {
	if text == nil {
		return ""
	}
	return fmt.Sprintf("%q", *text)
}

var rootHashShape = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

type registerVerifyCmd struct {
	registerGetCmd
	Agent    agentName `placeholder:"AGENT" help:"Whom the record must be about: NAME@ORIGIN for a name of another ledger than the register's."`
	RootHash string    `placeholder:"sha256:HEX" help:"The root hash that the record must have."`
}

func (*registerVerifyCmd) Help() string {
	return "It exits with 1 if the record or its key has been revoked, it is suspended or retired, or its agent or root hash is another.\n\n" + example(`poccd register verify PR-2027-00001 --root-hash "$ROOT"`)
}

func (c *registerVerifyCmd) Run(ctx context.Context, out *console) error {
	rootHash := strings.ToLower(strings.TrimSpace(c.RootHash))
	if c.RootHash != "" && !rootHashShape.MatchString(rootHash) { // a slip must not read as a verdict
		return errors.New(`--root-hash takes "sha256:" and 64 hex digits, as a record or a bundle shows it`)
	}
	return c.show(ctx, out, func(record anchor.Record) error {
		return cmp.Or(c.checkAgent(record), checkInForce(record, rootHash))
	})
}

func (c *registerVerifyCmd) checkAgent(record anchor.Record) error {
	agent, origin := string(c.Agent.agent), cmp.Or(c.Agent.origin, record.Register)
	if identity.IsDID(agent) && c.Agent.origin == "" { // a did:key is the same agent in every ledger
		origin = record.Origin
	}
	if agent == "" || record.Agent == agent && record.Origin == origin {
		return nil
	}
	return book.Falsef("%s is about %s, not %s",
		record.ID, book.JoinName(record.Agent, record.Origin), book.JoinName(agent, origin))
}

func checkInForce(record anchor.Record, rootHash string) error {
	if why := record.Problem(rootHash); why != "" {
		return book.Falsef("%s does not hold: %s", record.ID, why)
	}
	return nil
}

type registerListCmd struct {
	Agent   agentID `group:"Filter" placeholder:"AGENT" help:"About this agent."`
	Origin  string  `group:"Filter" placeholder:"NAME" help:"Of bundles from this ledger."`
	Product string  `group:"Filter" placeholder:"TEXT" help:"With this product name."`
	Version string  `group:"Filter" placeholder:"TEXT" help:"With this version."`
	Vendor  string  `group:"Filter" placeholder:"TEXT" help:"With this vendor."`
	Status  string  `group:"Filter" placeholder:"STATUS" help:"active, revoked, suspended or retired."`
	From    moment  `group:"Filter" placeholder:"WHEN" help:"Anchored at or after this time, date or duration ago."`
	To      moment  `group:"Filter" placeholder:"WHEN" help:"Anchored before it."`
	remote
}

func (*registerListCmd) Help() string {
	return example("poccd register list --agent coder --status active")
}

func (c *registerListCmd) Run(ctx context.Context, out *console) error {
	const row = "%-14s  %-11s  %-24s  %-24s  %s"
	q := anchor.Query{
		Agent: string(c.Agent), Origin: c.Origin, Product: c.Product, Version: c.Version, Vendor: c.Vendor,
		Status: strings.ToLower(c.Status), From: c.From.ago(), To: c.To.ago(),
	}
	_, err := withRegister(&c.remote, func(register *anchor.Client) (uint64, error) {
		return stream(out, register.List(ctx, q), fmt.Sprintf(row, "RECORD", "STATUS", "ANCHORED", "AGENT", "LEDGER"), "No record matches.", func(r anchor.Record) {
			status := r.Status
			if r.KeyRevoked && status == book.Active {
				status = "key revoked"
			}
			out.linef(row, r.ID, status, r.AnchoredAt, export.ShortAgent(r.Agent), r.Origin)
		})
	})
	return err
}

type registerRevokeCmd struct {
	ID string `arg:"" help:"The record's id or address."`
	revoking
	remote
}

func (*registerRevokeCmd) Help() string {
	return `It takes an admin token of the register's ledger. The agent's other records are suspended, ` +
		`and it gets no new one, until "poccd agent clear".` + "\n\n" +
		example(`poccd register revoke PR-2027-00001 --only --reason "Anchored under the wrong product"`)
}

func (c *registerRevokeCmd) Run(ctx context.Context, out *console) error {
	record, err := withRegister(&c.remote, func(register *anchor.Client) (anchor.Record, error) {
		record, err := getRecord(ctx, register, c.ID)
		if err != nil {
			return record, err
		}
		if c.Only {
			return register.RevokeOnly(ctx, record.ID, c.Reason)
		}
		return register.Revoke(ctx, record.ID, c.Reason)
	})
	if err != nil {
		return err
	}
	return out.result(record, func() {
		out.field("record", record.ID)
		showStanding(out, record.Standing)
	})
}
