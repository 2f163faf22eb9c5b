package merkle

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
)

// MaxClockError is how far a witness's clock may be from the verifier's.
const MaxClockError = 5 * time.Minute

// The type bytes of verifier keys.
const (
	typeEd25519     = 1
	typeCosignature = 4
	typeMLDSA       = 6
)

// A Cosignature is a witness's word that, at a time, a checkpoint was the largest
// that it had seen of a log, and extended all the others.
type Cosignature struct {
	// Witness is the policy's name for it.
	Witness string    `json:"name"`
	Time    time.Time `json:"time"`

	line string
}

// A Witness is a line of a policy.
type Witness struct {
	Name string
	// URL is where it takes checkpoints, or empty.
	URL string

	key trustedKey
}

// in returns the witness's cosignature among the verified signatures of a note.
func (w Witness) in(n *note.Note) (Cosignature, bool) {
	signature, ok := w.key.in(n)
	at, _ := formats.CoSigV1Timestamp(signature) // one that has been verified has a time
	return Cosignature{Witness: w.Name, Time: at.UTC(), line: lineOf(signature)}, ok && at.Unix() > 0
}

// Cosignature returns the witness's own cosignature of c from among signature lines.
func (w Witness) Cosignature(c Checkpoint, lines string) (Cosignature, error) {
	// An empty line among them would have the signature checked against a longer text.
	if opened, err := openNote(c.Bare()+lines, []trustedKey{w.key}); err == nil && opened.Text == c.text() {
		if cosignature, ok := w.in(opened); ok {
			return cosignature, nil
		}
	}
	return Cosignature{}, errors.New("its answer holds no valid cosignature by the key in the policy")
}

func lineOf(s note.Signature) string { return "— " + s.Name + " " + s.Base64 + "\n" }

// text returns what the note's signatures are of.
func (c Checkpoint) text() string { return c.Note[:strings.LastIndex(c.Note, "\n\n")+1] }

// Bare returns the note with the log's signature and no other.
func (c Checkpoint) Bare() string { return c.bare }

// With returns the checkpoint with a cosignature, in place of any earlier one by that
// witness. Its note keeps only the signatures that have been verified.
func (c Checkpoint) With(cosignature Cosignature) Checkpoint {
	c.Witnesses = slices.DeleteFunc(slices.Clone(c.Witnesses), func(old Cosignature) bool { return old.Witness == cosignature.Witness })
	c.Witnesses, c.Note = append(c.Witnesses, cosignature), c.bare
	for _, w := range c.Witnesses {
		c.Note += w.line
	}
	return c
}

// Vouching says in plain words who stands behind the checkpoint.
func (c Checkpoint) Vouching() string {
	if len(c.Witnesses) == 0 {
		return "signed by the log alone"
	}
	seen := make([]string, len(c.Witnesses))
	for i, w := range c.Witnesses {
		seen[i] = w.Witness + " at " + w.Time.Format(time.RFC3339)
	}
	return "signed by the log, and seen by " + strings.Join(seen, ", ")
}

// A Cosigner makes the Ed25519 cosignatures of one witness.
type Cosigner struct {
	name string
	key  *identity.Key
	// Key is its verifier key (vkey).
	Key string
}

// NewCosigner returns the cosigner of the witness with a name and a key.
func NewCosigner(name string, key *identity.Key) (*Cosigner, error) {
	if CheckOrigin(name) != nil {
		return nil, fmt.Errorf("a witness's name must be 1 to 255 printable ASCII characters with no space or +, such as witness.example.com/1; %q is not", name)
	}
	vkey, err := LogKey(name, key.Public())
	if err == nil {
		vkey, err = formats.VKeyToCosignatureV1(vkey)
	}
	return &Cosigner{name: name, key: key, Key: vkey}, err
}

// Cosign returns the signature line which says that the witness saw c at a time.
func (s *Cosigner) Cosign(c Checkpoint, at time.Time) string {
	id := keyID(s.name, append([]byte{typeCosignature}, s.key.Public().Bytes()...))
	signature := append(binary.BigEndian.AppendUint64(id, uint64(at.Unix())), s.key.Sign(fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", at.Unix(), c.text()))...)
	return lineOf(note.Signature{Name: s.name, Base64: base64.StdEncoding.EncodeToString(signature)})
}

func keyID(name string, typedKey []byte) []byte {
	sum := sha256.Sum256(append([]byte(name+"\n"), typedKey...))
	return sum[:4:4]
}
