package witness_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

func TestNothingIsSignedUntilItIsDurable(t *testing.T) {
	log, fork := newLog(t, "a", 7), newLog(t, "b", 7)
	for _, tt := range []struct{ lands, restart bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		t.Run(fmt.Sprintf("%+v", tt), func(t *testing.T) {
			p, held := newPost(t, 1, new(disk)), uint64(1)
			p.offer(log.request(0, 1), 200)
			p.disk.before = func() (bool, error) { return tt.lands, errDisk }
			if body := p.offer(log.request(1, 7), 500); strings.Contains(body, "secret") {
				t.Errorf("it tells the caller %q", body)
			}
			if shown, _ := p.Newest(logID); strings.HasPrefix(string(shown), log.at(7).Note) {
				t.Errorf("it shows %q", shown)
			}
			if p.disk.before = nil; tt.restart {
				p = newPost(t, 1, p.disk)
			}
			if tt.lands {
				held = 7
				p.offer(fork.request(1, 7), 409)
			}
			p.offer(log.request(held, 7), 200)
			p = newPost(t, 1, p.disk.afterPowerCut())
			p.offer(fork.request(1, 7), 409)
			p.holds(log.at(7))
		})
	}
}

func TestAFailedWriteIsNoWayToForget(t *testing.T) {
	p, log := newPost(t, 1, new(disk)), newLog(t, "a", 7)
	p.offer(log.request(0, 3), 200)
	p.disk.before = func() (bool, error) { return false, errDisk }
	p.offer(log.request(3, 7), 500)
	p.disk.before = nil
	p.disk.files.Clear()
	p.offer(newLog(t, "b", 3).request(0, 3), 500)
}

func TestRacingBranchesGetOneCosignature(t *testing.T) {
	p := newPost(t, 1, new(disk))
	p.offer(newLog(t, "", 1).request(0, 1), 200)
	logs, lines := make([]*memLog, 16), make([]string, 16)
	var sent, answered sync.WaitGroup
	sent.Add(len(logs))
	p.disk.before = func() (bool, error) { // the first write lasts until all are on their way
		sent.Wait()
		runtime.Gosched()
		return true, nil
	}
	for i := range logs {
		logs[i] = newLog(t, fmt.Sprint(i), 5)
		request := logs[i].request(1, 5)
		answered.Go(func() {
			sent.Done()
			lines[i], _ = p.Add(request)
		})
	}
	answered.Wait()
	if n := strings.Count(strings.Join(lines, ""), "\n"); n != 1 {
		t.Fatalf("it cosigned %d branches", n)
	}
	for i, line := range lines {
		if line != "" {
			newPost(t, 1, p.disk).holds(logs[i].at(5))
		}
	}
}

func TestDamagedMemoryIsRefused(t *testing.T) {
	p, good := newPost(t, 1, new(disk)), newLog(t, "a", 3).at(3)
	key := identity.KeyFromSeed([32]byte{9})
	other := must.Get(merkle.NewSigner("other.example.com", key))(t)
	for name, file := range map[string]string{
		"empty":         "",
		"cut short":     good.Note[:len(good.Note)-9],
		"altered":       strings.Replace(good.Note, "\n3\n", "\n2\n", 1),
		"another key's": must.Get(merkle.NewSigner(origin, key))(t).Sign(good.Head).Note,
		"another log's": other.Sign(good.Head).Note,
	} {
		must.Do(t, p.disk.Write(logID+".checkpoint", []byte(file)))
		_, err := witness.New(p.cosigner, p.disk, quiet, p.policy, must.Get(merkle.LogPolicy("", other.LogKey))(t))
		if err == nil || !strings.Contains(err.Error(), logID+".checkpoint is damaged") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyAProvedForkIsKeptAsOne(t *testing.T) {
	p, log, fork := newPost(t, 1, new(disk)), newLog(t, "a", 7), newLog(t, "b", 7)
	p.offer(log.request(0, 3), 200)
	p.offer(witness.Request{Old: 3, Proof: fork.request(3, 7).Proof, Note: log.at(7).Note}, 422)
	if refused, _ := p.disk.Read(logID + ".refused"); p.fork() != [2]uint64{} || string(refused) != log.at(7).Note {
		t.Fatalf("after a bad proof it has the fork %v, and has kept %q", p.fork(), refused)
	}
	p.offer(fork.request(0, 3), 409)
	p.offer(fork.request(3, 7), 422)
	if got := newPost(t, 1, p.disk.afterPowerCut()).fork(); got != [2]uint64{3, 3} {
		t.Errorf("it has the fork %v, want the first", got)
	}
	p.offer(log.request(3, 7), 200)
}

func TestAWitnessThatHasLostACheckpointDoesNotStart(t *testing.T) {
	log, d := newLog(t, "a", 5), new(disk)
	p := newPost(t, 1, d)
	p.offer(log.request(0, 5), 200)
	d.files.Delete(logID + ".known") // the first release wrote no such mark
	newPost(t, 1, d)

	d.files.Delete(logID + ".checkpoint")
	if _, err := witness.New(p.cosigner, d, quiet, p.policy); err == nil || !strings.Contains(err.Error(), "is lost") {
		t.Fatalf("got %v", err)
	}
	must.Do(t, d.Write(logID+".checkpoint", []byte(log.at(5).Note)))
	newPost(t, 1, d).offer(newLog(t, "b", 6).request(0, 6), 409)
}
