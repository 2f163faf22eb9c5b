package client

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// This file recognizes what a newer release may have written.

// IsNewerVersion reports whether the name of a format is a prefix such as "pocc-fork/v", and then a
// higher version than the one known.
func IsNewerVersion(name, prefix string, known uint64) bool {
	digits, ok := strings.CutPrefix(name, prefix)
	version, err := strconv.ParseUint(digits, 10, 64)
	return ok && err == nil && version > known
}

// looseAction is what every version of the rules has in an action.
type looseAction struct {
	ID        string `json:"action_id"`
	Statement struct {
		Type  schema.StatementType `json:"type"`
		Rules uint64               `json:"rules"`
	} `json:"statement"`
}

func readLoosely(entry []byte) (raw []byte, action looseAction, ok bool) {
	raw, _, err := schema.SplitEntry(entry)
	if err == nil {
		err = json.Unmarshal(raw, &action)
	}
	return raw, action, err == nil && action.ID != ""
}

// NewerRules returns the version of the rules that an entry brings in, if it is a genesis or a
// ledger.rules statement and this release does not know that version. Otherwise it returns 0.
func NewerRules(entry []byte) uint64 {
	_, action, ok := readLoosely(entry)
	s := action.Statement
	if ok && s.Rules > dag.RulesVersion && (s.Type == schema.LedgerGenesis || s.Type == schema.LedgerRules) {
		return s.Rules
	}
	return 0
}

// isUnknownAction reports whether an entry holds an action that this release's schema refuses. Without
// the log before it, nobody can tell whether newer rules allow it.
func isUnknownAction(entry []byte) bool {
	raw, _, ok := readLoosely(entry)
	_, refusal := schema.Parse(raw)
	return ok && refusal != nil
}

func errUnknownAction(index uint64, why error) error {
	return fmt.Errorf("%w: the log holds entry %d, but this release cannot read it (%s); "+
		"upgrade poccd, or audit the log to see whether its rules allow the entry", ErrNewerFormat, index, why.Error())
}

// explainUnread is given the failure to read the items of an answer, or nil. It returns another error
// where the failure is no evidence against the ledger.
func (c *Client) explainUnread(failure error, note string, items []api.Item) error {
	if failure == nil {
		return nil
	}
	checkpoint, err := c.heads.open(note)
	if err != nil {
		return err
	}
	for _, item := range items {
		receivedAt := schema.FormatTime(item.ReceivedAt.Time)
		entry := fmt.Appendf(nil, `{"action":%s,"received_at":%q}`, item.Action, receivedAt)
		_, refusal := c.recordOf(item)
		if refusal == nil {
			continue
		}
		proved := merkle.CheckInclusion(checkpoint.Head, item.Index, merkle.LeafHash(entry), item.Inclusion) == nil
		if proved && isUnknownAction(entry) {
			return errUnknownAction(item.Index, refusal)
		}
		break
	}
	return failure
}
