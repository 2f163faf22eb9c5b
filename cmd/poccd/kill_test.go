package main

import (
	"bytes"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/soaktest"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A siege kills one ledger's server over and over, and now and then the backup that follows it.
type siege struct {
	*testing.T
	dir    string
	random *rand.Rand
	load   *soaktest.Load
	gate   *soaktest.Gate
	backup *soaktest.Process
	// startUp is how long the last start took.
	startUp time.Duration
	counts  map[string]int
}

// A life is one server that has got as far as serving.
type life struct {
	*soaktest.Process
	config client.Config
	client *client.Client
}

func (s *siege) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

// pause places a kill. No verdict depends on how long it takes.
func (s *siege) pause(atMost time.Duration) {
	time.Sleep(time.Duration(s.random.Float64() * float64(atMost)))
}

func (s *siege) launch(data string) *soaktest.Process {
	return soaktest.Run(s.T, s.dir, "serve", "--data", data, "--listen", "127.0.0.1:0")
}

// serve fails unless the log extends the newest checkpoint from before.
func (s *siege) serve(data string) life {
	began, l := time.Now(), life{Process: s.launch(data)}
	address, serving := <-l.URL
	if s.startUp = time.Since(began); !serving {
		s.Fatal("the server ended; killed: ", l.Wait())
	}
	l.config = client.Config{
		URL: address, Since: s.load.Newest(), RetryFor: -1, Transport: s.load.Watch(client.NewTransport(nil)),
		Token:  string(must.Get(os.ReadFile(s.path(data, auth.AdminFile)))(s)),
		Policy: must.Get(merkle.ReadPolicy(s.path(data, ledger.PolicyFile)))(s),
	}
	l.client = must.Get(client.Dial(s.Context(), l.config))(s)
	return l
}

// revive starts the ledger's next server, and lets the backup reach it.
func (s *siege) revive() life {
	l := s.serve("data")
	s.load.Recover(l.client, s.path("data"))
	s.gate.Open(must.Get(url.Parse(l.config.URL))(s))
	if s.backup == nil {
		s.backup = soaktest.Run(s.T, s.dir, "backup", "backup", "--data", "data", "--url", s.gate.URL, "--follow", "--every", "50ms")
	}
	return l
}

func (s *siege) kill(p *soaktest.Process) bool {
	p.Signal(syscall.SIGKILL)
	return p.Wait()
}

// underLoad kills a server after some answers, and then at the moment that aim returns.
func (s *siege) underLoad(aim func(l life, await func(<-chan struct{}))) (killed bool) {
	l := s.revive()
	gone := s.load.Start(l.client)
	await := func(event <-chan struct{}) {
		select {
		case <-event:
		case <-gone:
		}
	}
	for range 5 + s.random.IntN(30) {
		await(s.load.Answered)
	}
	if s.random.IntN(8) == 0 {
		s.killBackup()
	}
	aim(l, await)
	s.load.ExpectDeath()
	s.gate.Shut()
	killed = s.kill(l.Process)
	<-gone
	return killed
}

func (s *siege) killBackup() {
	if !s.kill(s.backup) {
		s.Fatal("the backup stopped following")
	}
	s.backup = nil
	s.counts["kills of the backup"]++
}

// strike aims one kill at a moment, and reports whether the server was still there to take it.
func (s *siege) strike(moment string) bool {
	if moment == "start-up" { // which also replays, finishes erasures, and begins the merges that are due
		p := s.launch("data")
		s.pause(s.startUp * 11 / 10)
		killed := s.kill(p)
		if _, served := <-p.URL; !served {
			s.counts["died before serving"]++
		}
		return killed
	}
	return s.underLoad(func(l life, await func(<-chan struct{})) {
		switch moment {
		case "erasure":
			await(s.load.Erasing)
			s.pause(5 * time.Millisecond)
		case "shutdown": // which folds the index
			s.load.ExpectDeath()
			l.Signal(syscall.SIGTERM)
			s.pause(40 * time.Millisecond)
		case "flood": // which folds it under load
			must.Do(s, s.load.Flood(l.client))
			s.pause(40 * time.Millisecond)
		default:
			s.pause(2 * time.Millisecond)
		}
	})
}

func (s *siege) run(args ...string) []byte {
	s.Helper()
	return soaktest.Command(s.T, s.dir, args...)
}

// judge audits a server, stops it, and checks its folder.
func (s *siege) judge(data string, l life) {
	s.run("audit", "--policy", filepath.Join("data", ledger.PolicyFile), "--token-file", filepath.Join(data, auth.AdminFile), "--since", "newest", l.config.URL)
	l.Signal(syscall.SIGTERM)
	l.Wait()
	if said := s.run("check", "--data", data); !bytes.HasPrefix(said, []byte("All is sound")) {
		s.Errorf("checking %s: %s", data, said)
	}
	s.load.CheckErased(s.path(data))
}

func TestNothingAcknowledgedIsLostToSIGKILL(t *testing.T) {
	const seed = 1
	load, began := soaktest.NewLoad(t, seed), time.Now()
	s := &siege{
		T: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 1)), counts: map[string]int{},
		load: load, gate: soaktest.NewGate(t, load.Watch(client.NewTransport(nil))),
	}
	moments, kills := []string{"load", "erasure", "start-up", "shutdown", "start-up", "load", "erasure", "shutdown"}, 0
	for turn := 0; kills < soaktest.Scale(len(moments), 1000) && !t.Failed(); turn++ {
		moment := moments[turn%len(moments)]
		if turn%101 == 100 {
			moment = "flood"
		}
		if !s.strike(moment) {
			continue
		}
		kills++
		s.counts["aimed at "+moment]++
		if fold, merge := soaktest.CutShort(t, s.path("data")); fold {
			s.counts["left a fold unfinished"]++
		} else if merge {
			s.counts["left a merge unfinished"]++
		}
	}
	l := s.revive()
	t.Logf("%d kills in %v: %v\n%+v", kills, time.Since(began).Round(time.Second), s.counts, load.Figures())
	load.Verify(l.client)
	must.Do(t, os.WriteFile(s.path("newest"), []byte(load.Newest()), 0o600))

	// The follower gets the log by itself. One more run is sure to have the last content too.
	head := func(data string) string { file, _ := os.ReadFile(s.path(data, "head")); return string(file) }
	for tick := time.Tick(10 * time.Millisecond); head("backup") != head("data"); {
		select {
		case <-tick:
		case <-s.backup.URL:
			t.Fatal("the backup stopped following; killed: ", s.backup.Wait())
		}
	}
	s.killBackup()
	s.run("backup", "backup", "--data", "data", "--url", l.config.URL)
	s.judge("data", l)
	s.judge("backup", s.serve("backup"))

	// A backup serves no content, so that is read from a restored ledger.
	s.run("restore", "backup", "--data", "restored")
	s.run("resume", "--data", "restored", "--checkpoint", "newest")
	load.Verify(s.serve("restored").client)
}
