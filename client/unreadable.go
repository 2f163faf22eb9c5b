package client

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// This file tells what was damaged in transit from what was altered. Only the second is evidence.

// CheckArrived returns an error that matches [ErrUnreadable] for what a transport leaves in place of a
// file: nothing, a web page, or bytes that are still compressed.
func CheckArrived(file []byte) error {
	switch kind := http.DetectContentType(file); {
	case len(bytes.TrimSpace(file)) == 0:
		return fmt.Errorf("%w: it is empty", ErrUnreadable)
	case strings.HasPrefix(kind, "text/html") && utf8.Valid(file): // hashes could begin like a page by chance
		return fmt.Errorf("%w: it is an HTML page, such as a proxy or a sign-in form sends", ErrUnreadable)
	case kind == "application/x-gzip":
		return fmt.Errorf("%w: it is still compressed with gzip", ErrUnreadable)
	}
	return nil
}

// CheckWholeNote returns an error that matches [ErrUnreadable] unless a file has the form of a signed
// checkpoint, down to the line break after its last signature.
func CheckWholeNote(file []byte) error {
	if err := CheckArrived(file); err != nil {
		return fmt.Errorf("the checkpoint: %w", err)
	}
	note, err := merkle.SavedCheckpoint(file)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if !strings.Contains(note, "\n\n— ") || !bytes.HasSuffix(file, []byte("\n")) {
		return fmt.Errorf("%w: the checkpoint is cut short", ErrUnreadable)
	}
	return nil
}

// checkWholeProof is for a proof file that has failed. It returns an error if the cause is that the
// file did not arrive whole, or is of a newer format.
func checkWholeProof(file []byte) error {
	if err := CheckArrived(file); err != nil {
		return err
	}
	text := textfile.Trim(file)
	header, _, _ := strings.Cut(text, "\n")
	if IsNewerVersion(header, merkle.ProofPrefix, 1) {
		return fmt.Errorf("%w: the proof is a %.80q; upgrade poccd", ErrNewerFormat, header)
	}
	shared := min(len(text), len(merkle.ProofPrefix)) // it may be cut within the prefix
	beginsAsProof := text[:shared] == merkle.ProofPrefix[:shared]
	if beginsAsProof && !endsInSignature(text) {
		return fmt.Errorf("%w: the proof is cut short; fetch it again", ErrUnreadable)
	}
	return nil
}

// endsInSignature reports whether the last signature line of a text is long enough to be whole. A saved
// file may lack its last line break, so that cannot be asked for.
func endsInSignature(text string) bool {
	// These are the lengths in base64 of a log's signature, and of a cosignature.
	const signature, cosignature = 92, 104
	start := strings.LastIndex(text, "\n—")
	if start < 0 {
		return false
	}
	fields := strings.Fields(text[start:])
	if len(fields) < 3 {
		return false
	}
	encoded := fields[2]
	return len(encoded) >= cosignature || len(encoded) == signature && strings.HasSuffix(encoded, "=")
}
