package recorder

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
)

// A world is a session with a real ledger, in which the test is both client and server.
type world struct {
	*testing.T
	*session
	ledger         *ledgertest.Ledger
	client, server end
	pumps          sync.WaitGroup
	// gate, if it is set, stands in front of each append, and calls pass to let it through.
	gate     atomic.Pointer[gate]
	warnings chan string
}

type gate func(body string, pass func()) error

type end struct {
	says  io.WriteCloser
	hears *bufio.Reader
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, ledger: ledgertest.Start(t, httpapi.Options{}), warnings: make(chan string, 100)}
	config := w.ledger.Config
	config.Transport = w
	ledger := must.Get(client.Dial(t.Context(), config))(t)
	fromClient, toClient := w.client.connect(t)
	fromServer, toServer := w.server.connect(t)
	w.session = newSession(t.Context(), Config{
		Ledger: ledger, Agent: ledger.Agent(identity.GenerateKey(), client.InRun("r")), RunID: "r",
		Spool: t.TempDir() + "/spool", Patience: time.Minute, Warn: func(text string) { w.warnings <- text },
	}, toClient, toServer)
	w.pumps.Go(func() { pump(fromClient, nil, w.fromClient) })
	w.pumps.Go(func() { pump(fromServer, nil, w.fromServer) })
	return w
}

func (e *end) connect(t *testing.T) (from io.Reader, to io.Writer) {
	from, e.says = io.Pipe()
	hears, to, err := os.Pipe()
	must.Do(t, err)
	must.Do(t, hears.SetReadDeadline(time.Now().Add(time.Minute))) // a lost line fails the test
	e.hears = bufio.NewReader(hears)
	return from, to
}

func (w *world) RoundTrip(r *http.Request) (answer *http.Response, err error) {
	pass := func() { answer, err = w.ledger.Config.Transport.RoundTrip(r) } //nolint:bodyclose // the client does
	g := w.gate.Load()
	if g == nil || r.Method != http.MethodPost {
		pass()
		return answer, err
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if failure := (*g)(string(body), pass); failure != nil {
		return nil, failure
	}
	return answer, err
}

func (w *world) setGate(g gate) { w.gate.Store(&g) }

func (w *world) say(e end, line string) { must.Get(io.WriteString(e.says, line+"\n"))(w) }

func (w *world) hear(e end) string {
	w.Helper()
	return strings.TrimSuffix(must.Get(e.hears.ReadString('\n'))(w), "\n")
}

func (w *world) expect(e end, line string) {
	w.Helper()
	if got := w.hear(e); got != line {
		w.Fatalf("got %.200q, want %.200q", got, line)
	}
}

// up sends a line from the client, and down one from the server. Each must arrive as it was.
func (w *world) up(line string) {
	w.Helper()
	w.say(w.client, line)
	w.expect(w.server, line)
}

func (w *world) down(line string) {
	w.Helper()
	w.say(w.server, line)
	w.expect(w.client, line)
}

func (w *world) finish() error {
	_, _ = w.client.says.Close(), w.server.says.Close()
	w.pumps.Wait()
	return w.end(true, "exit status 0")
}

func (w *world) records() (records []*client.Record) {
	for record, err := range w.ledger.Dial().List(w.Context(), api.Filter{Run: "r"}) {
		must.Do(w, err)
		records = append(records, record)
	}
	return records
}

// logged expects the run's actions, each as its kind, any outcome and the start of its content.
func (w *world) logged(want ...string) []*client.Record {
	w.Helper()
	records, got := w.records(), []string{}
	for _, r := range records {
		data, _ := r.Data()
		kind := export.Kind(r.Action)
		if s := r.Action.Statement; s != nil {
			kind += " " + string(s.Outcome)
		}
		got = append(got, fmt.Sprintf("%s %.200s", kind, data))
	}
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.HasPrefix(got[i], want[i]) {
			w.Fatalf("the run is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	return records
}

func (w *world) holds(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is not in %.500s", part, text)
		}
	}
}

func callOf(id any, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q}}`, id, tool)
}

func resultOf(id any, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":%s}`, id, result)
}
