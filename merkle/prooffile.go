package merkle

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/internal/textfile"
)

// ProofPrefix begins a proof file of any version.
const ProofPrefix = "c2sp.org/tlog-proof@v"

const proofHeader = ProofPrefix + "1"

// A ProofFile shows offline that one entry is in a log.
type ProofFile struct {
	// Entry travels in the format's extra line. Nothing vouches for it until
	// Check has hashed it.
	Entry      []byte
	Index      uint64
	Hashes     []Hash
	Checkpoint string
}

// Marshal returns the proof in the tlog-proof format.
func (p ProofFile) Marshal() []byte {
	file := fmt.Appendf(nil, "%s\nextra %s\nindex %d\n", proofHeader, base64.StdEncoding.EncodeToString(p.Entry), p.Index)
	for _, hash := range p.Hashes {
		file = fmt.Appendf(file, "%s\n", hash)
	}
	return fmt.Appendf(file, "\n%s", p.Checkpoint)
}

// Check returns the proof's checkpoint if policy accepts it and the entry is in
// its tree.
func (p ProofFile) Check(policy *Policy) (Checkpoint, error) {
	checkpoint, err := policy.Open(p.Checkpoint)
	if err != nil {
		return Checkpoint{}, err
	}
	return checkpoint, CheckInclusion(checkpoint.Head, p.Index, LeafHash(p.Entry), p.Hashes)
}

// ParseProofFile reads a saved tlog-proof whose extra line holds the entry.
func ParseProofFile(file []byte) (ProofFile, error) {
	lines := textfile.Lines(file)
	at := -1
	// next moves to the next line that is not blank, and cuts prefix from it.
	next := func(prefix string) (string, bool) {
		for at < len(lines)-1 {
			if at++; lines[at] != "" {
				return strings.CutPrefix(lines[at], prefix)
			}
		}
		return "", false
	}
	fail := func(why string) (ProofFile, error) { return ProofFile{}, fmt.Errorf("line %d: %s", at+1, why) }

	if rest, ok := next(proofHeader); !ok || rest != "" {
		return fail("not a proof file, which begins with " + proofHeader)
	}
	var p ProofFile
	var err error
	extra, ok := next("extra ")
	if p.Entry, err = strictBase64.DecodeString(extra); !ok || err != nil {
		return fail(`expected "extra" and the entry in base64, all on one line`)
	}
	index, named := next("index ")
	if p.Index, ok = parseDecimal(index); !named || !ok {
		return fail(`expected "index" and a plain decimal number, after an "extra" that is all on one line`)
	}
	for at++; at < len(lines) && lines[at] != ""; at++ {
		var hash Hash
		if hash.UnmarshalText([]byte(lines[at])) != nil {
			return fail("expected a hash in base64, or the empty line before the checkpoint")
		}
		p.Hashes = append(p.Hashes, hash)
	}
	if _, ok := next(""); !ok {
		return fail("the file ends before its checkpoint")
	}
	p.Checkpoint = noteFrom(lines[at:])
	if _, err := parseCheckpoint(p.Checkpoint); err != nil {
		return fail("the checkpoint should begin here, after the first empty line: " + err.Error())
	}
	return p, nil
}

// SavedCheckpoint returns the signed note in a saved checkpoint or proof file.
func SavedCheckpoint(file []byte) (string, error) {
	if strings.HasPrefix(textfile.Trim(file), proofHeader) {
		p, err := ParseProofFile(file)
		return p.Checkpoint, err
	}
	c, err := parseCheckpoint(noteFrom(textfile.Lines(file)))
	return c.Note, err
}

// noteFrom restores a checkpoint's signed bytes from saved lines. It has one
// empty line, before its signatures, so any other was added in saving.
func noteFrom(lines []string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "— ") }); i >= 0 {
		lines = slices.Insert(lines, i, "")
	}
	return strings.Join(lines, "\n") + "\n"
}
