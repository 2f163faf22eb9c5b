package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// maxProofFile is far above the largest entry with a hundred cosignatures.
const maxProofFile = 1 << 20

// trust is the flag of a command that takes nothing on a server's word.
type trust struct {
	Policy string `env:"POCC_POLICY" required:"" placeholder:"FILE" help:"The trust policy that names the log's key: the ledger's trust.policy, from its operator."`
}

type verifyCmd struct {
	Proof string `arg:"" help:"A proof file, from \"poccd prove\"."`
	trust
	Content string `placeholder:"FILE" help:"Also check that this file is the action's content."`
	Salt    string `placeholder:"HEX" help:"The salt of that content, as \"poccd get\" shows it."`
}

func (*verifyCmd) Help() string {
	return `It checks the checkpoint against the policy, the action against the checkpoint, and the signature of a did:key agent. It exits with 0 if all holds, 1 if the evidence fails, and 2 if it could not check.

Examples:

    poccd verify --policy trust.policy claim.tlog-proof
    poccd verify --policy trust.policy claim.tlog-proof --content findings.md --salt "$SALT"`
}

func (c *verifyCmd) Run(out *console) error {
	policy, err := merkle.ReadPolicy(c.Policy)
	if err != nil {
		return err
	}
	record, err := textfile.Load(c.Proof, maxProofFile, func(file []byte) (*client.Record, error) { return client.VerifyProof(policy, file) })
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return err
	}
	if err != nil {
		return &client.EvidenceError{Err: err}
	}
	if c.Content != "" {
		if err := c.checkContent(record); err != nil {
			return err
		}
	}
	result := struct {
		Action           jsontext.Value `json:"action"`
		Index            uint64         `json:"index"`
		ReceivedAt       api.Time       `json:"received_at"`
		Tree             treeSummary    `json:"tree"`
		SignatureChecked bool           `json:"signature_checked"`
	}{record.Action.Bytes(), record.Index, api.Time{Time: record.ReceivedAt}, summarize(record.Checkpoint), identity.IsDID(record.Action.Agent)}
	return out.result(result, func() {
		out.linef("The proof holds: the log %s has this action.", record.Checkpoint.Origin)
		describe(out, record)
		if c.Content != "" {
			out.field("content", "is "+c.Content)
		}
		if result.SignatureChecked {
			out.field("signature", "made by the agent's key")
		} else {
			out.field("signature", "not checked: which key a name had takes an audit")
		}
		out.field("tree", count(record.Checkpoint.Size, "entry", "entries")+", "+vouching(record.Checkpoint))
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
