package receipt

import (
	"slices"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A Reader is whoever asks about the board. The zero value is a stranger, who sees only the
// receipts that their postings make public.
type Reader struct {
	// Agents are those whom the reader has shown that it speaks for.
	Agents []string
	// AllReceipts lets it see every receipt.
	AllReceipts bool
	// AllTasks lets it see every task and receipt, but not their content.
	AllTasks bool
	// AllContent lets it see everything, with the descriptions and the work.
	AllContent bool
}

func (r Reader) seesAllReceipts() bool { return r.AllReceipts || r.AllTasks || r.AllContent }

func (r Reader) isParty(h dag.History, task uint64) bool {
	if len(r.Agents) == 0 {
		return false
	}
	offer := h.Node(task)
	return slices.Contains(r.Agents, offer.Agent) || slices.Contains(r.Agents, dag.PerformerOf(h, offer))
}

func (r Reader) seesReceipt(h dag.History, task uint64) bool {
	return r.seesAllReceipts() || dag.IsPublicOffer(h, task) || r.isParty(h, task)
}

// seesContent reports whether the reader may have a task's description and work. Only those who
// may append can ask about tasks, so whoever asks could claim an open one, which has no work yet.
func (r Reader) seesContent(h dag.History, p progress) bool {
	return r.AllContent || p.status == Open || r.isParty(h, p.offer.Index)
}

// seesTask reports whether the reader may have a task without its content. A receipt says as much.
func (r Reader) seesTask(h dag.History, p progress) bool {
	return r.AllTasks || r.seesContent(h, p) || p.Receipt.ID != "" && r.seesReceipt(h, p.offer.Index)
}

// receiptsOf returns the topic to search for an agent's receipts. A stranger's search leaves the
// private ones out, so that not even a cursor shows where they are.
func (r Reader) receiptsOf(agent string) dag.Topic {
	if !r.seesAllReceipts() && len(r.Agents) == 0 {
		return dag.PublicReceiptsOf(agent)
	}
	return dag.WithSubject(schema.ReceiptIssue, "agent_id", agent)
}
