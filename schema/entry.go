package schema

import (
	"bytes"
	"errors"
	"time"
)

const (
	entryStart = `{"action":`
	entryTime  = `,"received_at":"`
	entryEnd   = `"}`
	entryTail  = len(entryTime) + len(millisLayout) + len(entryEnd)
)

// An Entry is an action as the log holds it.
type Entry struct {
	Action *Signed
	// ReceivedAt is the ledger's clock, in whole milliseconds.
	ReceivedAt time.Time
}

// Bytes returns the entry as it is hashed into the tree.
func (e Entry) Bytes() []byte {
	return e.Append(make([]byte, 0, len(entryStart)+len(e.Action.canonical)+entryTail))
}

// Append appends [Entry.Bytes] to dst.
func (e Entry) Append(dst []byte) []byte {
	var room [64]byte // formatting takes more than it keeps
	dst = append(append(append(dst, entryStart...), e.Action.canonical...), entryTime...)
	return append(append(dst, appendMillis(room[:0], e.ReceivedAt)...), entryEnd...)
}

var errNotEntry = errors.New(`not an entry, which is exactly {"action":ACTION,"received_at":"YYYY-MM-DDTHH:MM:SS.mmmZ"}`)

// SplitEntry returns an entry's action, unread, and its time.
func SplitEntry(entry []byte) (action []byte, receivedAt time.Time, err error) {
	rest, ok := bytes.CutPrefix(entry, []byte(entryStart))
	if !ok || len(rest) < entryTail {
		return nil, time.Time{}, errNotEntry
	}
	action, tail := rest[:len(rest)-entryTail], string(rest[len(rest)-entryTail:])
	receivedAt = Instant(tail[len(entryTime) : entryTail-len(entryEnd)])
	if tail != entryTime+FormatTime(receivedAt.Truncate(time.Millisecond))+entryEnd || receivedAt.Year() < 1970 || receivedAt.Year() > 2200 {
		return nil, time.Time{}, errNotEntry
	}
	return action, receivedAt, nil
}

// ParseEntry checks an entry from a log that is not trusted: its action must
// pass [Parse], and be in canonical form.
func ParseEntry(entry []byte) (Entry, error) {
	action, receivedAt, err := SplitEntry(entry)
	if err != nil {
		return Entry{}, err
	}
	s, err := Parse(action)
	if err != nil {
		return Entry{}, err
	}
	if !bytes.Equal(s.canonical, action) {
		return Entry{}, errors.New("the action is not in canonical form: RFC 8785, with its signature in lower case")
	}
	return Entry{s, receivedAt}, nil
}
