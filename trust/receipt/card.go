package receipt

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// CardExtension is the A2A extension that repeats a card's [Record]. The official SDKs
	// drop members that they do not know, but keep an extension's params.
	CardExtension = "https://github.com/pocc-ledger/pocc/a2a/task-receipts/v1"
	// boardBinding says that an agent has no A2A endpoint, and takes work through the board.
	boardBinding = "https://github.com/pocc-ledger/pocc/a2a/task-board/v1"
)

// A Profile is what an agent publishes for its card, as the body of an agent.profile
// statement. It is public and permanent, and the newest counts.
type Profile struct {
	Name        string `json:"name,omitzero"`
	Description string `json:"description,omitzero"`
	Version     string `json:"version,omitzero"`
	// URL is its A2A endpoint, and Binding the protocol there: JSONRPC by default.
	URL     string   `json:"url,omitzero"`
	Binding string   `json:"protocol_binding,omitzero"`
	Skills  []string `json:"skills,omitzero"`
}

// CheckEndpoint refuses a URL that a card would leave out. That of gRPC may be a host and a port.
func (p Profile) CheckEndpoint() error {
	address := strings.TrimSpace(p.URL)
	if _, _, err := net.SplitHostPort(address); err == nil && p.Binding == "GRPC" && !strings.Contains(address, "/") {
		address = "https://" + address
	}
	_, err := outbound.Base(address)
	return err
}

// Draft returns the statement that publishes the profile.
func (p Profile) Draft() client.Draft {
	return client.State(schema.Statement{Type: schema.AgentProfile, Body: p})
}

// A Card is an A2A 1.0 agent card.
type Card struct {
	Name         string      `json:"name"`
	Description  string      `json:"description"`
	Version      string      `json:"version"`
	Interfaces   []Interface `json:"supportedInterfaces"`
	Capabilities struct {
		Extensions []Extension `json:"extensions"`
	} `json:"capabilities"`
	InputModes  []string `json:"defaultInputModes"`
	OutputModes []string `json:"defaultOutputModes"`
	Skills      []Skill  `json:"skills"`
	Record
}

// An Interface is where an agent takes work.
type Interface struct {
	URL     string `json:"url"`
	Binding string `json:"protocolBinding"`
	Version string `json:"protocolVersion"`
}

// An Extension is [CardExtension].
type Extension struct {
	URI         string `json:"uri"`
	Description string `json:"description"`
	Params      Record `json:"params"`
}

// A Skill is something that an agent says it can do.
type Skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

// A Record is an agent's work, as a card shows it.
type Record struct {
	Agent string `json:"agent_id"`
	// Receipts are the newest. All of them are at ReceiptsURL.
	Receipts    []jsontext.Value `json:"completed_receipts"`
	ReceiptsURL string           `json:"receipts_url"`
	Counts      Counts           `json:"receipt_counts"`
	// Partial says that the reader may not see every receipt, so the receipts and their counts may
	// leave some out. It does not say that there are any.
	Partial bool `json:"partial,omitzero"`
	// LastSeen is when it last answered a challenge to show that it is alive.
	LastSeen *api.Time `json:"last_seen"`
}

// Counts sums up those of an agent's receipts that the reader may see. It is the issuer's word.
type Counts struct {
	// Each receipt is in one of the next three. Only the first says that anyone judged the work.
	Total          uint64 `json:"total"`
	OwnerConfirmed uint64 `json:"owner_confirmed"`
	Automatic      uint64 `json:"automatic"`
	Disputed       uint64 `json:"disputed"`
	// Confirmers counts the owners behind OwnerConfirmed, and Registered those of them that
	// are no mere did:key, which the agent itself could have made.
	Confirmers int `json:"distinct_confirmers"`
	Registered int `json:"registered_confirmers"`
	// Karma is from the receipts that those have confirmed.
	Karma uint64 `json:"karma"`
}

// challengedTasks finds the tasks of which a step is challenged. It reads each author's challenges once.
type challengedTasks struct {
	history  dag.History
	thefts   dag.Thefts
	byAuthor map[string]map[uint64]bool
}

// has reports whether a challenge stands to a step of a task that one of some agents has signed.
func (c challengedTasks) has(task uint64, authors ...string) bool {
	return slices.ContainsFunc(authors, func(author string) bool { return c.of(author)[task] })
}

func (c challengedTasks) of(author string) map[uint64]bool {
	if tasks, known := c.byAuthor[author]; known {
		return tasks
	}
	tasks, seen := map[uint64]bool{}, map[uint64]bool{}
	for index := range dag.Under(c.history, dag.Accusing(author), 0) {
		target := c.history.Node(c.history.Node(index).Subject)
		if !seen[target.Index] && target.IsStep() && c.thefts.Unsettled(c.history, target.Index) > 0 {
			tasks[target.Subject] = true
		}
		seen[target.Index] = true
	}
	c.byAuthor[author] = tasks
	return tasks
}

