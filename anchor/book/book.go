// Package book keeps what the authority issues under serial numbers, such as the
// register's records. It has no table: it appends statements, and reads them back from
// the log's index, so each answer comes with its proof.
package book

import (
	"errors"
	"strconv"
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
	// State signs the draft of a statement as the authority, and appends it.
	State(draft []byte) (api.Stated, error)
}

// A Book is one series in one ledger. It is safe for concurrent use.
type Book struct {
	ledger Ledger
	series *schema.Series
	// issuing is held from choosing a serial until it is in the log.
	issuing sync.Mutex
}

// New returns the book of a series. A ledger should have only one for each.
func New(ledger Ledger, series *schema.Series) *Book { return &Book{ledger: ledger, series: series} }

// State appends a statement of the authority's.
func State(ledger Ledger, draft schema.Action) error {
	raw, err := json.Marshal(draft)
	if err != nil {
		return problem.New(problem.BadRequest, "the text is not valid UTF-8")
	}
	_, err = ledger.State(raw)
	return err
}

func (b *Book) actionID(cause string) string {
	return "pocc:" + string(b.series.Issue) + ":" + schema.HashOf([]byte(cause))
}

// Issued returns the serial that was issued for a cause, or "".
func (b *Book) Issued(cause string) (serial string, _ error) {
	err := b.ledger.Read(b.ledger.Checkpoint().Size, func(h dag.History) error {
		earlier, _ := dag.Find(h, b.actionID(cause))
		serial = earlier.Serial
		return nil
	})
	return serial, err
}

// Issue gives the next serial to an agent's did:key, with the body that is made for it.
// It does so once for each cause, and says whether this was that time.
func (b *Book) Issue(cause, agent, key string, body func(serial string, now time.Time) (any, error)) (serial string, issued bool, err error) {
	b.issuing.Lock()
	defer b.issuing.Unlock()
	if serial, err = b.Issued(cause); serial != "" || err != nil {
		return serial, false, err
	}
	now := b.ledger.Info().Time.Time
	if err := b.ledger.Read(b.ledger.Checkpoint().Size, func(h dag.History) error { serial = dag.NextSerial(h, b.series, now); return nil }); err != nil {
		return "", false, err
	}
	statement := &schema.Statement{Type: b.series.Issue, Serial: serial, Agent: agent, Key: key}
	if statement.Body, err = body(serial, now); err == nil {
		err = State(b.ledger, schema.Action{ID: b.actionID(cause), Timestamp: schema.FormatTime(now), Statement: statement})
	}
	return serial, err == nil, err
}

func (b *Book) find(h dag.History, serial string) (dag.Node, error) {
	n, _ := dag.FindSerial(h, serial)
	if n.Statement != b.series.Issue {
		return n, problem.New(problem.NotFound, "nothing was issued as %.80q; an id looks like %s-2027-00001", serial, b.series.Prefix)
	}
	return n, nil
}

// Revoke revokes a serial for good. If it has been revoked, the first reason stands.
func (b *Book) Revoke(serial, reason string) error {
	var issued dag.Node
	err := b.ledger.Read(b.ledger.Checkpoint().Size, func(h dag.History) (err error) {
		issued, err = b.find(h, serial)
		return err
	})
	if err == nil {
		err = State(b.ledger, schema.Action{Statement: &schema.Statement{Type: b.series.Revoke, Serial: serial, TargetID: issued.ID, Reason: reason}})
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
	l := listed{indexes: []uint64{n.Index}, keyRevoked: dag.StateOfKey(h, n.Key).Revocation.ID != ""}
	if revocation, ok := dag.RevocationOf(h, n.Index); ok {
		l.indexes = append(l.indexes, revocation.Index)
	}
	return l
}

func (b *Book) prove(under merkle.Checkpoint, l listed) (Item, error) {
	proofs, err := b.ledger.ProofFiles(under, l.indexes...)
	if err != nil {
		return Item{}, err
	}
	item := Item{Checkpoint: under, KeyRevoked: l.keyRevoked}
	for i, proof := range proofs {
		entry, err := schema.ParseEntry(proof.Entry)
		if err != nil {
			return Item{}, err
		}
		if proven := (Proven{Entry: entry, Proof: string(proof.Marshal())}); i == 0 {
			item.Proven = proven
		} else {
			item.Revocation = &proven
		}
	}
	return item, nil
}

// A Query selects items. Each field that is set must match.
type Query struct {
	// Subjects holds values of agent_id, key, and the members that the series has indexed.
	Subjects map[string]string
	Revoked  *bool
	// From (inclusive) and To (exclusive) bound when the log received the statement.
	From, To time.Time
	Limit    int
	Cursor   string
}

// scanBudget is how many items a page may pass over for their status.
const scanBudget = 20_000

// List returns a page of items, newest first, and the cursor of the next if more may remain.
func (b *Book) List(under merkle.Checkpoint, q Query) (items []Item, next string, _ error) {
	below, err := strconv.ParseUint(q.Cursor, 10, 63)
	if q.Cursor == "" {
		below = under.Size
	} else if err != nil {
		return nil, "", problem.BadParameter("cursor", "is not a next_cursor that this ledger gave")
	}
	topics := []dag.Topic{dag.OfStatement(b.series.Issue)}
	for member, value := range q.Subjects {
		if value != "" {
			topics = append(topics, dag.WithSubject(b.series.Issue, member, value))
		}
	}
	var page []listed
	err = b.ledger.Read(under.Size, func(h dag.History) error {
		if !q.To.IsZero() {
			below = min(below, dag.SizeAt(h, q.To))
		}
		for start, scanned := dag.SizeAt(h, q.From), 0; ; scanned++ {
			index, ok := dag.LastUnder(h, below, topics...)
			if !ok || index < start {
				return nil
			}
			if len(page) == q.Limit || scanned == scanBudget {
				next = strconv.FormatUint(below, 10)
				return nil
			}
			if _, revoked := dag.RevocationOf(h, index); q.Revoked == nil || *q.Revoked == revoked {
				page = append(page, list(h, h.Node(index)))
			}
			below = index
		}
	})
	items = make([]Item, len(page))
	for i := 0; i < len(page) && err == nil; i++ {
		items[i], err = b.prove(under, page[i])
	}
	return items, next, err
}
