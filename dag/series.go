package dag

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Serials count from 1 in each year, in log order and without a gap, so nothing can be
// issued in secret or twice under one number. Each can be revoked once.

const serialField = "/statement/serial"

func yearOf(series *schema.Series, t time.Time) string {
	return fmt.Sprintf("%s-%d-", series.Prefix, t.UTC().Year())
}

// NextSerial returns the serial for a statement that follows h and has the timestamp t.
func NextSerial(h History, series *schema.Series, t time.Time) string {
	year := yearOf(series, t)
	newest, _ := last(h, issuedIn(year), h.Size())
	number, _ := strconv.ParseUint(strings.TrimPrefix(newest.Serial, year), 10, 64) // 0 if there is none
	return fmt.Sprintf("%s%05d", year, number+1)
}

// FindSerial returns the statement that issued a serial.
func FindSerial(h History, serial string) (Node, bool) { return first(h, withSerial(serial), 0) }

// RevocationOf returns the statement that revoked what an entry issued.
func RevocationOf(h History, issued uint64) (Node, bool) { return first(h, endingOf(issued), 0) }

func (t *trial) issue(series *schema.Series, s *schema.Statement) *problem.Error {
	if next := NextSerial(t.history, series, t.record.Timestamp); s.Serial != next {
		return problem.At(serialField, problem.InvalidTransition, "the next serial in the year of the timestamp is %s", next)
	}
	t.record.Serial, t.record.Party, t.record.Key = s.Serial, s.Agent, s.Key
	t.record.Deadline = schema.Instant(s.BodyText("expires_at"))
	t.file(withSerial(s.Serial))
	t.file(issuedIn(yearOf(series, t.record.Timestamp)))
	return t.byAuthority()
}

func (t *trial) revokeIssued(series *schema.Series, s *schema.Statement) *problem.Error {
	issued := t.actOn(targetField)
	if issued.Statement != series.Issue || issued.Serial != s.Serial {
		return issued.noRow("%q is not the %s statement of %s", issued.ID, series.Issue, s.Serial)
	}
	if refusal := t.byAuthority(); refusal != nil {
		return refusal
	}
	if earlier, ok := RevocationOf(t.history, issued.Index); ok {
		return issued.lost(problem.AlreadyClosed, earlier, "revoked", "a revocation is final")
	}
	t.record.Serial = s.Serial
	t.file(endingOf(issued.Index))
	return nil
}

// CausePrefix begins the id of a revocation by which the operator also suspends the holder.
const CausePrefix = ReservedPrefix + "cause:"

// IsRevocationForCause reports whether n revokes something of a series, and has the [CausePrefix].
func IsRevocationForCause(n Node) bool {
	series := n.Statement.Series()
	return series != nil && n.Statement == series.Revoke && strings.HasPrefix(n.ID, CausePrefix)
}

// HolderOf returns what stands in this ledger's statements for the agent to which something was issued. That is its
// name if the name was given here, and otherwise its did:key, since the same name may belong to another agent here.
func HolderOf(h History, issued Node) string {
	if StateOfKey(h, issued.Key).Binding.Party == issued.Party {
		return issued.Party
	}
	return issued.Key
}
