package httpapi

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
)

const (
	// DefaultConnections is how many connections a server keeps open, unless it is told.
	DefaultConnections = 16384
	// MinConnections leaves each kind of caller a few places.
	MinConnections = 128
	// ownFiles are kept from connections, since a file that cannot be opened may stop the writer.
	ownFiles = 256
)

// connections keeps their number within a limit. To stop accepting would let one peer shut
// all others out, so a newcomer takes the place of a connection that has no request under way.
type connections struct {
	limit int
	shed  func()
	// uses orders the times at which connections were last used.
	uses atomic.Int64

	mu       sync.Mutex
	open     []*connection
	byConn   map[net.Conn]*connection
	networks map[netip.Prefix]*network
}

type network struct {
	prefix netip.Prefix
	open   int
}

type connection struct {
	conn           net.Conn
	of             *connections
	from           *network
	position       int
	busy, lastUsed atomic.Int64
}

type connectionKey struct{}

func newConnections(limit int) *connections {
	limit = max(min(limit, maxFiles()-ownFiles), MinConnections)
	return &connections{limit: limit, shed: func() {}, byConn: map[net.Conn]*connection{}, networks: map[netip.Prefix]*network{}}
}

// connectionOf returns nil for a request that came by another server.
func connectionOf(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}

// use notes that a request has got a place, or has left it.
func (c *connection) use(change int64) {
	if c != nil {
		c.busy.Add(change)
		c.lastUsed.Store(c.of.uses.Add(1))
	}
}

// accepted is an [http.Server.ConnContext].
func (cs *connections) accepted(ctx context.Context, conn net.Conn) context.Context {
	c, prefix := &connection{conn: conn, of: cs}, networkOf(parseAddress(conn.RemoteAddr().String()))
	c.use(0)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.networks[prefix] == nil {
		cs.networks[prefix] = &network{prefix: prefix}
	}
	c.from, c.position = cs.networks[prefix], len(cs.open)
	c.from.open++
	if cs.open, cs.byConn[conn] = append(cs.open, c), c; len(cs.open) > cs.limit {
		cs.evict(c)
	}
	return context.WithValue(ctx, connectionKey{}, c)
}

// evict closes the longest unused connection of the network that has the most.
func (cs *connections) evict(newcomer *connection) {
	worst := newcomer
	for _, c := range cs.open {
		if more := c.from.open - worst.from.open; c.busy.Load() == 0 && (more > 0 || more == 0 && c.lastUsed.Load() < worst.lastUsed.Load()) {
			worst = c
		}
	}
	cs.remove(worst)
	cs.shed()
	conn := worst.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // its own Close would wait for the peer
	}
	_ = conn.Close()
}

// changed is an [http.Server.ConnState].
func (cs *connections) changed(conn net.Conn, state http.ConnState) {
	if state != http.StateClosed {
		return
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.byConn[conn]; c != nil {
		cs.remove(c)
	}
}

func (cs *connections) remove(c *connection) {
	last := len(cs.open) - 1
	moved := cs.open[last]
	cs.open[c.position], moved.position = moved, c.position
	cs.open[last], cs.open = nil, cs.open[:last]
	delete(cs.byConn, c.conn)
	if c.from.open--; c.from.open == 0 {
		delete(cs.networks, c.from.prefix)
	}
}

func (cs *connections) count() int64 {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return int64(len(cs.open))
}
