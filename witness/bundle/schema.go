package bundle

import (
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
)

// A Schema is a version of the bundle format. It fixes what the authority claims by its signature, and a
// bundle is judged by the claim of its own schema.
type Schema string

const (
	// V1 leaves out the tasks that an agent owes, and some of what ended a task or answered a challenge.
	// Records that were made from such a bundle stand for its evidence, so a ledger can still make one.
	V1 Schema = api.BundleV1
	// V2 is the schema of new bundles.
	V2 Schema = api.BundleV2
)

// claims are part of each schema: other words would let the authority promise less than an audit holds it to.
var claims = map[Schema]string{
	V1: "Up to tree_size, the log holds no entry that matches the subject, acts on a match, " +
		"is the first answer to a challenge to one or resolves it, or binds or revokes a key of their authors, " +
		"but those in evidence.jsonl.",
	V2: "Up to tree_size, evidence.jsonl holds every entry that matches the subject; every task that the subject's " +
		"agent owed in its period; all that acts on those; every challenge to their deliveries and receipts; " +
		"each task or challenge that a match claims, ends, reviews or resolves; " +
		"for each task in it the claim, the review and the ending, even one above it; " +
		"for each challenge in it the first answer and the resolution; every change of the rules; " +
		"and all that binds or revokes a key of their authors.",
}

// check refuses a schema that this release does not know.
func (s Schema) check() error {
	switch {
	case claims[s] != "":
		return nil
	case client.IsNewerVersion(string(s), "pocc-bundle/v", 2):
		return fmt.Errorf("%w: the bundle's schema is %.80q; upgrade poccd", client.ErrNewerFormat, s)
	}
	return failf(packetFile, "its schema is %.80q, and this release reads %s and %s", s, V1, V2)
}

// signedMessage returns what the authority signs.
func (s Schema) signedMessage(packet []byte) []byte { return append([]byte(s+"\n"), packet...) }

// Unclaimed says what a bundle of this schema about a subject may leave out, though a new one would hold it.
// It is empty for the newest schema.
func (s Schema) Unclaimed(subject api.Subject) string {
	const endings = "the cancellation of a delegation above a task, what else became of a task that a match " +
		"acts on, a challenge to a task's delivery or receipt, and the answer to a challenge that is itself a match"
	switch {
	case s != V1:
		return ""
	case subject.Agent != "":
		return "the tasks that the agent was delegated or took on before its period, " +
			"the offers that it claimed, " + endings
	}
	return endings
}
