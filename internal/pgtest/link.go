//go:build unix

package pgtest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
)

// A Fate is what becomes of some bytes for the server.
type Fate int

// The fates. With all but the first, the client finds its connection cut.
const (
	Delivered Fate = iota
	// Lost bytes never arrive, and Unanswered ones do.
	Lost
	Unanswered
	// Stranded ones never arrive, and the server is not told that the client has gone.
	Stranded
	// Torn ones are stranded, but for the first kilobyte.
	Torn
)

// A Link is a network to a server that can fail.
type Link struct {
	Address string
	to      atomic.Value
	judge   atomic.Pointer[func(sent []byte) Fate]
	open    sync.Map
}

// NewLink returns one to an address.
func NewLink(t testing.TB, to string) *Link {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	l := &Link{Address: listener.Addr().String()}
	l.Point(to)
	t.Cleanup(func() {
		_ = listener.Close()
		l.Cut()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.carry(client)
		}
	}()
	return l
}

// Point leads new connections to another address, or with "" nowhere.
func (l *Link) Point(to string) { l.to.Store(to) }

// Judge gives each write from now on its fate. Nil delivers all.
func (l *Link) Judge(judge func(sent []byte) Fate) { l.judge.Store(&judge) }

// Cut closes the connections that are open.
func (l *Link) Cut() {
	for conn := range l.open.Range {
		l.open.Delete(conn)
		_ = conn.(net.Conn).Close()
	}
}

func (l *Link) carry(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", l.to.Load().(string))
	if err != nil {
		return
	}
	l.open.Store(server, nil)
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
		_, _ = io.Copy(io.Discard, server)
		l.open.Delete(server)
		_ = server.Close()
	}()
	fate := Delivered
	for buffer := make([]byte, 64<<10); fate == Delivered; {
		n, err := client.Read(buffer)
		if err != nil {
			break
		}
		if judge := l.judge.Load(); judge != nil && *judge != nil {
			fate = (*judge)(buffer[:n])
		}
		if fate != Delivered {
			_ = client.Close()
		}
		if fate == Torn {
			n = min(n, 1<<10)
		}
		if fate != Lost && fate != Stranded {
			_, _ = server.Write(buffer[:n]) // the other direction meets the failure too
		}
	}
	if fate < Stranded {
		_ = server.(*net.TCPConn).CloseWrite()
	}
}
