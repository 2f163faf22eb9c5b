package httpapi_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
)

// announce sends the headers of a POST, and asks whether to go on. It returns the
// status line of the reply, and a function that sends the body and returns the
// final one.
func (s site) announce(path string, length int) (status string, finish func(body string) string) {
	s.t.Helper()
	conn := must.Get(net.Dial("tcp", strings.TrimPrefix(s.Config.URL, "http://")))(s.t)
	s.t.Cleanup(func() { conn.Close() })
	replies := bufio.NewReader(conn)
	send := func(text string) string {
		must.Get(io.WriteString(conn, text))(s.t)
		response, err := http.ReadResponse(replies, nil)
		must.Do(s.t, err)
		defer response.Body.Close()
		return response.Proto + " " + response.Status
	}
	return send(fmt.Sprintf("POST %s HTTP/1.1\r\nHost: ledger\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", path, s.token, length)), send
}

// A watchedListener tells when it is closed, which is how a shutdown begins.
type watchedListener struct {
	net.Listener
	closed func()
}

func (l watchedListener) Close() error {
	defer l.closed()
	return l.Listener.Close()
}

// serveAnew moves the ledger to a server of the test's own. Stop returns once its
// shutdown has begun, and wait once that has ended.
func (s site) serveAnew(config *tls.Config) (stop func(), wait func() error) {
	s.Stop()
	s.Server = must.Get(httpapi.Open(s.Dir, httpapi.Options{Ledger: ledger.Options{Logger: slog.New(slog.DiscardHandler)}}))(s.t)
	closed, done := make(chan struct{}), make(chan error, 1)
	listener := watchedListener{must.Get(net.Listen("tcp", "127.0.0.1:0"))(s.t), sync.OnceFunc(func() { close(closed) })}
	s.Config.URL = "http://" + listener.Addr().String()
	ctx, cancel := context.WithCancel(s.t.Context())
	go func() { done <- s.Serve(ctx, listener, config) }()
	return func() { cancel(); <-closed }, func() error { return <-done }
}

func TestShutdownAnswersAnAcceptedRequest(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	stop, wait := s.serveAnew(nil)
	action := s.sign(alice, "a")
	status, finish := s.announce("/v1/actions", len(action))
	stop()
	if final := finish(action); status != "HTTP/1.1 100 Continue" || final != "HTTP/1.1 201 Created" {
		t.Errorf("got %s, then %s", status, final)
	}
	must.Do(t, wait())
	s.Restart() // which shows that the folder was released
	s.get("/v1/actions/a").object(200)
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	s := newSite(t, httpapi.Options{})
	stop, wait := s.serveAnew(&tls.Config{Certificates: lender.TLS.Certificates})
	if got := s.get("/healthz"); got.status != 400 {
		t.Errorf("plain HTTP got %d", got.status)
	}
	s.Config.URL = strings.Replace(s.Config.URL, "http", "https", 1)
	_, err := client.Dial(t.Context(), s.Config)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("a client without the certificate got %v", err)
	}
	trusting := lender.Client().Transport.(*http.Transport)
	s.Config.Transport = trusting
	s.post("/v1/actions", s.sign(alice, "a")).object(201)
	trusting.CloseIdleConnections()
	stop()
	must.Do(t, wait())
}

func TestDamageIsA500(t *testing.T) {
	logged := must.Get(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer logged.Close()
	s := newSite(t, httpapi.Options{Ledger: ledger.Options{Logger: slog.New(slog.NewTextHandler(logged, nil))}})
	s.grow("victim", 1)
	s.grow("bystander", 2)
	defer s.Stop() // an audit would fail

	path := filepath.Join(s.Dir, "log.db")
	file := must.Get(os.OpenFile(path, os.O_WRONLY, 0))(t)
	must.Get(file.Write(bytes.ReplaceAll(must.Get(os.ReadFile(path))(t), []byte("victim0"), []byte("victim1"))))(t)
	must.Do(t, file.Close())

	for _, target := range []string{"/v1/actions/victim0", "/v1/actions/victim0/proof", "/v1/actions", "/tile/entries/000.p/4", "/v1/feed?after=0"} {
		if detail := s.get(target).problem(500, "internal").text("detail"); strings.Contains(detail, s.Dir) {
			t.Errorf("the caller is told of the server's files: %s", detail)
		}
	}
	s.get("/v1/actions/bystander0").object(200)
	if text := must.Get(os.ReadFile(logged.Name()))(t); !bytes.Contains(text, []byte("entry 1 does not match its hash")) {
		t.Errorf("the operator was told only: %s", text)
	}
}
