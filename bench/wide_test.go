package bench_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// A scene is a ledger with n actions of settled work, n/10 in one chain that is a run, and
// n/10 receipts for one agent.
type scene struct {
	poccd
	c           *client.Client
	n           int
	head, coder string
	key         string
}

func newScene(b *testing.B, n int) scene {
	s := scene{poccd: serve(b), n: n, coder: keyOf(1).DID(), key: filepath.Join(b.TempDir(), "key.pem")}
	s.c = must.Get(client.Dial(b.Context(), s.Config))(b)
	must.Do(b, os.WriteFile(s.key, keyOf(0).PEM(), 0o600))
	chain := oneRun(b, s.c, "chain", n/10, 600)
	s.head = chain[len(chain)-1].ID
	var board []*schema.Signed
	sign := func(agent int, what client.Draft, options ...client.Option) client.Held {
		board = append(board, must.Get(s.c.Agent(keyOf(agent)).Sign(what, options...))(b))
		return client.Held{Signed: board[len(board)-1]}
	}
	for i := range n / 10 {
		offer := sign(2+i%50, client.Delegate(schema.Offer, client.Text("A task")), client.Edit(func(a *schema.Action) {
			a.Extensions = map[string]any{schema.BoardExtension: schema.Posting{Title: "A task", Nonce: receipt.NewNonce()}}
		}))
		sign(1, client.Claim(offer))
		sign(2+i%50, client.Review(offer, schema.Accepted), client.DependsOn(sign(1, client.Fulfill(offer, client.Text("The work")))))
	}
	send(b, s.Config, append(newWorkload(b, 4, n, agents, likeTraces), chain, board), 500)
	return s
}

// timeJob reports the median of a job that is done up to nine times, within about a second.
func timeJob(b *testing.B, name string, job func(b *testing.B)) {
	b.Run(name, func(b *testing.B) {
		var waits []time.Duration
		for b.Loop() {
			for first := time.Now(); len(waits) == 0 || len(waits) < 9 && time.Since(first) < time.Second; {
				begun := time.Now()
				job(b)
				waits = append(waits, time.Since(begun))
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(ms(quantile(waits, 0.5)), "ms")
	})
}

func drain[T any](b *testing.B, rows iter.Seq2[T, error]) {
	for _, err := range rows {
		must.Do(b, err)
	}
}

// BenchmarkWide times each feature through each interface, on a ledger and on one that is ten
// times as large. The SDKs and the explorer are timed if make test has installed them.
func BenchmarkWide(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			s := newScene(b, n)
			s.overHTTP(b)
			s.inGo(b)
			s.byCommand(b)
			s.overMCP(b)
			s.byScript(b)
			timeJob(b, "feed to 1000 readers", s.feed)
			timeJob(b, "index rebuild", func(b *testing.B) {
				s.stop(os.Interrupt)
				must.Do(b, os.Remove(filepath.Join(s.data, "index.db")))
				s.poccd = serveIn(b, s.data)
			})
		})
	}
}

func (s scene) overHTTP(b *testing.B) {
	transport := client.NewTransport(nil)
	get := func(path string) func(*testing.B) {
		return func(b *testing.B) {
			must.Do(b, request(transport, http.MethodGet, s.URL+"/"+path, s.Token, nil, io.Discard))
		}
	}
	timeJob(b, "http/receipts caught up", func(b *testing.B) { get("api/receipts?agent_id=" + s.coder)(b) })
	timeJob(b, "http/card", get("api/agent-card?agent_id="+s.coder))
	timeJob(b, "http/run page", get("v1/runs/chain"))
	timeJob(b, "http/lineage page", get("v1/actions/"+s.head+"/lineage"))
	timeJob(b, "http/report page", get("v1/report"))
	timeJob(b, "http/tasks by status", get("api/tasks?status=open"))
	timeJob(b, "http/entry tile", get(merkle.TileAt(uint64(s.n), merkle.EntryLevel, 7).Path()))
}

