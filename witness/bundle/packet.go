// Package bundle makes and verifies evidence bundles: one zip that shows, with no
// network, what a ledger holds about an action, a run or an agent.
//
//	packet.json       what the bundle is about, and the SHA-256 of each member below
//	packet.sig        the authority's signature of that, which makes it a claim
//	checkpoint        the signed tree, with its cosignatures
//	evidence.jsonl    the entries, each with its inclusion proof
//	content/INDEX     an entry's content, and content/salts.json their salts
//	nist-pulse.json, nist-certificate.pem, timestamp.tsr    time from outside
//	verifier.txt, summary.txt    for people
//
// Every key comes from the verifier's policy, or from an entry that is proved under it.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// The limits on a bundle.
const (
	MaxEntries = 100_000
	// MaxZipSize is the most bytes in the file, and MaxSize the most in its members.
	MaxZipSize = 64 << 20
	MaxSize    = 256 << 20
)

const (
	packetFile      = "packet.json"
	signatureFile   = "packet.sig"
	checkpointFile  = "checkpoint"
	evidenceFile    = "evidence.jsonl"
	saltsFile       = "content/salts.json"
	pulseFile       = "nist-pulse.json"
	certificateFile = "nist-certificate.pem"
	timestampFile   = "timestamp.tsr"
	verifierFile    = "verifier.txt"
	summaryFile     = "summary.txt"
)

func contentFile(index uint64) string { return "content/" + strconv.FormatUint(index, 10) }

// A Packet is a bundle's table of contents. By signing it, the authority claims that the
// bundle holds all that [Schema.Select] finds for the subject in the tree.
type Packet struct {
	Schema    Schema      `json:"schema"`
	Origin    string      `json:"origin"`
	Authority string      `json:"authority"`
	Subject   api.Subject `json:"subject"`
	TreeSize  uint64      `json:"tree_size"`
	RootHash  string      `json:"root_hash"`
	// Claim says for people what the signature means.
	Claim              string       `json:"claim"`
	Beacon             clock.Status `json:"beacon"`
	TimestampAuthority clock.Status `json:"timestamp_authority"`
	// Files holds the SHA-256 of each other member but the signature.
	Files map[string]string `json:"files"`
}

// Digest spells a SHA-256 hash as records do.
func Digest(hash [sha256.Size]byte) string { return "sha256:" + hex.EncodeToString(hash[:]) }

// RootHash spells the root of a tree as records do.
func RootHash(head merkle.Head) string { return Digest(head.Root) }

// An Error is a bundle that does not hold.
type Error struct {
	// Member is the one at fault, or empty if the file as a whole is.
	Member string
	Err    error
}

func failf(member, format string, args ...any) *Error {
	return &Error{Member: member, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string {
	if e.Member == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("the bundle's %.200q: %v", e.Member, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
