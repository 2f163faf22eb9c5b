package bundle

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// An Entry is an entry of a bundle that has been verified. Content that came with it is
// attached to its action.
type Entry struct {
	schema.Entry
	Index uint64
	// Matches says that it is of the bundle's subject. The others are context.
	Matches bool
}

// appendLine writes a line of evidence.jsonl. The entry is JSON, and goes in byte for byte.
func appendLine(file []byte, proof merkle.ProofFile) []byte {
	file = append(append(fmt.Appendf(file, `{"index":%d,"entry":`, proof.Index), proof.Entry...), `,"inclusion":[`...)
	for i, hash := range proof.Hashes {
		if i > 0 {
			file = append(file, ',')
		}
		file, _ = hash.AppendText(append(file, '"')) // never fails
		file = append(file, '"')
	}
	return append(file, "]}\n"...)
}

func readLine(text []byte, head merkle.Head) (Entry, error) {
	var line struct {
		Index     uint64         `json:"index"`
		Entry     jsontext.Value `json:"entry"`
		Inclusion []merkle.Hash  `json:"inclusion"`
	}
	if err := json.Unmarshal(text, &line); err != nil {
		return Entry{}, err
	}
	if err := merkle.CheckInclusion(head, line.Index, merkle.LeafHash(line.Entry), line.Inclusion); err != nil {
		return Entry{}, err
	}
	entry, err := schema.ParseEntry(line.Entry)
	if err != nil || statementOf(entry.Action).Rules > dag.RulesVersion {
		if rules := client.NewerRules(line.Entry); rules > 0 {
			return Entry{}, fmt.Errorf("%w: entry %d brings in version %d of the rules; upgrade poccd",
				client.ErrNewerFormat, line.Index, rules)
		}
	}
	return Entry{Entry: entry, Index: line.Index}, err
}

// checkEvidence reads the entries, and checks all that they can show by themselves.
func (b *Bundle) checkEvidence(file []byte) error {
	if bytes.Count(file, []byte("\n")) > MaxEntries {
		return fmt.Errorf("it has over %d entries, which is the limit", MaxEntries)
	}
	lines := slices.Collect(bytes.Lines(file))
	b.Entries = make([]Entry, len(lines))
	errs := make([]error, len(lines))
	parallel.For(len(lines), func(i int) { b.Entries[i], errs[i] = readLine(lines[i], b.Checkpoint.Head) })
	for i, err := range errs {
		if err == nil && i > 0 && b.Entries[i].Index <= b.Entries[i-1].Index {
			err = errors.New("it is out of log order")
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	for _, check := range []func() error{b.readCharter, b.checkSignatures, b.followReferences} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// readCharter learns the authority's key from an entry that the log key vouches for.
func (b *Bundle) readCharter() (err error) {
	if len(b.Entries) == 0 || b.Entries[0].Index != 0 {
		return errors.New("it does not begin with entry 0")
	}
	if b.Charter, err = dag.ReadCharter(b.Entries[0].Action); err != nil {
		return err
	}
	if b.Charter.Origin != b.Checkpoint.Origin || b.Charter.LogKey != b.Checkpoint.LogKey {
		return errors.New("entry 0 is the genesis of another log than the one in the policy")
	}
	return nil
}

// checkSignatures checks each action against the key that its agent had at its place.
func (b *Bundle) checkSignatures() error {
	b.keys = b.Charter.NewKeyring()
	checks := make([]identity.Check, len(b.Entries))
	for i, e := range b.Entries {
		key, refusal := b.keys.KeyOf(e.Action.Agent)
		if checks[i].Key = key; refusal == nil && e.Action.Statement != nil && dag.IsKeyStatement(e.Action.Statement.Type) {
			refusal = b.keys.Add(e.Entry)
		}
		if refusal != nil {
			return fmt.Errorf("entry %d, by the key statements before it: %s", e.Index, refusal.Detail)
		}
	}
	verifier := identity.NewVerifier()
	parallel.Ranges(len(checks), func(start, end int) {
		for i, e := range b.Entries[start:end] {
			checks[start+i].Message, checks[start+i].Signature = e.Action.Message(b.Charter.Origin), e.Action.Signature()
		}
		verifier.Verify(checks[start:end])
	})
	if i := slices.IndexFunc(checks, func(c identity.Check) bool { return !c.Valid }); i >= 0 {
		return fmt.Errorf("entry %d: the log holds the action, but its agent did not sign it", b.Entries[i].Index)
	}
	return nil
}

// followReferences marks the matches, and holds each pin against the entry that it
// names. It goes backwards, so a lineage is known before its entries are reached.
func (b *Bundle) followReferences() error {
	places := make(map[string]int, len(b.Entries))
	for i, e := range b.Entries {
		if _, taken := places[e.Action.ID]; taken {
			return fmt.Errorf("entry %d has the id of an earlier one", e.Index)
		}
		places[e.Action.ID] = i
	}
	s := b.Subject
	if start, ok := places[s.Action]; ok {
		b.Entries[start].Matches = true
	} else if s.Action != "" {
		return fmt.Errorf("it lacks the action %q, which the bundle is about", s.Action)
	}
	filter := api.Filter{Run: s.Run, Agent: s.Agent, From: s.From.Time, To: s.To.Time}
	for i := range slices.Backward(b.Entries) {
		e := &b.Entries[i]
		e.Matches = e.Matches || s.Action == "" && filter.Admits(e.Entry)
		for _, ref := range e.Action.References() {
			place, held := places[ref.ID]
			lineage := e.Matches && s.Action != ""
			switch {
			case !held && lineage:
				return fmt.Errorf("it lacks %q, which is in the lineage through entry %d", ref.ID, e.Index)
			case !held:
				continue
			case place >= i:
				return fmt.Errorf("entry %d refers to %q, which does not come before it", e.Index, ref.ID)
			}
			named := &b.Entries[place]
			if named.Matches = named.Matches || lineage; cmp.Or(e.Action.Pins[ref.ID], named.Action.Pin()) != named.Action.Pin() {
				return fmt.Errorf("entry %d pins another action than the log's %q", e.Index, ref.ID)
			}
		}
	}
	return nil
}

// attachContent checks each piece of content against its action's hash.
func (b *Bundle) attachContent(m members) error {
	var salts map[uint64]string
	if file, ok := m[saltsFile]; ok {
		if err := json.Unmarshal(file, &salts); err != nil {
			return &Error{Member: saltsFile, Err: err}
		}
	}
	attached := map[string]bool{saltsFile: true}
	for i := range b.Entries {
		e := &b.Entries[i]
		data, ok := m[contentFile(e.Index)]
		if !ok {
			continue
		}
		content := &schema.Content{Data: data}
		if salt := salts[e.Index]; salt != "" {
			content.Salt, _ = hex.DecodeString(salt) // a wrong salt gives a wrong hash
		}
		with, err := e.Action.With(content)
		if err != nil {
			return failf(contentFile(e.Index), "it is not the content of entry %d", e.Index)
		}
		e.Action, attached[contentFile(e.Index)] = with, true
	}
	// Whoever unpacks the bundle would take any other file there for content that was checked.
	for name := range m {
		if !attached[name] && strings.HasPrefix(name, "content/") {
			return failf(name, "it is the content of no entry in the bundle")
		}
	}
	return nil
}
