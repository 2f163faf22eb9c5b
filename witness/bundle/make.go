package bundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// A Ledger is what a bundle is made from.
type Ledger interface {
	Read(size uint64, use func(dag.History) error) error
	ProofFiles(under merkle.Checkpoint, indexes ...uint64) ([]merkle.ProofFile, error)
	Content(id string) (*schema.Content, error)
}

// A Maker makes the bundles of one ledger.
type Maker struct {
	Ledger    Ledger
	Authority *identity.Key
	Clock     clock.Sources
	// Schema is that of its bundles, and [V2] if it is empty.
	Schema Schema
}

// Make returns the zip for a subject, as of a checkpoint of the ledger. It verifies the
// entries as a stranger would before the authority signs for them.
func (k Maker) Make(ctx context.Context, under merkle.Checkpoint, subject api.Subject, content bool) ([]byte, error) {
	if err := subject.Check(); err != nil {
		return nil, err
	}
	k.Schema = cmp.Or(k.Schema, V2)
	b := &Bundle{Checkpoint: under, checkedAt: time.Now(), Packet: Packet{
		Schema: k.Schema, Origin: under.Origin, Authority: k.Authority.DID(), Subject: subject,
		TreeSize: under.Size, RootHash: RootHash(under.Head), Claim: claims[k.Schema], Files: map[string]string{},
	}}
	m := members{checkpointFile: []byte(under.Note)}
	nodes, err := k.addEvidence(m, under, subject)
	if err == nil && content {
		err = k.addContent(m, nodes)
	}
	if err != nil {
		return nil, err
	}
	if err := b.check(m); err != nil {
		return nil, fmt.Errorf("the ledger's own bundle does not verify: %v", err) //nolint:errorlint // no fault of the caller's
	}
	k.addTime(ctx, m, b)
	m[verifierFile] = text(b.Findings())
	if err := k.Ledger.Read(under.Size, func(h dag.History) error { m[summaryFile] = text(b.summary(h)); return nil }); err != nil {
		return nil, err
	}
	for name, data := range m {
		b.Files[name] = schema.HashOf(data)
	}
	if m[packetFile], err = json.Marshal(b.Packet, json.Deterministic(true), jsontext.Multiline(true)); err != nil {
		return nil, err
	}
	m[packetFile] = append(m[packetFile], '\n')
	m[signatureFile] = fmt.Appendf(nil, "%x\n", k.Authority.Sign(k.Schema.signedMessage(m[packetFile])))
	return m.zip(nodes[len(nodes)-1].ReceivedAt)
}

// addEvidence returns the nodes of the entries that it has added.
func (k Maker) addEvidence(m members, under merkle.Checkpoint, subject api.Subject) (nodes []dag.Node, _ error) {
	var indexes []uint64
	err := k.Ledger.Read(under.Size, func(h dag.History) error {
		if err := checkKnown(h, subject); err != nil {
			return err
		}
		selection, err := k.Schema.Select(h, under.Origin, subject)
		indexes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(selection.Claimed, selection.Anchors))))
		for _, index := range indexes {
			nodes = append(nodes, h.Node(index))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(indexes, api.MaxPageSize) {
		proofs, err := k.Ledger.ProofFiles(under, some...)
		if err != nil {
			return nil, err
		}
		for _, proof := range proofs {
			m[evidenceFile] = appendLine(m[evidenceFile], proof)
		}
		if len(m[evidenceFile]) > MaxSize {
			return nil, errTooLarge
		}
	}
	return nodes, nil
}

// checkKnown keeps a misspelt name from yielding a signed claim that nothing happened.
func checkKnown(h dag.History, s api.Subject) error {
	_, known := dag.Find(h, s.Action)
	traces := []dag.Topic{dag.InRun(s.Run), dag.ByAgent(s.Agent), dag.KeysOf(s.Agent), dag.PerformedBy(s.Agent)}
	if known || dag.NewCursor(h, traces...).Seek(0) < h.Size() {
		return nil
	}
	return problem.New(problem.NotFound, "the log does not know the %s %.300q", s.Kind(), s.Action+s.Run+s.Agent)
}

func (k Maker) addContent(m members, nodes []dag.Node) (err error) {
	salts, size := map[uint64]string{}, len(m[evidenceFile])
	for _, n := range nodes {
		content, err := k.Ledger.Content(n.ID)
		if errors.Is(err, problem.ContentErased) || errors.Is(err, problem.ContentNotStored) {
			continue
		}
		if err != nil {
			return err
		}
		if size += len(content.Data); size > MaxSize {
			return errTooLarge
		}
		if m[contentFile(n.Index)] = content.Data; content.Salt != nil {
			salts[n.Index] = hex.EncodeToString(content.Salt)
		}
	}
	m[saltsFile], err = json.Marshal(salts, json.Deterministic(true), jsontext.Multiline(true))
	return err
}

func (k Maker) addTime(ctx context.Context, m members, b *Bundle) {
	var e clock.Evidence
	e, b.Time = k.Clock.Date(ctx, sha256.Sum256(m[checkpointFile]))
	if b.Beacon = e.Beacon; e.Beacon == clock.Obtained {
		m[pulseFile], m[certificateFile] = []byte(e.Pulse), []byte(e.Certificate)
	}
	if b.TimestampAuthority = e.Authority; e.Authority == clock.Obtained {
		m[timestampFile] = e.Timestamp
	}
}