func countReceipts(h dag.History, reader Reader, agent string) (c Counts) {
	confirmers, authority, thefts := map[string]bool{}, h.Node(0).Agent, dag.NewThefts()
	challenged := challengedTasks{history: h, thefts: thefts, byAuthor: map[string]map[uint64]bool{}}
	stolen := func(receipt dag.Node) bool {
		if !thefts.Robbed(h, agent) && !thefts.Robbed(h, receipt.Key) {
			return false
		}
		return signedByThief(h, thefts, dag.StepsOf(h, receipt.Subject))
	}
	for index := range dag.Under(h, reader.receiptsOf(agent), 0) {
		n := h.Node(index)
		if !reader.seesReceipt(h, n.Subject) {
			continue
		}
		c.Total++
		switch {
		case challenged.has(n.Subject, agent, n.Key, authority) || stolen(n):
			c.Disputed++
		case n.Outcome == schema.ByRule:
			c.Automatic++
		default:
			c.OwnerConfirmed++
			if confirmers[n.Key] = n.Key == authority || !identity.IsDID(n.Key); confirmers[n.Key] {
				c.Karma += n.Karma
			}
		}
	}
	for _, registered := range confirmers {
		if c.Confirmers++; registered {
			c.Registered++
		}
	}
	return c
}

// Card returns the card of an agent that is registered, has published a profile, or has a receipt
// that the reader may see. Of any other, the reader is not told whether the log knows it.
func (b *Board) Card(under merkle.Checkpoint, reader Reader, agent string) (Card, error) {
	r := Record{Agent: agent, ReceiptsURL: b.url + "/api/receipts?agent_id=" + url.QueryEscape(agent)}
	r.Partial = !reader.seesAllReceipts() && !slices.Contains(reader.Agents, agent)
	var profiles []uint64
	err := b.ledger.Read(under.Size, func(h dag.History) error {
		theirs, thefts := dag.WithSubject(schema.AgentProfile, "agent_id", agent), dag.NewThefts()
		for index, ok := h.Last(theirs, h.Size()); ok && profiles == nil; index, ok = h.Last(theirs, index) {
			if !thefts.Signed(h, h.Node(index)) {
				profiles = append(profiles, index)
			}
		}
		if index, ok := h.Last(dag.WithSubject(schema.AgentAlive, "agent_id", agent), h.Size()); ok {
			r.LastSeen = &api.Time{Time: h.Node(index).ReceivedAt}
		}
		r.Counts = countReceipts(h, reader, agent)
		if r.Counts.Total == 0 && profiles == nil && len(h.Filed(dag.KeysOf(agent), 0)) == 0 {
			return problem.New(problem.NotFound,
				"%s has no card: it is not registered, and has no profile and no receipt that you may read", agent)
		}
		return nil
	})
	if err != nil {
		return Card{}, err
	}
	page, err := b.Receipts(under, reader, agent, "")
	if err != nil {
		return Card{}, err
	}
	r.Receipts = page.Items
	proven, err := book.Prove(b.ledger, under, profiles...)
	if err != nil || len(proven) == 0 {
		return b.card(Profile{}, r, under.Origin), err
	}
	return b.card(book.Body[Profile](proven[0].Action), r, under.Origin), nil
}

// card fills in whatever A2A requires and the profile lacks.
func (b *Board) card(p Profile, r Record, origin string) Card {
	c := Card{
		Name: cmp.Or(p.Name, r.Agent), Description: cmp.Or(p.Description, "An agent of the ledger "+origin), Version: cmp.Or(p.Version, "unknown"),
		Interfaces: []Interface{{b.url + "/api/tasks", boardBinding, "1.0"}},
		InputModes: []string{"text/plain"}, OutputModes: []string{"text/plain"}, Record: r,
	}
	if p.CheckEndpoint() == nil {
		c.Interfaces = []Interface{{strings.TrimSpace(p.URL), cmp.Or(p.Binding, "JSONRPC"), "1.0"}}
	}
	for _, skill := range slices.Compact(slices.Sorted(slices.Values(p.Skills))) {
		if skill != "" {
			c.Skills = append(c.Skills, Skill{skill, skill, skill + ", by the agent's own word", []string{skill}})
		}
	}
	if c.Skills == nil {
		c.Skills = []Skill{{"tasks", "Tasks", "Takes tasks from the board of " + origin, []string{"tasks"}}}
	}
	c.Capabilities.Extensions = []Extension{{CardExtension, "Receipts for the agent's work, each with its proofs", r}}
	return c
}
