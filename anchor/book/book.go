// Package book keeps what the authority issues under serial numbers, such as the
// register's records. It has no table: it appends statements, and reads them back from
// the log's index, so each answer comes with its proof.
package book

import (
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A Ledger is where a book is kept.
type Ledger interface {
	Info() api.Ledger
	Checkpoint() merkle.Checkpoint
	Read(size uint64, use func(dag.History) error) error
	ProofFiles(under merkle.Checkpoint, indexes ...uint64) ([]merkle.ProofFile, error)
	// StateIf signs the draft of a statement as the authority, and appends it, unless only is set
	// and refuses the history that it would follow.
	StateIf(draft []byte, only func(dag.History) error) (api.Stated, error)
}

// A Book is one series in one ledger. It is safe for concurrent use.
type Book struct {
	ledger Ledger
	series *schema.Series
	// issuing is held from choosing a serial until it is in the log.
	issuing sync.Mutex
	causes  *causeIndex
}

// New returns the book of a series. A ledger should have only one for each.
func New(ledger Ledger, series *schema.Series) *Book {
	causes := &causeIndex{ledger: ledger, series: series, byAgent: map[string][]cause{}}
	return &Book{ledger: ledger, series: series, causes: causes}
}

// StolenRotation is the refusal of an agent whose present key was brought in by a stolen one.
func StolenRotation(agent string) *problem.Error {
	return problem.At("/agent_id", problem.KeyRevoked,
		"a stolen key has rotated %s to its present key; the operator binds another with `poccd agent add --recover`",
		agent)
}

// State appends a statement of the authority's.
func State(ledger Ledger, draft schema.Action) (api.Stated, error) {
	return StateIf(ledger, draft, nil)
}

// StateIf is [State] with a condition; see [Ledger].
func StateIf(ledger Ledger, draft schema.Action, only func(dag.History) error) (api.Stated, error) {
	raw, err := json.Marshal(draft)
	if err != nil {
		return api.Stated{}, problem.New(problem.BadRequest, "the text is not valid UTF-8")
	}
	return ledger.StateIf(raw, only)
}

// Read calls use with all that the ledger has logged.
func Read(ledger Ledger, use func(dag.History) error) error {
	return ledger.Read(ledger.Checkpoint().Size, use)
}

func (b *Book) actionID(cause string) string {
	return dag.ReservedPrefix + string(b.series.Issue) + ":" + schema.HashOf([]byte(cause))
}

// Issued returns the serial that was issued for a cause, or "".
func (b *Book) Issued(cause string) (string, error) { return b.issuedBy(b.actionID(cause)) }

func (b *Book) issuedBy(actionID string) (serial string, _ error) {
	err := Read(b.ledger, func(h dag.History) error {
		if earlier, _ := dag.Find(h, actionID); earlier.Statement == b.series.Issue {
			serial = earlier.Serial
		}
		return nil
	})
	return serial, err
}

// Issue gives the next serial to an agent's did:key, with the body that is made for it.
// It does so once for each cause, and says whether this was that time.
func (b *Book) Issue(cause, agent, key string, body func(serial string, now time.Time) (any, error)) (serial string, issued bool, err error) {
	return b.IssueAs(b.actionID(cause), agent, key, body)
}

// IssueAs is [Book.Issue] once for each action id. An id that another kind of statement
// has is a [problem.IDConflict].
func (b *Book) IssueAs(actionID, agent, key string, body func(serial string, now time.Time) (any, error)) (serial string, issued bool, err error) {
	b.issuing.Lock()
	defer b.issuing.Unlock()
	// Another node may take the serial first, or issue one for the same id.
	for tried := ""; ; tried = serial {
		if earlier, readErr := b.issuedBy(actionID); earlier != "" || readErr != nil {
			return earlier, false, readErr
		}
		now := b.ledger.Info().Time.Time
		if err := Read(b.ledger, func(h dag.History) error { serial = dag.NextSerial(h, b.series, now); return nil }); err != nil {
			return "", false, err
		}
		if serial == tried {
			return serial, false, err
		}
		statement := &schema.Statement{Type: b.series.Issue, Serial: serial, Agent: agent, Key: key}
		if statement.Body, err = body(serial, now); err != nil {
			return serial, false, err
		}
		var stated api.Stated
		stated, err = State(b.ledger, schema.Action{ID: actionID, Timestamp: schema.FormatTime(now), Statement: statement})
		if !errors.Is(err, problem.InvalidTransition) && !errors.Is(err, problem.IDConflict) {
			return serial, err == nil && !stated.Duplicate, err
		}
	}
}

func (b *Book) find(h dag.History, serial string) (dag.Node, error) {
	n, _ := dag.FindSerial(h, serial)
	if n.Statement != b.series.Issue {
		return n, problem.New(problem.NotFound, "nothing was issued as %.80q; an id looks like %s-2027-00001", serial, b.series.Prefix)
	}
	return n, nil
}

// RevokeAs revokes a serial for good, under an action id. If it has been revoked, the first reason stands.
func (b *Book) RevokeAs(actionID, serial, reason string) error {
	var issued dag.Node
	err := Read(b.ledger, func(h dag.History) (err error) {
		issued, err = b.find(h, serial)
		return err
	})
	if err == nil {
		_, err = State(b.ledger, schema.Action{ID: actionID, Statement: &schema.Statement{Type: b.series.Revoke, Serial: serial, TargetID: issued.ID, Reason: reason}})
	}
	switch refusal, _ := errors.AsType[*problem.Error](err); {
	case errors.Is(err, problem.AlreadyClosed):
		return nil
	case refusal != nil && (refusal.Field == "/statement/reason" || refusal.Code == problem.TooLarge):
		return problem.At("/reason", problem.BadRequest, "give a reason, as one line of up to 1,000 characters; it is public, and stays in the log")
	}
	return err
}

// Get returns a serial as of a checkpoint of the ledger.
func (b *Book) Get(under merkle.Checkpoint, serial string) (Item, error) {
	var found listed
	err := b.ledger.Read(under.Size, func(h dag.History) error {
		n, err := b.find(h, serial)
		found = list(h, n)
		return err
	})
	if err != nil {
		return Item{}, err
	}
	return b.prove(under, found)
}

// A listed is what the index knows of an item.
type listed struct {
	indexes    []uint64 // of its statement, and of any revocation
	keyRevoked bool
}

func list(h dag.History, n dag.Node) listed {
	l := listed{indexes: []uint64{n.Index}, keyRevoked: dag.IsDistrusted(h, n.Key)}
	if revocation, ok := dag.RevocationOf(h, n.Index); ok {
		l.indexes = append(l.indexes, revocation.Index)
	}
	return l
}

func (b *Book) prove(under merkle.Checkpoint, l listed) (Item, error) {
	proven, err := Prove(b.ledger, under, l.indexes...)
	if err != nil {
		return Item{}, err
	}
	item := Item{Proven: proven[0], Checkpoint: under, KeyRevoked: l.keyRevoked}
	if len(proven) > 1 {
		item.Revocation = &proven[1]
	}
	err = b.View(under.Size, func(v View) error {
		item.Retired = dag.IsLedgerRetired(v)
		_, item.Suspended = v.Suspension(item.holder())
		return nil
	})
	return item, err
}

// Prove returns entries with their proofs under a checkpoint of the ledger.
func Prove(ledger Ledger, under merkle.Checkpoint, indexes ...uint64) ([]Proven, error) {
	proofs, err := ledger.ProofFiles(under, indexes...)
	proven := make([]Proven, len(proofs))
	for i := 0; i < len(proofs) && err == nil; i++ {
		proven[i].Index, proven[i].Proof = proofs[i].Index, string(proofs[i].Marshal())
		proven[i].Entry, err = schema.ParseEntry(proofs[i].Entry)
	}
	return proven, err
}
