package bench_test

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

// A cluster is a new ledger in a PostgreSQL with default settings.
type cluster struct {
	*pgtest.Server
	database string
	nodes    []poccd
}

func newCluster(b *testing.B, nodes int) *cluster {
	c := &cluster{Server: pgtest.Start(b)}
	for c.database = c.NewDatabase(); len(c.nodes) < nodes; {
		c.join(b)
	}
	return c
}

func (c *cluster) join(b *testing.B) {
	data := b.TempDir()
	for _, name := range []string{"log.key", ledger.AuthorityKeyFile, ledger.PolicyFile, auth.AdminFile} {
		if c.nodes != nil {
			must.Do(b, os.WriteFile(filepath.Join(data, name), must.Get(os.ReadFile(filepath.Join(c.nodes[0].data, name)))(b), 0o600))
		}
	}
	c.nodes = append(c.nodes, serveIn(b, data, "--store", pgtest.URL(c.database, c.Address)))
}

// onNodes deals the calls out to the nodes in turn, as a load balancer would.
func onNodes(nodes int, way func(*testing.B, poccd) sender) contender {
	return func(b *testing.B) (sender, *poccd) {
		c := newCluster(b, nodes)
		var senders []sender
		for _, node := range c.nodes {
			senders = append(senders, way(b, node))
		}
		var calls atomic.Int64
		return sender{senders[0].streams, senders[0].batch, func(actions []*schema.Signed) func() error {
			return senders[int(calls.Add(1))%nodes].prepare(actions)
		}}, &c.nodes[0]
	}
}
