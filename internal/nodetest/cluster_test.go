package nodetest

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
)

var alice = identity.KeyFromSeed([32]byte{1})

func on(url string) ledger.Options {
	return ledger.Options{Store: url, FoldAfter: 100, Logger: slog.New(slog.DiscardHandler)}
}

// start runs a new ledger on n nodes.
func start(t *testing.T, n int, options ledger.Options) []*ledgertest.Ledger {
	nodes := []*ledgertest.Ledger{ledgertest.Start(t, httpapi.Options{Ledger: options})}
	for range n - 1 {
		nodes = append(nodes, nodes[0].AddNode(options.Store))
	}
	return nodes
}

func try(t *testing.T, node *ledgertest.Ledger, text string) (*client.Record, error) {
	c, err := client.Dial(t.Context(), node.Config)
	if err != nil {
		return nil, err
	}
	return c.Agent(alice).Record(t.Context(), client.Assert(client.Text(text)))
}

// record waits for a node that cannot serve just now.
func record(t *testing.T, node *ledgertest.Ledger, text string, options ...client.Option) *client.Record {
	t.Helper()
	config := node.Config
	config.RetryFor = time.Minute
	return must.Get(must.Get(client.Dial(t.Context(), config))(t).Agent(alice).Record(t.Context(), client.Assert(client.Text(text)), options...))(t)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("never came true: ", what)
		}
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

// signsNothing checks that no node adds to a database.
func signsNothing(t *testing.T, server *pgtest.Server, database string, nodes ...*ledgertest.Ledger) {
	t.Helper()
	var before, after int
	server.Exec(database, `SELECT size FROM pocc_head`, &before)
	for i, node := range nodes {
		if _, err := try(t, node, "a fork"); !errors.Is(err, problem.Unavailable) {
			t.Errorf("node %d gave %v", i, err)
		}
		if _, err := node.Ledger.State([]byte(`{"statement": {"type": "content.erase", "before": "2020-01-01T00:00:00.000Z"}}`)); !errors.Is(err, problem.Unavailable) {
			t.Errorf("past its HTTP API, node %d gave %v", i, err)
		}
	}
	if server.Exec(database, `SELECT size FROM pocc_head`, &after); after != before {
		t.Errorf("the log has grown from %d to %d", before, after)
	}
}
