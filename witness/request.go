package witness

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pocc-ledger/pocc/merkle"
)

const (
	addPath = "/add-checkpoint"
	// sizeType marks a 409 whose body is the size that the witness holds.
	sizeType = "text/x.tlog.size"
	textType = "text/plain; charset=utf-8"

	maxProofLines = 63
	// maxRequest has room for 16 post-quantum signatures.
	maxRequest = 128 << 10
)

// A Request asks a witness to move from the tree of size Old to the checkpoint in Note.
type Request struct {
	Old   uint64
	Proof []merkle.Hash
	Note  string
}

// Marshal returns the body of an add-checkpoint call.
func (r Request) Marshal() []byte {
	body := fmt.Appendf(nil, "old %d\n", r.Old)
	for _, hash := range r.Proof {
		body = fmt.Appendf(body, "%s\n", hash)
	}
	return fmt.Appendf(body, "\n%s", r.Note)
}

// ParseRequest is the inverse of [Request.Marshal].
func ParseRequest(body []byte) (Request, error) {
	head, note, _ := strings.Cut(string(body), "\n\n")
	lines := strings.SplitN(head, "\n", 2+maxProofLines)
	r := Request{Note: note}
	r.Old, _ = strconv.ParseUint(strings.TrimPrefix(lines[0], "old "), 10, 63)
	if lines[0] != fmt.Sprint("old ", r.Old) || len(lines) > 1+maxProofLines {
		return r, fmt.Errorf(`%w: it is the line "old SIZE", up to %d hashes, an empty line and a checkpoint, with LF line ends`, ErrMalformed, maxProofLines)
	}
	r.Proof = make([]merkle.Hash, len(lines)-1)
	for i := range r.Proof {
		if err := r.Proof[i].UnmarshalText([]byte(lines[i+1])); err != nil {
			return r, fmt.Errorf("%w: line %d is %w", ErrMalformed, i+2, err)
		}
	}
	return r, nil
}
