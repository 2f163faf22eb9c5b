package merkle

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
)

// A Checkpoint is a tree head that a log has signed.
type Checkpoint struct {
	Origin string
	Head
	// LogKey is the verifier key (vkey) whose signature the note bears.
	LogKey string
	// Witnesses are the cosignatures that it bears from the policy's witnesses.
	Witnesses []Cosignature
	// Note is the signed note, byte for byte.
	Note string

	bare string
}

// CheckOrigin checks that a log may have this name.
func CheckOrigin(origin string) error {
	unfit := func(r rune) bool { return r <= ' ' || r > '~' || r == '+' }
	if origin == "" || len(origin) > 255 || strings.ContainsFunc(origin, unfit) {
		return fmt.Errorf("origin %q must be 1 to 255 printable ASCII characters with no space or +, such as ledger.example.com/prod", origin)
	}
	return nil
}

// A Signer signs the checkpoints of one log.
type Signer struct {
	key noteKey
	// LogKey is the signer's verifier key (vkey).
	LogKey string
}

// noteKey makes an identity.Key a note.Signer.
type noteKey struct {
	note.Verifier
	private *identity.Key
}

func (k noteKey) Sign(message []byte) ([]byte, error) { return k.private.Sign(message), nil }

// LogKey returns the verifier key (vkey) of a log with this name and key.
func LogKey(origin string, key identity.PublicKey) (string, error) {
	if err := CheckOrigin(origin); err != nil {
		return "", err
	}
	return note.NewEd25519VerifierKey(origin, key.Bytes())
}

// NewSigner returns the signer of the log called origin.
func NewSigner(origin string, key *identity.Key) (*Signer, error) {
	vkey, err := LogKey(origin, key.Public())
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(vkey)
	if err != nil {
		return nil, err
	}
	return &Signer{key: noteKey{verifier, key}, LogKey: vkey}, nil
}

// Sign returns the checkpoint for head. A log must never sign two heads of
// which neither extends the other, so head must be durable by now.
func (s *Signer) Sign(head Head) Checkpoint {
	text := fmt.Sprintf("%s\n%d\n%s\n", s.key.Name(), head.Size, head.Root)
	signed, _ := note.Sign(&note.Note{Text: text}, s.key) // fails only for a name that NewSigner refuses
	return Checkpoint{Origin: s.key.Name(), Head: head, LogKey: s.LogKey, Note: string(signed), bare: string(signed)}
}

// parseCheckpoint reads what a signed note claims, and checks no signature.
func parseCheckpoint(signed string) (Checkpoint, error) {
	lines := strings.SplitN(signed, "\n", 4)
	if len(lines) < 4 || lines[0] == "" {
		return Checkpoint{}, errors.New("not a checkpoint: that is three lines (origin, size and root), an empty line and signatures")
	}
	c := Checkpoint{Origin: lines[0], Note: signed}
	var ok bool
	if c.Size, ok = parseDecimal(lines[1]); !ok {
		return Checkpoint{}, errors.New("line 2 of the checkpoint is not a size in plain decimal")
	}
	if err := c.Root.UnmarshalText([]byte(lines[2])); err != nil {
		return Checkpoint{}, fmt.Errorf("line 3 of the checkpoint, its root, is %w", err)
	}
	return c, nil
}

// parseDecimal reads a number as C2SP spells it: no sign and no leading zero.
func parseDecimal(text string) (uint64, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return n, err == nil && strconv.FormatUint(n, 10) == text
}

// Claims returns what a checkpoint says, whoever has signed it.
func Claims(signed string) (origin string, _ Head, _ error) {
	c, err := parseCheckpoint(signed)
	return c.Origin, c.Head, err
}
