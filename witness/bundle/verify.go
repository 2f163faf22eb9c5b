package bundle

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// A Bundle is what a zip has been verified to show.
type Bundle struct {
	Packet
	// Hash is the SHA-256 of packet.json. It stands for the bundle, however that was zipped.
	Hash       [sha256.Size]byte
	Checkpoint merkle.Checkpoint
	Charter    dag.Charter
	// Entries are in log order.
	Entries []Entry
	Time    clock.Shown

	keys *dag.Keyring
	// checkedAt is when it was verified, by the verifier's own clock.
	checkedAt time.Time
}

// SpeaksUntil returns the time up to which the bundle shows what the log holds: when the log received the
// newest entry in the bundle. The log's times never go back, so nothing after the tree was received earlier.
//
// No later time counts. An operator can have an old tree timestamped or cosigned anew, or pack it today.
func (b *Bundle) SpeaksUntil() time.Time {
	return SpeaksUntil(b.Entries[len(b.Entries)-1].ReceivedAt, b.Checkpoint)
}

// SpeaksUntil returns the time up to which evidence speaks whose newest entry has the given received_at.
// That is the log's own clock, so it counts only as far as the checkpoint's witnesses agree.
func SpeaksUntil(receivedAt time.Time, c merkle.Checkpoint) time.Time {
	for _, w := range c.Witnesses {
		if seenBy := w.Time.Add(time.Second); seenBy.Before(receivedAt) { // a cosignature counts whole seconds
			receivedAt = seenBy
		}
	}
	return receivedAt
}

// Holds reports whether the bundle has the entry at an index of the log.
func (b *Bundle) Holds(index uint64) bool {
	_, held := slices.BinarySearchFunc(b.Entries, index, func(e Entry, index uint64) int {
		return cmp.Compare(e.Index, index)
	})
	return held
}

// KeyOf returns the key with which the author of an entry could sign at the checkpoint.
func (b *Bundle) KeyOf(agent string) (identity.PublicKey, *problem.Error) { return b.keys.KeyOf(agent) }

