package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// maxProofFile is far above a receipt with five of the largest entries, and many cosignatures.
const maxProofFile = 1 << 20

type verifyCmd struct {
	File string `arg:"" help:"A proof from \"poccd prove\", a zip from \"poccd bundle\", a record from \"poccd register get --json\", a task's receipt, or the evidence of a fork."`
	trust
	Content string `placeholder:"FILE" help:"Also check that this file is the action's content, or the work in a receipt."`
	Salt    string `placeholder:"HEX" help:"The salt of that content, as \"poccd get\" shows it."`
	timeRoots
}

func (*verifyCmd) Help() string {
	return `It checks the checkpoint against the policy and its quorum, each action against the checkpoint, and the agents' signatures. It exits with 0 if all holds, 1 if the evidence fails or proves a fork, and 2 if it could not check.

Examples:

    poccd verify --policy trust.policy claim.tlog-proof
    poccd verify --policy trust.policy release-7.zip --max-age 1d
    poccd verify --policy trust.policy claim.tlog-proof --content findings.md --salt "$SALT"`
}

func (c *verifyCmd) Run(out *console) error {
	policy, err := c.readPolicy(c.Policy)
	if err != nil {
		return err
	}
	cautionSplit(out, policy)
	file, err := readBundle(c.File) // no other evidence is as large
	if err != nil {
		return err
	}
	if !bundle.IsZip(file) && len(file) > maxProofFile {
		return c.failed(fmt.Errorf("no zip, and over the limit of %d KiB for other evidence", maxProofFile>>10))
	}
	text := textfile.Trim(file[:min(len(file), maxProofFile)])
	switch isJSON := strings.HasPrefix(text, "{"); {
	case !bundle.IsZip(file) && !isJSON:
		return c.verifyProof(out, policy, file)
	case isJSON && kindOf(text) == "receipt" && c.Salt == "":
		return c.verifyReceipt(out, policy, []byte(text))
	case c.Content+c.Salt != "":
		return errors.New("--content goes only with a proof or a receipt, and --salt only with a proof")
	case isJSON:
		return c.verifyJSON(out, policy, file, text)
	}
	return c.verifyBundle(out, policy, file)
}

func (c *verifyCmd) verifyProof(out *console, policy *merkle.Policy, file []byte) error {
	record, err := client.VerifyProof(policy, file)
	if err != nil && !errors.Is(err, client.ErrEvidence) {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	if err != nil && !strings.HasPrefix(textfile.Trim(file), "c2sp.org/") {
		err = fmt.Errorf("%w; nor is it a zip, or a record or fork, or a receipt, which begin with {", err)
	}
	if err != nil {
		return c.failed(err)
	}
	if c.Content != "" {
		if err := c.checkContent(record); err != nil {
			return err
		}
	}
	until := api.Time{Time: bundle.SpeaksUntil(record.ReceivedAt, record.Checkpoint)}
	result := struct {
		SpeaksUntil      api.Time       `json:"speaks_until"`
		Action           jsontext.Value `json:"action"`
		Index            uint64         `json:"index"`
		ReceivedAt       api.Time       `json:"received_at"`
		Tree             treeSummary    `json:"tree"`
		SignatureChecked bool           `json:"signature_checked"`
	}{until, record.Action.Bytes(), record.Index, api.Time{Time: record.ReceivedAt}, summarize(record.Checkpoint), identity.IsDID(record.Action.Agent)}
	return out.result(result, func() {
		out.linef("This proof speaks up to %s, and of one action. That may have been challenged since.", until)
		out.linef("The proof holds: the log %s has this action.", record.Checkpoint.Origin)
		describe(out, record)
		if c.Content != "" {
			out.field("content", "is "+c.Content)
		}
		if result.SignatureChecked {
			out.field("signature", "made by the agent's key")
		} else {
			out.field("signature", "not checked: which key a name had takes a bundle or an audit")
		}
		out.field("tree", export.Count(record.Checkpoint.Size, "entry", "entries")+", "+record.Checkpoint.Vouching())
		out.linef("It does not show what became of the action later, or that the log kept the rules; an audit does.")
	})
}

func (c *verifyCmd) checkContent(record *client.Record) error {
	salt, refusal := schema.ParseSalt(c.Salt)
	if refusal != nil || record.Action.Salted != (salt != nil) {
		return fmt.Errorf("the proof holds, but checking its content takes a --salt of %d hex digits exactly if the action is salted; \"poccd get\" shows it", 2*schema.SaltSize)
	}
	hash, err := hashFile(c.Content, salt)
	if want := *record.Action.Content(); err == nil && hash != want {
		return &client.EvidenceError{Err: fmt.Errorf("the proof holds, but %s is not the action's content: it hashes to %s, not to %q", c.Content, hash, want)}
	}
	return err
}
