package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// pipes is a network in memory. The address that is dialled is the one that the call comes from.
type pipes struct {
	accepted chan net.Conn
	close    func()
}

type pipe struct {
	net.Conn
	from net.Addr
}

func (p pipe) RemoteAddr() net.Addr { return p.from }

func (p pipes) Addr() net.Addr { return new(net.TCPAddr) }
func (p pipes) Close() error   { p.close(); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) dial(_ context.Context, _, from string) (net.Conn, error) {
	near, far := net.Pipe()
	p.accepted <- pipe{far, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(from))}
	return near, nil
}

// piped runs a test against a real server, on a network and a clock of the test's own.
func piped(t *testing.T, options httpapi.Options, test func(*testing.T, site)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now))
		dir, accepted, stopped := t.TempDir(), make(chan net.Conn), make(chan error)
		network := pipes{accepted, sync.OnceFunc(func() { close(accepted) })}
		options.Ledger.Logger = slog.New(slog.DiscardHandler)
		server := must.Get(httpapi.Open(dir, options))(t)
		ctx, stop := context.WithCancel(context.Background())
		go func() { stopped <- server.Serve(ctx, network, nil) }()
		config := client.Config{
			URL: "http://192.0.2.1", Policy: server.Ledger.Policy(), Transport: &http.Transport{DialContext: network.dial},
			Token: strings.TrimSpace(string(must.Get(os.ReadFile(filepath.Join(dir, auth.AdminFile)))(t))),
		}
		t.Cleanup(func() {
			if _, err := audit.Run(ctx, must.Get(client.NewConn(config))(t), config.Policy, audit.Options{}); err != nil {
				t.Error(err)
			}
			stop()
			must.Do(t, <-stopped)
			time.Sleep(time.Minute) // for whatever lingers
		})
		synctest.Wait()
		test(t, site{Ledger: &ledgertest.Ledger{Server: server, Dir: dir, Config: config}, t: t, token: config.Token})
	})
}

// from returns a caller of a piped site at another address.
func (s site) from(address string) site {
	s.Ledger = new(*s.Ledger)
	s.Config.URL = "http://" + address
	return s
}

// stall opens a connection to a piped site, sends text, and does no more.
func (s site) stall(text string) net.Conn {
	conn := must.Get(s.Config.Transport.(*http.Transport).DialContext(s.t.Context(), "", strings.TrimPrefix(s.Config.URL, "http://")+":1"))(s.t)
	s.t.Cleanup(func() { conn.Close() })
	if text != "" {
		must.Get(io.WriteString(conn, text))(s.t)
	}
	synctest.Wait()
	return conn
}

// headers returns those of a request, whose body is to have the given length.
func (s site) headers(request string, length int) string {
	text := fmt.Sprintf("%s HTTP/1.1\r\nHost: ledger\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n", request, s.token, length)
	for name := range s.header {
		text += name + ": " + s.header.Get(name) + "\r\n"
	}
	return text + "\r\n"
}

// crowd starts n calls, and returns a function that waits for them and counts their statuses.
func crowd(n int, call func(i int) answer) (statuses func() string) {
	answers := make(chan answer, n)
	for i := range n {
		go func() { answers <- call(i) }()
	}
	synctest.Wait()
	return func() string {
		counts := map[int]int{}
		for range n {
			a := <-answers
			if counts[a.status]++; a.status == 503 {
				a.hasHeader("Retry-After", "1")
			}
		}
		return fmt.Sprint(counts)
	}
}

// isServedAtOnce appends an action and reads it, while no time passes.
func (s site) isServedAtOnce(id string) {
	s.t.Helper()
	start := time.Now()
	s.post("/v1/actions", s.sign(bob, id)).object(201)
	s.get("/v1/actions/" + id).object(200)
	if s.get("/checkpoint").is(200, "text/plain; charset=utf-8"); time.Since(start) > 0 {
		s.t.Errorf("a bystander had to wait for %v", time.Since(start))
	}
}

// storeLarge logs an action whose content takes room to send.
func (s site) storeLarge(id string) {
	s.post("/v1/actions", s.saying(id, &schema.Content{Data: []byte(strings.Repeat("x", 100_000))})).object(201)
}
