package receipt

import (
	"bytes"
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A Ledger is where a board is kept.
type Ledger interface {
	book.Ledger
	Append(action *schema.Signed) (api.Appended, error)
	Content(id string) (*schema.Content, error)
}

// A Board shows a ledger's tasks, and issues their receipts. It is safe for concurrent use.
type Board struct {
	ledger    Ledger
	authority *identity.Key
	url       string

	// settling guards how far the log has been read, and when each delivery that waits for
	// the rule is due. A restart works both out again.
	settling sync.Mutex
	settled  uint64
	waiting  map[uint64]time.Time
}

// NewBoard returns the board of a ledger that others reach at a URL.
func NewBoard(ledger Ledger, authority *identity.Key, url string) *Board {
	return &Board{ledger: ledger, authority: authority, url: url, waiting: map[uint64]time.Time{}}
}

// Post logs a task of the operator's own, and returns its id.
func (b *Board) Post(t OfficialTask) (id uint64, created bool, _ error) {
	t.Nonce = cmp.Or(t.Nonce, NewNonce())
	if err := t.Check(); err != nil {
		return 0, false, err
	}
	info, content := b.ledger.Info(), schema.Salted([]byte(t.Description))
	offer, err := schema.Sign(schema.Action{
		ID: "pocc:task:" + t.Nonce, Type: schema.Delegate, Agent: info.Authority, Timestamp: info.Time.String(), DelegateID: schema.Offer,
		TaskHash: content.Hash(), Salted: true, Deadline: t.Deadline, Extensions: map[string]any{schema.BoardExtension: t.Posting},
	}, b.authority, info.Origin)
	if err == nil {
		offer, err = offer.With(content)
	}
	if err != nil {
		return 0, false, err
	}
	appended, err := b.ledger.Append(offer)
	if !errors.Is(err, problem.IDConflict) {
		return appended.Index, err == nil, err
	}
	id, err = b.repeated(offer)
	return id, false, err
}

// repeated returns the task that has an offer's nonce, if it is the same but for its salt and time.
func (b *Board) repeated(offer *schema.Signed) (id uint64, _ error) {
	err := book.Read(b.ledger, func(h dag.History) error {
		earlier, _ := dag.Find(h, offer.ID)
		id = earlier.Index
		return nil
	})
	if err != nil {
		return 0, err
	}
	proven, err := book.Prove(b.ledger, b.ledger.Checkpoint(), id)
	if err != nil {
		return 0, err
	}
	description, err := b.stored(offer.ID)
	if t := proven[0].Action; t.Deadline != offer.Deadline || book.CheckSame(t.Extensions, offer.Extensions) != nil ||
		description != nil && !bytes.Equal(description.Data, offer.Attached.Data) {
		return 0, problem.At("/nonce", problem.IDConflict, "task %d is another with this nonce; give each task a new one, or none", id)
	}
	return id, err
}

// A progress is what the index knows of a task.
type progress struct {
	offer dag.Node
	dag.Steps
	status Status
}

func progressOf(h dag.History, id uint64) (progress, error) {
	if id >= h.Size() || !dag.IsOnBoard(h, id) {
		return progress{}, problem.New(problem.NotFound, "there is no task %d on the board", id)
	}
	p := progress{offer: h.Node(id), Steps: dag.StepsOf(h, id)}
	_, cancelled := dag.CancellationOf(h, p.offer)
	switch {
	case p.Receipt.ID != "" || p.Review.Outcome == schema.Accepted:
		p.status = Confirmed
	case p.Review.ID != "":
		p.status = Rejected
	case p.Ending.Type == schema.Fulfill:
		p.status = Delivered
	case p.Ending.ID != "" || cancelled:
		p.status = Closed
	case p.Claim.ID != "":
		p.status = Claimed
	default:
		p.status = Open
	}
	return p, nil
}

func (b *Board) progress(size, id uint64) (p progress, err error) {
	err = b.ledger.Read(size, func(h dag.History) error { p, err = progressOf(h, id); return err })
	return p, err
}

func (b *Board) task(under merkle.Checkpoint, p progress) (Task, error) {
	t := Task{Official: p.offer.Agent == b.authority.DID(), Status: p.status, Claimant: p.Claim.Agent, ReceiptID: p.Receipt.ID}
	indexes := []uint64{p.offer.Index}
	if p.Ending.Type == schema.Fulfill {
		indexes = append(indexes, p.Ending.Index)
	}
	proven, err := book.Prove(b.ledger, under, indexes...)
	if err != nil {
		return Task{}, err
	}
	if t.fill(proven[0], nil); len(proven) > 1 {
		t.fill(proven[0], &proven[1])
	}
	return t, nil
}

// Task returns a task, with its description and the delivered work if the reader may see those.
func (b *Board) Task(under merkle.Checkpoint, reader Reader, id uint64) (Task, error) {
	var p progress
	var withContent bool
	err := b.ledger.Read(under.Size, func(h dag.History) (err error) {
		p, err = progressOf(h, id)
		if err != nil {
			return err
		}
		if !reader.seesTask(h, p) {
			return p.noLongerOpen()
		}
		withContent = reader.seesContent(h, p)
		return nil
	})
	if err != nil {
		return Task{}, err
	}
	t, err := b.task(under, p)
	if err != nil || !withContent {
		return t, err
	}
	t.Description, err = b.content(t.ActionID)
	if err == nil && t.delivery != nil {
		t.Delivery, err = b.content(t.delivery.ID)
	}
	return t, err
}

// noLongerOpen tells an agent that comes too late what its claim would have told it, and no more.
func (p progress) noLongerOpen() error {
	const advice = "only its parties and the ledger's readers may see it. A party shows who it is with its key, " +
		"as by --key, or with a token that is limited to it"
	if p.Claim.ID == "" {
		return problem.New(problem.AlreadyClosed, "task %d is closed, so %s", p.offer.Index, advice)
	}
	return problem.New(problem.AlreadyClaimed, "task %d has been claimed, so %s", p.offer.Index, advice)
}

// stored returns nil for content that was erased, or never stored.
func (b *Board) stored(id string) (*schema.Content, error) {
	content, err := b.ledger.Content(id)
	if errors.Is(err, problem.ContentErased) || errors.Is(err, problem.ContentNotStored) {
		return nil, nil
	}
	return content, err
}

func (b *Board) content(id string) (*schema.ContentJSON, error) {
	content, err := b.stored(id)
	if content == nil {
		return nil, err
	}
	return new(content.JSON()), nil
}

// A Query selects tasks. Each field that is set must match.
type Query struct {
	Status          Status
	Owner, Claimant string
	book.Window
}

// Tasks returns a page of the tasks that a reader may see, newest first.
func (b *Board) Tasks(under merkle.Checkpoint, reader Reader, q Query) (page book.Page[Task], _ error) {
	topics := []dag.Topic{dag.OnBoard}
	if q.Owner != "" {
		topics = append(topics, dag.OrderedBy(q.Owner))
	}
	var found []progress
	err := b.ledger.Read(under.Size, func(h dag.History) (err error) {
		page.NextCursor, err = q.Scan(h, topics, func(id uint64) bool {
			if cmp.Or(q.Status, Confirmed) != Confirmed && dag.HasReceipt(h, id) || q.Claimant != "" && dag.PerformerOf(h, h.Node(id)) != q.Claimant {
				return false
			}
			p, _ := progressOf(h, id) // it is on the board
			wanted := cmp.Or(q.Status, p.status) == p.status && reader.seesTask(h, p)
			if wanted {
				found = append(found, p)
			}
			return wanted
		})
		return err
	})
	page.Items = make([]Task, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		page.Items[i], err = b.task(under, found[i])
	}
	return page, err
}
