package httpapi

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/pocc-ledger/pocc/internal/httpapi/fair"
	"github.com/pocc-ledger/pocc/internal/metrics"
	"github.com/pocc-ledger/pocc/problem"
)

// A request holds a place from its headers to its answer, and room for the bytes of both
// while they cross the network. It has a turn only while the server works on it, so no
// peer's pace and no witness's can hold up that work.

const (
	maxBodies  = 256 << 20
	maxAnswers = 512 << 20
	// An answer up to smallAnswer is covered by its request's place.
	smallAnswer = 32 << 10

	// A write costs its body's length and writeCost.
	writeCost = 4 << 10
	// maxBundles is how many bundles are made or verified at once. Each is held in memory.
	maxBundles     = 2
	patience       = 5 * time.Second
	bundlePatience = 20 * time.Second
	// refusalPause keeps a caller that ignores Retry-After from using up the processor.
	refusalPause = 500 * time.Millisecond
)

// A resource is something that callers share, with the words for its lack.
type resource struct {
	refusal *problem.Error
	shed    func()
}

type room struct {
	*fair.Room
	resource
}

type gate struct {
	*fair.Gate
	resource
}

// load is what the requests of a server share.
type load struct {
	// A request has a place among requests, until it moves to waits for something slow.
	requests, waits, bodies, answers *room
	// Reads have a gate of their own, so that they go on while the disk stalls.
	reads, writes, bundles, attestations *gate
	// writeShare is enough for one caller to keep the cores and the disk busy. Twice
	// that is fewer actions than the ledger lets wait.
	writeShare int64
	// pauses is how many more refusals may be held back.
	pauses atomic.Int64
}

func newLoad(connections int64, m *metrics.Metrics) *load {
	named := func(name, what string, load func() int64) resource {
		return resource{problem.New(problem.Unavailable, "the server has too many %s for now; retry shortly", what), m.Resource(name, load)}
	}
	newRoom := func(name, what string, capacity int64) *room {
		r := fair.NewRoom(capacity)
		return &room{r, named(name, what, r.Used)}
	}
	newGate := func(name string, capacity, each int64, patience time.Duration) *gate {
		g := fair.NewGate(capacity, each, patience)
		return &gate{g, named(name+"_queue", name+" waiting", g.Waiting)}
	}
	cores := int64(runtime.GOMAXPROCS(0))
	l := &load{writeShare: min(2*cores, 8) << 20}
	// A quarter of the connections have no place, so there is always one to close for a newcomer.
	l.requests, l.waits = newRoom("requests", "requests", connections/4), newRoom("waits", "feeds and waiting requests", connections/2)
	l.bodies, l.answers = newRoom("body_bytes", "request bodies", maxBodies), newRoom("answer_bytes", "unread answers", maxAnswers)
	l.reads, l.writes = newGate("reads", 8*cores, 4*cores, patience), newGate("writes", 2*l.writeShare, l.writeShare, patience)
	l.bundles, l.attestations = newGate("bundles", maxBundles, maxBundles, bundlePatience), newGate("attestations", 4*maxBundles, 2*maxBundles, bundlePatience)
	l.pauses.Store(connections)
	return l
}

// A claim is what one request holds of the load.
type claim struct {
	load       *load
	caller     fair.Caller
	connection *connection
	place      *room
	turn       *gate
	cost       int64
	answer     int64
	// aside is how long it has waited for what is not the server's work.
	aside time.Duration
	// retryAfter is set if it was turned away.
	retryAfter time.Duration
}

func (c *call) goWithout(r resource) error {
	r.shed()
	c.retryAfter = time.Second
	return r.refusal
}

// takePlace moves the request to a place in a room.
func (c *call) takePlace(r *room) error {
	switch {
	case c.place == r:
		return nil
	case !r.Take(c.caller, 1):
		return c.goWithout(r.resource)
	case c.place == nil:
		c.connection.use(1)
	default:
		c.place.Return(c.caller, 1)
	}
	c.place = r
	return nil
}

// takeTurn ends any turn that the request has, and waits for one at a gate.
func (c *call) takeTurn(g *gate, cost int64) error {
	if c.endTurn(); !g.Enter(c.r.Context(), c.caller, cost) {
		return c.goWithout(g.resource)
	}
	c.turn, c.cost = g, cost
	return nil
}

func (c *call) turnToRead() error {
	err := c.takeTurn(c.load.reads, 1)
	// A read seldom blocks, so without this the line would form in Go's scheduler, which
	// is fair to connections and not to callers.
	runtime.Gosched()
	return err
}

// turnToWrite caps the cost, or one large body would shut the gate.
func (c *call) turnToWrite(size int) error {
	return c.takeTurn(c.load.writes, min(int64(size)+writeCost, c.load.writeShare/4))
}

func (c *call) endTurn() {
	if c.turn != nil {
		c.turn.Leave(c.caller, c.cost)
		c.turn = nil
	}
}

// standAside runs wait with no turn, in a place that no other kind of request needs.
func (c *call) standAside(wait func() error) error {
	if err := c.takePlace(c.load.waits); err != nil {
		return err
	}
	c.endTurn()
	start := time.Now()
	defer func() { c.aside += time.Since(start) }()
	return wait()
}

// holdAnswer ends the turn, and takes room for an answer in place of any before. The
// largest count for less than they are, so that an idle server sends them.
func (c *call) holdAnswer(size int) error {
	if c.endTurn(); c.answer > 0 {
		c.load.answers.Return(c.caller, c.answer)
		c.answer = 0
	}
	if size <= smallAnswer {
		return nil
	}
	n := min(int64(size), c.load.answers.Largest())
	if !c.load.answers.Take(c.caller, n) {
		return c.goWithout(c.load.answers.resource)
	}
	c.answer = n
	return nil
}

// leave gives back all that the request holds.
func (c *call) leave() {
	if _ = c.holdAnswer(0); c.place != nil { // no answer always fits
		c.place.Return(c.caller, 1)
		c.connection.use(-1)
		c.place = nil
	}
}

// pause holds back a refusal. The count matters for HTTP/2, where a connection has many requests.
func (c *call) pause() {
	c.leave()
	defer c.load.pauses.Add(1)
	if c.load.pauses.Add(-1) >= 0 {
		select {
		case <-time.After(refusalPause):
		case <-c.r.Context().Done():
		}
	}
}