func (s scene) inGo(b *testing.B) {
	text, agent, board := bytes.Repeat([]byte("some text "), s.n*8), s.c.Agent(keyOf(0)), must.Get(receipt.NewClient(s.Config))(b)
	var id string
	timeJob(b, "go/record content", func(b *testing.B) {
		id = must.Get(agent.Record(b.Context(), client.Assert(client.Bytes(text))))(b).Action.ID
	})
	timeJob(b, "go/get content", func(b *testing.B) { must.Get(s.c.Get(b.Context(), id))(b) })
	timeJob(b, "go/list run", func(b *testing.B) { drain(b, s.c.List(b.Context(), api.Filter{Run: "chain"})) })
	timeJob(b, "go/lineage", func(b *testing.B) { must.Get(s.c.Walk(b.Context(), s.head, dag.Lineage, client.Bounds{}))(b) })
	timeJob(b, "go/report", func(b *testing.B) { drain(b, s.c.Report(b.Context(), api.Filter{}, "")) })
	timeJob(b, "go/card", func(b *testing.B) { must.Get(board.Card(b.Context(), s.coder))(b) })
}

func (s scene) byCommand(b *testing.B) {
	for _, line := range []string{
		"version", "act assert --text hello --key KEY", "list --run chain", "lineage HEAD", "run chain", "report", "runs",
		"export OUT.jsonl", "export OUT", "bundle OUT.zip --run chain", "audit",
	} {
		timeJob(b, "command/"+line, func(b *testing.B) {
			s.command(b, strings.Fields(strings.NewReplacer("KEY", s.key, "HEAD", s.head, "OUT", filepath.Join(b.TempDir(), "out")).Replace(line))...)
		})
	}
}

func (s scene) overMCP(b *testing.B) {
	server := exec.Command(s.Path, "mcp", "--key", s.key)
	server.Env = s.environment()
	session := must.Get(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: server}, nil))(b)
	defer session.Close()
	for _, call := range []mcp.CallToolParams{
		{Name: "assert", Arguments: map[string]any{"text": "hello"}}, {Name: "inbox", Arguments: map[string]any{}}, {Name: "trace", Arguments: map[string]any{"id": s.head, "direction": "lineage"}},
	} {
		timeJob(b, "mcp/"+call.Name, func(b *testing.B) {
			if result := must.Get(session.CallTool(b.Context(), &call))(b); result.IsError {
				b.Fatal(result.Content[0])
			}
		})
	}
}

// byScript runs programs that print a line with a name and milliseconds for each job.
func (s scene) byScript(b *testing.B) {
	for name, script := range map[string][3]string{
		"python":     {"sdk/python/.venv", "sdk/python/.venv/bin/python", "sdk/python/scripts/read.py"},
		"typescript": {"sdk/typescript/dist", "node", "sdk/typescript/bench/read.js"},
		"explorer":   {"internal/explorer/node_modules", "node", "internal/explorer/test/bench.js"},
	} {
		b.Run(name, func(b *testing.B) {
			if _, err := os.Stat(filepath.Join("..", script[0])); err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				command := exec.Command(script[1], script[2], "chain", s.head)
				command.Dir, command.Env, command.Stderr = "..", s.environment(), os.Stderr
				for line := range strings.Lines(string(must.Get(command.Output())(b))) {
					job, took, _ := strings.Cut(strings.TrimSpace(line), " ")
					b.ReportMetric(must.Get(strconv.ParseFloat(took, 64))(b), job+"-ms")
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// feed returns once each of 1,000 new readers has had n/1000 actions that were appended one by one.
func (s scene) feed(b *testing.B) {
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	transport, agent := client.NewTransport(nil), s.c.Agent(keyOf(0))
	var readers errgroup.Group
	for range 1000 {
		request := must.Get(http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/v1/feed", nil))(b)
		request.Header.Set("Authorization", "Bearer "+s.Token)
		response := must.Get(transport.RoundTrip(request))(b) //nolint:bodyclose // its reader does
		readers.Go(func() error {
			defer response.Body.Close()
			lines := bufio.NewScanner(response.Body)
			for left := s.n / 1000; left > 0 && lines.Scan(); {
				if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
					left--
				}
			}
			return lines.Err()
		})
	}
	for range s.n / 1000 {
		must.Get(agent.Record(ctx, client.Assert(client.Bytes(prose[:600]))))(b)
	}
	must.Do(b, readers.Wait())
}
