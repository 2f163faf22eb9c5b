package bench_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/schema"
)

// A cluster is a new ledger in a PostgreSQL with default settings.
type cluster struct {
	*pgtest.Server
	database string
	nodes    []poccd
}

func newCluster(b *testing.B, l layout) *cluster {
	c := &cluster{Server: pgtest.Start(b)}
	if c.database = c.NewDatabase(); l.standby {
		c.Standby(true)
	}
	for i := range l.nodes {
		if c.join(b); l.capped {
			c.nodes[i].limit(b)
		}
	}
	return c
}

func (c *cluster) url() string { return pgtest.URL(c.database, c.Address) }

func (c *cluster) join(b *testing.B) {
	data := b.TempDir()
	if c.nodes != nil {
		data = ledgertest.Keys(b, c.nodes[0].data)
	}
	c.nodes = append(c.nodes, serveIn(b, data, "--store", c.url()))
}

// A layout is a way to run and use a cluster.
type layout struct {
	nodes   int
	standby bool
	// capped gives each node the same processor time, as if it had a small machine of its own.
	capped bool
}

// takes deals the calls out to the nodes in turn, as a load balancer would.
func (l layout) takes(way func(*testing.B, poccd) sender) contender {
	return func(b *testing.B) (sender, *poccd) {
		c := newCluster(b, l)
		var senders []sender
		for _, node := range c.nodes {
			senders = append(senders, way(b, node))
		}
		var calls atomic.Int64
		return sender{senders[0].streams, senders[0].batch, func(actions []*schema.Signed) func() error {
			return senders[int(calls.Add(1))%len(senders)].prepare(actions)
		}}, &c.nodes[l.nodes-1]
	}
}

// limit holds a process to two fifths of a core, so that three leave room for the database and the load.
func (p process) limit(b *testing.B) {
	group := fmt.Sprint("/sys/fs/cgroup/cpu/poccd-bench-", p.Process.Pid)
	if err := os.Mkdir(group, 0o755); err != nil {
		b.Skip("this takes root, and the cpu controller of cgroup v1: ", err)
	}
	b.Cleanup(func() {
		p.stop(os.Interrupt)
		must.Do(b, os.Remove(group))
	})
	for name, value := range map[string]int{"cpu.cfs_period_us": 5000, "cpu.cfs_quota_us": 2000, "cgroup.procs": p.Process.Pid} {
		must.Do(b, os.WriteFile(filepath.Join(group, name), fmt.Append(nil, value), 0))
	}
}

// BenchmarkNodes is as BenchmarkThroughput, after three seconds that are not timed. The audit
// reads the last node.
func BenchmarkNodes(b *testing.B) {
	one, three := layout{nodes: 1}, layout{nodes: 3}
	turns := map[string]contender{
		"bbolt": contenders["batches"], "tessera": contenders["tessera"], "1": one.takes(inBatches), "3": three.takes(inBatches),
		"1,standby":     layout{nodes: 1, standby: true}.takes(inBatches),
		"capped,1":      layout{nodes: 1, capped: true}.takes(inBatches),
		"capped,3":      layout{nodes: 3, capped: true}.takes(inBatches),
		"singles,bbolt": contenders["singles"], "singles,1": one.takes(singly), "singles,3": three.takes(singly),
		"singles,capped,1": layout{nodes: 1, capped: true}.takes(singly),
		"singles,capped,3": layout{nodes: 3, capped: true}.takes(singly),
	}
	figures, names := table{}, slices.Sorted(maps.Keys(turns))
	for range *rounds {
		signed := sync.OnceValues(func() (_, _ workload) {
			return newWorkload(b, 1, 100_000, agents, 0), newWorkload(b, 1, 260_000, agents, 0)
		})
		for _, name := range names {
			figures.add(b, "", name, func(b *testing.B) map[string]float64 {
				first, timed := signed()
				return takeTurn(b, func(b *testing.B) (sender, *poccd) {
					s, server := turns[name](b)
					load{lasting: 3 * time.Second}.run(b, s, first.deal(s.streams))
					return s, server
				}, timed, false)
			})
		}
		slices.Reverse(names)
	}
	figures.print()
}

// BenchmarkLoneOnNodes is BenchmarkLoneClient, at each node in turn.
func BenchmarkLoneOnNodes(b *testing.B) {
	for _, l := range []layout{{nodes: 1}, {nodes: 1, standby: true}, {nodes: 3}, {nodes: 3, standby: true}} {
		b.Run(fmt.Sprintf("nodes=%d,standby=%t", l.nodes, l.standby), func(b *testing.B) {
			var agents []*client.Agent
			for _, node := range newCluster(b, l).nodes {
				agents = append(agents, must.Get(client.Dial(b.Context(), node.Config))(b).Agent(keyOf(0)))
			}
			var last []client.Ref
			timeEach(b, func() {
				agents = append(agents[1:], agents[0])
				last = []client.Ref{must.Get(agents[0].Record(b.Context(), client.Assert(client.Text(client.NewID())), client.DependsOn(last...)))(b)}
			})
		})
	}
}

// BenchmarkSizing grows a ledger as BenchmarkScale does, moves it to PostgreSQL, and adds a node.
func BenchmarkSizing(b *testing.B) {
	local := serve(b)
	size := float64(grow(b, local, *entries).Checkpoint().Size)
	local.stop(os.Interrupt)
	c := newCluster(b, layout{})
	perEntry := func(b *testing.B, unit, sql string) {
		var bytes float64
		c.Exec(c.database, `SELECT (`+sql+`)::float`, &bytes)
		b.ReportMetric(bytes/size, unit+"-B/entry")
	}
	once := func(name string, do func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			begun := time.Now()
			do(b)
			b.ReportMetric(size/time.Since(begun).Seconds(), "entries/s")
		})
	}
	once("migrate", func(b *testing.B) {
		local.command(b, "migrate", "--data", local.data, "--store", c.url())
		perEntry(b, "log", `pg_total_relation_size('pocc_leaves')`)
		perEntry(b, "content", `pg_total_relation_size('pocc_content')`)
		perEntry(b, "WAL", `pg_current_wal_lsn() - '0/0'`)
	})
	must.Do(b, os.Remove(filepath.Join(local.data, "log.db")))
	c.nodes = append(c.nodes, serveIn(b, local.data, "--store", c.url()))
	once("join", c.join)
	node := c.nodes[0]
	reader := must.Get(client.Dial(b.Context(), node.Config))(b)
	b.Run("proofs", func(b *testing.B) { proofsAtSize(b, node, reader) })
	firstPages(b, node, reader)
	b.Run("appends", func(b *testing.B) { appendsAtSize(b, node) })
}
