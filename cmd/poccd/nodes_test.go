package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/internal/soaktest"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A cluster is three servers, and PostgreSQL with a synchronous standby.
type cluster struct {
	*testing.T
	dir, database    string
	primary, standby *pgtest.Server
	nodes            []*member
	random           *rand.Rand
	config           client.Config
}

// A member keeps its address through restarts, and has a network of its own to the database.
type member struct {
	*soaktest.Process
	data        string
	front, back *pgtest.Link
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, dir: t.TempDir(), primary: pgtest.Start(t), random: rand.New(rand.NewPCG(1, 1))}
	c.database, c.standby = c.primary.NewDatabase(), c.primary.Standby(true)
	first := func(name string) []byte { return must.Get(os.ReadFile(filepath.Join(c.dir, "node0", name)))(t) }
	for i := range 3 {
		n := &member{data: filepath.Join(c.dir, fmt.Sprint("node", i)), front: pgtest.NewLink(t, ""), back: pgtest.NewLink(t, c.primary.Address)}
		if must.Do(t, os.Mkdir(n.data, 0o700)); i > 0 {
			for _, name := range []string{"log.key", ledger.AuthorityKeyFile, ledger.PolicyFile} {
				must.Do(t, os.WriteFile(filepath.Join(n.data, name), first(name), 0o600))
			}
		}
		c.launch(n)
		c.nodes = append(c.nodes, n)
	}
	c.config = client.Config{Token: string(first(auth.AdminFile)), Policy: must.Get(merkle.ParsePolicy(first(ledger.PolicyFile)))(t)}
	return c
}

func (c *cluster) launch(n *member) {
	n.Process = soaktest.Run(c.T, c.dir, "serve", "--data", n.data, "--store", pgtest.URL(c.database, n.back.Address), "--listen", "127.0.0.1:0")
	url, serving := <-n.URL
	if !serving {
		c.Fatal("a node ended; killed: ", n.Wait())
	}
	n.front.Point(strings.TrimPrefix(url, "http://"))
}

func (c *cluster) dial(transport http.RoundTripper, retryFor time.Duration, nodes ...*member) *client.Client {
	var urls []string
	for _, n := range nodes {
		urls = append(urls, "http://"+n.front.Address)
	}
	config := c.config
	config.URL, config.Transport, config.RetryFor = strings.Join(urls, ","), transport, retryFor
	return must.Get(client.Dial(c.Context(), config))(c)
}

// mishaps each strike, await answers where there should still be some, and put things right.
var mishaps = map[string]func(c *cluster, victim *member, await func()){
	"a node is killed": func(c *cluster, n *member, await func()) {
		n.front.Point("") // before another can take its port
		n.Signal(syscall.SIGKILL)
		n.Wait()
		await()
		c.launch(n)
	},
	"a node is frozen": func(_ *cluster, n *member, await func()) {
		n.Signal(syscall.SIGSTOP)
		await()
		n.Signal(syscall.SIGCONT)
	},
	"a node loses the database": func(c *cluster, n *member, await func()) {
		fate := []pgtest.Fate{pgtest.Lost, pgtest.Unanswered, pgtest.Stranded}[c.random.IntN(3)]
		n.back.Judge(func([]byte) pgtest.Fate { return fate })
		await()
		n.back.Judge(nil)
	},
	"all connections are cut": func(c *cluster, _ *member, await func()) {
		for range 2 {
			for _, n := range c.nodes {
				n.back.Cut()
				n.front.Cut()
			}
			await()
		}
	},
	"the database restarts": func(c *cluster, _ *member, _ func()) {
		[]func(){c.primary.Crash, c.primary.Stop}[c.random.IntN(2)]()
		c.primary.Resume()
	},
	"the standby is promoted": func(c *cluster, _ *member, await func()) {
		c.primary.Crash()
		c.primary = c.standby
		for _, n := range c.nodes {
			n.back.Point(c.primary.Address)
		}
		c.primary.Promote()
		await()
		c.standby = c.primary.Standby(true)
	},
}

// A pulse sees a client's appends being acknowledged.
type pulse struct {
	http.RoundTripper
	beats chan struct{}

	mu      sync.Mutex
	host    string
	last    time.Time
	longest time.Duration
}

