package receipt

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// maxDisputes is how many disputes a receipt lists. It counts them all.
	maxDisputes = 20
	// MaxPage is the most receipts on a page, and on a card.
	MaxPage = 20
)

// Receipt returns the signed receipt of a task, as of a checkpoint of the ledger.
func (b *Board) Receipt(under merkle.Checkpoint, reader Reader, id uint64) (jsontext.Value, error) {
	var indexes []uint64
	var keys []string
	var disputes Receipt
	err := b.ledger.Read(under.Size, func(h dag.History) error {
		p, _ := progressOf(h, id)
		// Anyone may ask, so a private receipt gets the same answer as any other entry.
		if p.Receipt.ID == "" || !reader.seesReceipt(h, id) {
			return problem.New(problem.NotFound, "there is no receipt for a task %d that you may read; one is issued "+
				"once the work has been confirmed, and unless it is public "+
				"it takes a party's token or key, or a reader's token", id)
		}
		nodes := []dag.Node{p.offer, p.Claim, p.Ending, p.Receipt}
		if p.Receipt.Outcome == schema.ByOwner {
			nodes = append(nodes, p.Review)
		}
		for _, n := range nodes {
			indexes, keys = append(indexes, n.Index), append(keys, dag.KeyAt(h, n.Agent, n.Index))
		}
		thefts := dag.NewThefts()
		disputes.StolenKey = signedByThief(h, thefts, p.Steps)
		var all []Dispute
		for _, n := range nodes {
			if n.IsStep() {
				disputes.Disputed += thefts.Unsettled(h, n.Index)
				all = append(all, disputesOf(h, thefts, n.Index)...)
			}
		}
		slices.SortFunc(all, func(a, b Dispute) int { return cmp.Compare(b.Index, a.Index) })
		disputes.Disputes = all[:min(len(all), maxDisputes)]
		return nil
	})
	if err != nil {
		return nil, err
	}
	proven, err := book.Prove(b.ledger, under, indexes...)
	if err != nil {
		return nil, err
	}
	var steps [5]*signedStep
	for i := range proven {
		steps[i] = &signedStep{proven[i], keys[i]}
	}
	r, err := story{posted: steps[0], claimed: steps[1], delivered: steps[2], issued: steps[3], confirmed: steps[4]}.receipt(under.Origin, under.Size)
	if err != nil {
		return nil, err
	}
	r.Disputed, r.Disputes, r.StolenKey = disputes.Disputed, disputes.Disputes, disputes.StolenKey
	return r.sign(b.authority)
}

func disputesOf(h dag.History, thefts dag.Thefts, target uint64) (disputes []Dispute) {
	_, _ = book.Window{Limit: maxDisputes}.Scan(h, []dag.Topic{dag.About(target), dag.OfType(schema.Challenge)}, func(index uint64) bool { // it has no cursor to refuse
		n := h.Node(index)
		if n.Subject != target { // a dispute of something else may have a stray task_id
			return false
		}
		resolution, _ := dag.ResolutionOf(h, n)
		disputes = append(disputes, Dispute{
			ActionID: n.ID, Agent: n.Agent, Index: index, ReceivedAt: api.Time{Time: n.ReceivedAt},
			Status: dag.Charter{}.State(h, n, n.ReceivedAt).Status, Dismissed: thefts.IsDismissal(h, resolution),
		})
		return true
	})
	return disputes
}

// signedByThief reports whether a stolen key delivered or confirmed the work.
func signedByThief(h dag.History, thefts dag.Thefts, steps dag.Steps) bool {
	return thefts.Signed(h, steps.Ending) || steps.Review.ID != "" && thefts.Signed(h, steps.Review)
}

// Receipts returns a page of those receipts for an agent's work that a reader may see, newest first.
func (b *Board) Receipts(
	under merkle.Checkpoint, reader Reader, agent, cursor string,
) (book.Page[jsontext.Value], error) {
	var page book.Page[jsontext.Value]
	var tasks []uint64
	window, topics := book.Window{Limit: MaxPage, Cursor: cursor}, []dag.Topic{reader.receiptsOf(agent)}
	err := b.ledger.Read(under.Size, func(h dag.History) (err error) {
		page.NextCursor, err = window.Scan(h, topics, func(index uint64) bool {
			task := h.Node(index).Subject
			if !reader.seesReceipt(h, task) {
				return false
			}
			tasks = append(tasks, task)
			return true
		})
		return err
	})
	page.Items = make([]jsontext.Value, len(tasks))
	for i := 0; i < len(tasks) && err == nil; i++ {
		page.Items[i], err = b.Receipt(under, reader, tasks[i])
	}
	return page, err
}

// A Community is the document at /.well-known/agent-community.json.
type Community struct {
	Name string `json:"name"`
	// IssuerKey signs receipts. Proof is that of entry 0, which ties it to the log's key.
	IssuerKey string            `json:"issuer_pubkey"`
	Authority string            `json:"authority"`
	Proof     string            `json:"proof"`
	Endpoints map[string]string `json:"endpoints"`
}

// Community describes the board.
func (b *Board) Community(under merkle.Checkpoint) (Community, error) {
	genesis, err := book.Prove(b.ledger, under, 0)
	if err != nil {
		return Community{}, err
	}
	c := Community{Name: under.Origin, IssuerKey: IssuerKey(b.authority.Public()), Authority: b.authority.DID(), Proof: genesis[0].Proof, Endpoints: map[string]string{}}
	for name, path := range map[string]string{
		"challenge": "/api/challenge?agent_id=", "register": "/api/register", "heartbeat": "/api/heartbeat",
		"tasks": "/api/tasks", "actions": "/v1/actions", "receipts": "/api/receipts", "agent_card": "/api/agent-card?agent_id=",
	} {
		c.Endpoints[name] = b.url + path
	}
	return c, nil
}