// DistrustedKeys returns the keys that the bundle shows to be revoked or replaced, or rotated to by a stolen key.
func (b *Bundle) DistrustedKeys() (keys []string) {
	for _, e := range b.Entries {
		if s := e.Action.Statement; s != nil && dag.IsKeyStatement(s.Type) && b.keys.IsDistrusted(s.Key) {
			keys = append(keys, s.Key)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// EvidenceHash stands for the entries and their proofs. It is the same in every bundle
// about one subject under one tree.
func (p Packet) EvidenceHash() string { return "sha256:" + p.Files[evidenceFile] }

// A Trust is what the verifier of a bundle brings to it.
type Trust struct {
	// Policies may name several logs, each with its own witnesses.
	Policies []*merkle.Policy
	// TimeRoots vouch for a pulse and a timestamp. Nil stands for the system's roots.
	TimeRoots *x509.CertPool
}

// Verify checks a bundle against a policy, with no network. Its error is an [*Error], or for a bundle
// that takes a newer release one that matches client.ErrNewerFormat.
func Verify(file []byte, policy *merkle.Policy) (*Bundle, error) {
	return Trust{Policies: []*merkle.Policy{policy}}.Verify(file)
}

// Verify is [Verify] with more to trust.
func (t Trust) Verify(file []byte) (*Bundle, error) {
	a, err := openArchive(file)
	if err != nil {
		return nil, err
	}
	b := &Bundle{checkedAt: time.Now()}
	if err := b.readPacket(a); err != nil {
		return nil, err
	}
	// A bundle of a stranger's log is refused before the bulk of it is unpacked.
	note, err := b.readMember(a, checkpointFile)
	if err != nil {
		return nil, err
	}
	if b.Checkpoint, err = t.Open(string(note)); err != nil {
		return nil, &Error{Member: checkpointFile, Err: err}
	}
	m, err := b.readMembers(a)
	if err == nil {
		err = b.check(m)
	}
	if err == nil {
		err = b.checkTime(m, t.TimeRoots)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Open opens a checkpoint with the first of the policies that names its log.
func (t Trust) Open(note string) (merkle.Checkpoint, error) {
	origin, _, _ := strings.Cut(note, "\n")
	for _, policy := range t.Policies {
		if slices.Contains(policy.Origins(), origin) {
			return policy.Open(note)
		}
	}
	return merkle.Logs(t.Policies...).Open(note)
}

// readPacket checks the packet against the key that it names itself. That shows only
// which member is damaged; [Bundle.check] finds out whose key it is.
func (b *Bundle) readPacket(a archive) error {
	packet, err := a.read(packetFile)
	if err != nil {
		return err
	}
	spelled, err := a.read(signatureFile)
	if err != nil {
		return err
	}
	if bytes.Count(packet, []byte(",")) > maxMembers {
		return &Error{Member: packetFile, Err: errTooManyMembers}
	}
	// The schema comes first, since the other members may be of other types in a newer one.
	var head struct {
		Schema Schema `json:"schema"`
	}
	if err := json.Unmarshal(packet, &head); err != nil {
		return &Error{Member: packetFile, Err: err}
	}
	if err := head.Schema.check(); err != nil {
		return err
	}
	if err := json.Unmarshal(packet, &b.Packet); err != nil {
		return &Error{Member: packetFile, Err: err}
	}
	authority, _ := identity.ParseDID(b.Authority) // no key verifies nothing
	signature, err := hex.DecodeString(strings.TrimSuffix(string(spelled), "\n"))
	if err != nil || !authority.Verify(b.Schema.signedMessage(packet), signature) {
		return failf(packetFile, "it does not fit the signature in %q; one of the two was changed", signatureFile)
	}
	if refusal := b.Subject.Check(); refusal != nil {
		return &Error{Member: packetFile, Err: refusal}
	}
	if b.Claim != claims[b.Schema] {
		return failf(packetFile, "its claim is not that of %s", b.Schema)
	}
	b.Hash = sha256.Sum256(packet)
	return nil
}

func (b *Bundle) readMembers(a archive) (members, error) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if _, listed := b.Files[name]; !listed && name != packetFile && name != signatureFile {
			return nil, failf(name, "it was added: %s does not list it", packetFile)
		}
	}
	m := members{}
	for _, name := range slices.Sorted(maps.Keys(b.Files)) {
		var err error
		if m[name], err = b.readMember(a, name); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (b *Bundle) readMember(a archive, name string) ([]byte, error) {
	data, err := a.read(name)
	if err == nil && schema.HashOf(data) != b.Files[name] {
		err = failf(name, "it was changed: it does not have the hash in %s", packetFile)
	}
	return data, err
}

// check holds the entries against the checkpoint, and the packet against both.
func (b *Bundle) check(m members) error {
	err := b.checkEvidence(m[evidenceFile])
	if errors.Is(err, client.ErrNewerFormat) {
		return err
	}
	if err != nil {
		return &Error{Member: evidenceFile, Err: err}
	}
	if b.Authority != b.Charter.Authority {
		return failf(packetFile, "it is signed by %s, but the log's authority is %s", b.Authority, b.Charter.Authority)
	}
	if c := b.Checkpoint; b.Origin != c.Origin || b.TreeSize != c.Size || b.RootHash != RootHash(c.Head) {
		return failf(packetFile, "it is about another tree than the checkpoint")
	}
	return b.attachContent(m)
}

// checkTime checks the pulse, which dates the packet, and the timestamp of the checkpoint.
func (b *Bundle) checkTime(m members, roots *x509.CertPool) (err error) {
	digest := sha256.Sum256(m[checkpointFile])
	e := clock.Evidence{Beacon: b.Beacon, Pulse: string(m[pulseFile]), Certificate: string(m[certificateFile])}
	if _, err := e.Check(digest, roots); err != nil {
		return &Error{Member: pulseFile, Err: err}
	}
	e.Authority, e.Timestamp = b.TimestampAuthority, m[timestampFile]
	if b.Time, err = e.Check(digest, roots); err != nil {
		return &Error{Member: timestampFile, Err: err}
	}
	return nil
}
