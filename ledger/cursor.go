package ledger

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

// A bookmark is a place in a listing: the next entry to look at, and the tree
// size and time as of which the listing is made. A cursor spells one, so the
// server keeps nothing and cursors survive a restart.
type bookmark struct {
	next, size uint64
	now        time.Time
}

// cursor ends in a check of the ledger and the filter, since on another of
// either it would silently skip entries.
func (l *Ledger) cursor(b bookmark, f api.Filter) string {
	var raw []byte
	for _, number := range [...]uint64{b.next, b.size, uint64(b.now.UnixMilli())} {
		raw = binary.BigEndian.AppendUint64(raw, number)
	}
	check := sha256.Sum256(append([]byte(l.charter.LogKey+"\n"+f.Values().Encode()+"\n"), raw...))
	return base64.RawURLEncoding.EncodeToString(append(raw, check[:6]...))
}

func (l *Ledger) readCursor(cursor string, f api.Filter, newest uint64) (bookmark, error) {
	var raw [24]byte
	decoded, _ := base64.RawURLEncoding.DecodeString(cursor) // what it cannot read fails the check
	copy(raw[:], decoded)
	b := bookmark{
		next: binary.BigEndian.Uint64(raw[0:]), size: binary.BigEndian.Uint64(raw[8:]),
		now: time.UnixMilli(int64(binary.BigEndian.Uint64(raw[16:]))),
	}
	if l.cursor(b, f) != cursor || b.size > newest {
		return b, problem.BadParameter("cursor", "is not a next_cursor that this ledger gave for these filters; repeat the filters of the first page, or start again without it")
	}
	return b, nil
}
