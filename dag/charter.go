package dag

import (
	"errors"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// RulesVersion is the newest version of the rules that this package knows.
	RulesVersion = 1
	// GenesisID is the id of entry 0.
	GenesisID = "pocc:genesis"
	// MaxDelegationDepth is the most delegations that one chain may hold.
	MaxDelegationDepth = 32

	// ReservedPrefix begins the ids that only the authority may use.
	ReservedPrefix = "pocc:"
)

// A Charter is what entry 0 fixes for the life of a ledger.
type Charter struct {
	Origin string
	// LogKey is the verifier key (vkey) of the ledger's checkpoints.
	LogKey string
	// Authority is the did:key of the agent that speaks for the operator.
	Authority string
	MaxSkew   time.Duration
	// Rules is the version of the rules with which the ledger began.
	Rules uint64
}

// Genesis returns the draft of a ledger's entry 0.
func (c Charter) Genesis(now time.Time) schema.Action {
	return schema.Action{
		ID: GenesisID, Type: schema.Assert, Agent: c.Authority, Timestamp: schema.FormatTime(now),
		Statement: &schema.Statement{
			Type: schema.LedgerGenesis, Origin: c.Origin, LogKey: c.LogKey,
			Rules: c.Rules, MaxSkewSeconds: uint64(c.MaxSkew / time.Second),
		},
	}
}

// ReadCharter returns the charter in entry 0. The entry itself still has to
// pass [Charter.Judge], and the caller must compare Origin and LogKey with what
// it trusts.
func ReadCharter(genesis *schema.Signed) (Charter, error) {
	s := genesis.Statement
	if genesis.ID != GenesisID || s == nil || s.Type != schema.LedgerGenesis {
		return Charter{}, fmt.Errorf("a log must begin with a %s statement whose id is %s", schema.LedgerGenesis, GenesisID)
	}
	authority, err := identity.ParseDID(genesis.Agent)
	if err != nil {
		return Charter{}, errors.New("the author of the genesis statement must be a did:key")
	}
	if asLogKey, _ := merkle.LogKey(s.Origin, authority); asLogKey == s.LogKey {
		return Charter{}, errors.New("the authority and the log must have different keys")
	}
	return Charter{
		Origin: s.Origin, LogKey: s.LogKey, Authority: genesis.Agent,
		MaxSkew: time.Duration(s.MaxSkewSeconds) * time.Second, Rules: s.Rules,
	}, nil
}

// RulesAfter returns the version of the rules for the entry that follows h.
func (c Charter) RulesAfter(h History) uint64 { return c.newest(h).Rules }

// newest returns the last entry, or a stand-in for what lies before entry 0.
func (c Charter) newest(h History) Node {
	if h.Size() == 0 {
		return Node{Rules: c.Rules}
	}
	return h.Node(h.Size() - 1)
}

// IsLedgerRetired reports whether a log has ended with its retirement.
func IsLedgerRetired(h History) bool { return h.Node(h.Size()-1).Statement == schema.LedgerRetire }