func (p *pulse) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := p.RoundTripper.RoundTrip(r)
	if err == nil && r.Method == http.MethodPost && response.StatusCode/100 == 2 {
		p.mu.Lock()
		p.host, p.longest, p.last = r.URL.Host, max(p.longest, time.Since(p.last)), time.Now()
		p.mu.Unlock()
		select {
		case p.beats <- struct{}{}:
		default:
		}
	}
	return response, err
}

// take returns the node that answered last, and the longest pause since the call before.
func (p *pulse) take(nodes []*member) (_ *member, pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pause, p.longest = p.longest, 0
	return nodes[slices.IndexFunc(nodes, func(n *member) bool { return n.front.Address == p.host })], pause
}

// Each node has users of its own, who wait for it. Others know all three, and each mishap
// strikes the node that they are using.
func (c *cluster) underLoad(names []string) {
	load := soaktest.NewLoad(c.T, 1)
	transport := load.Watch(client.NewTransport(nil))
	p := &pulse{RoundTripper: transport, beats: make(chan struct{})}
	roamer := c.dial(p, time.Minute, c.nodes...)
	crowds := []<-chan struct{}{load.Start(roamer)}
	for _, n := range c.nodes {
		crowds = append(crowds, load.Start(c.dial(transport, time.Minute, n)))
	}
	await := func() {
		for range 20 {
			select {
			case <-p.beats:
			case <-crowds[0]:
				c.Fatal("appends did not resume")
			}
		}
	}
	pauses := map[string][]time.Duration{}
	await()
	for turn := range soaktest.Scale(1, 20) * len(names) {
		name := names[turn%len(names)]
		victim, _ := p.take(c.nodes)
		mishaps[name](c, victim, await)
		await()
		_, pause := p.take(c.nodes)
		pauses[name] = append(pauses[name], pause.Round(time.Millisecond))
	}
	load.Stop()
	for _, gone := range crowds {
		<-gone
	}
	for _, name := range names {
		slices.Sort(pauses[name])
		c.Logf("%s: appends paused for a median of %v, and at most %v", name, pauses[name][len(pauses[name])/2], slices.Max(pauses[name]))
	}
	c.Logf("%+v", load.Figures())
	for _, n := range c.nodes {
		load.Verify(c.dial(nil, time.Minute, n))
	}
	must.Do(c, os.WriteFile(filepath.Join(c.dir, "newest"), []byte(load.Newest()), 0o600))
	var bodies []byte
	c.primary.Exec(c.database, `SELECT string_agg(body, '') FROM pocc_content`, &bodies)
	must.Do(c, os.WriteFile(filepath.Join(c.dir, "bodies"), bodies, 0o600))
	load.CheckErased(c.dir)
}

func (c *cluster) inContest(names []string) {
	var clients []*client.Client
	for _, n := range c.nodes {
		clients = append(clients, c.dial(nil, -1, n))
	}
	umpire, calls, inDoubt := c.dial(nil, time.Minute, c.nodes...), 0, 0
	for turn := range soaktest.Scale(1, 20) * len(names) {
		some, doubted := soaktest.Contest(c.T, uint64(turn), func(await func()) {
			await()
			mishaps[names[turn%len(names)]](c, c.nodes[c.random.IntN(len(c.nodes))], await)
		}, umpire, clients...)
		calls, inDoubt = calls+some, inDoubt+doubted
	}
	if c.Logf("%d calls are linearizable, %d of them appends that were left in doubt", calls, inDoubt); inDoubt == 0 {
		c.Error("no mishap met an append")
	}
}

func TestThreeNodesSurviveEachMishap(t *testing.T) {
	c, names := newCluster(t), slices.Sorted(maps.Keys(mishaps))
	c.underLoad(names)
	c.inContest(names)
	first := c.nodes[0]
	for _, n := range c.nodes {
		soaktest.Command(t, c.dir, "audit", "--policy", filepath.Join(first.data, ledger.PolicyFile),
			"--token-file", filepath.Join(first.data, auth.AdminFile), "--since", "newest", "http://"+n.front.Address)
		n.Signal(syscall.SIGTERM)
		n.Wait()
		soaktest.Command(t, c.dir, "check", "--data", n.data, "--store", pgtest.URL(c.database, c.primary.Address))
	}
}

func TestMigrationScript(t *testing.T) {
	server := pgtest.Start(t)
	testscript.Run(t, testscript.Params{Dir: "testdata/postgres", Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
		env.Setenv("STORE", pgtest.URL(server.NewDatabase(), server.Address))
		return setUpScript(env)
	}})
}
