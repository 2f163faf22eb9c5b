package witness_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

func TestStatuses(t *testing.T) {
	log, fork := newLog(t, "a", 9), newLog(t, "b", 9)
	next := log.request(3, 7)
	with := func(note string) witness.Request { return witness.Request{Old: 3, Proof: next.Proof, Note: note} }
	signedBy := func(origin string, seed byte) string {
		return must.Get(merkle.NewSigner(origin, identity.KeyFromSeed([32]byte{seed})))(t).Sign(log.at(7).Head).Note
	}
	for name, tt := range map[string]struct {
		held    uint64
		request witness.Request
		status  int
	}{
		"the first":                  {0, log.request(0, 7), 200},
		"the empty tree":             {0, log.request(0, 0), 200},
		"a larger tree":              {3, next, 200},
		"the same again":             {3, log.request(3, 3), 200},
		"unknown origin":             {3, with(signedBy("other.example.com", 1)), 404},
		"unknown key":                {3, with(signedBy(origin, 9)), 403},
		"bad signature":              {3, with(strings.Replace(next.Note, "\n7\n", "\n8\n", 1)), 403},
		"old above the size":         {3, with(log.at(2).Note), 400},
		"old too small":              {3, log.request(0, 7), 409},
		"old too large":              {3, log.request(5, 7), 409},
		"old, but nothing held":      {0, next, 409},
		"an earlier tree":            {3, log.request(2, 2), 409},
		"no proof":                   {3, witness.Request{Old: 3, Note: next.Note}, 422},
		"63 wrong hashes":            {3, witness.Request{Old: 3, Proof: make([]merkle.Hash, 63), Note: next.Note}, 422},
		"64 hashes":                  {3, witness.Request{Old: 3, Proof: make([]merkle.Hash, 64), Note: next.Note}, 400},
		"another history":            {3, fork.request(3, 7), 422},
		"same size, another root":    {3, fork.request(3, 3), 422},
		"same size, with a proof":    {3, with(log.at(3).Note), 422},
		"old 0, with a proof":        {0, witness.Request{Proof: next.Proof, Note: next.Note}, 422},
		"size 0, not the empty root": {0, witness.Request{Note: log.Sign(merkle.Head{}).Note}, 422},
		"no note":                    {3, with(""), 400},
		"no signature":               {3, with(strings.Split(next.Note, "—")[0]), 400},
		"not UTF-8":                  {3, with(next.Note + "\xff\n"), 400},
		"too long":                   {3, with(next.Note + "— x " + strings.Repeat("AAAA", 32<<10) + "\n"), 400},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPost(t, 1, new(disk))
			if tt.held > 0 {
				p.offer(log.request(0, tt.held), 200)
			}
			if body := p.offer(tt.request, tt.status); tt.status == 404 && strings.Contains(body, origin) {
				t.Errorf("it names its logs: %s", body)
			}
			if tt.status == 200 {
				p.holds(merkle.Checkpoint{Note: tt.request.Note})
				return
			}
			answer := p.call("POST", "/add-checkpoint", string(log.request(9, 9).Marshal()))
			if got := fmt.Sprint(answer.Code, " ", answer.Header().Get("Content-Type"), " ", answer.Body); got != fmt.Sprintln("409 text/x.tlog.size", tt.held) {
				t.Errorf("asked for its size, it says %q", got)
			}
		})
	}
}

func TestARequestHasOneSpelling(t *testing.T) {
	p, signed := newPost(t, 1, new(disk)), newLog(t, "a", 1).at(1).Note
	for _, head := range []string{"", "\n", "old 0\n", "0\n\n", "old\n\n", "old 00\n\n", "old +0\n\n", "old -1\n\n", "old 0 \n\n", "old 0\r\n\r\n", "old 0\n\n\n", "old 0\nAAAA\n\n", "old 9223372036854775808\n\n"} {
		if answer := p.call("POST", "/add-checkpoint", head+signed); answer.Code != 400 {
			t.Errorf("%q: got %d %s", head, answer.Code, answer.Body)
		}
	}
}

func TestExtensionLinesAreCosignedAndUnknownSignaturesDropped(t *testing.T) {
	skey, _, err := note.GenerateKey(bytes.NewReader(append([]byte{1}, make([]byte, 31)...)), origin)
	must.Do(t, err)
	text := fmt.Sprintf("%s\n5\n%s\nTimestamp: 1\n", origin, merkle.Hash{5})
	signed := string(must.Get(note.Sign(&note.Note{Text: text}, must.Get(note.NewSigner(skey))(t)))(t))
	request := witness.Request{Note: signed}
	for i := range 15 {
		request.Note += fmt.Sprintf("— other%d %s\n", i, strings.Repeat("AAAA", 5000/3))
	}
	p := newPost(t, 1, new(disk))
	p.offer(request, 200)
	newPost(t, 1, p.disk).holds(merkle.Checkpoint{Note: signed})
}

func TestMonitoring(t *testing.T) {
	other := must.Get(merkle.NewSigner("other.example.com", identity.KeyFromSeed([32]byte{9})))(t)
	p := newPost(t, 1, new(disk), must.Get(merkle.LogPolicy("", other.LogKey))(t))
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(origin)))
	statuses := func(want map[string]int) {
		t.Helper()
		for path, status := range want {
			if answer := p.call("GET", path, ""); answer.Code != status || status != 405 && answer.Header().Get("Cache-Control") != "no-store" {
				t.Errorf("%s: got %d %v, want %d", path, answer.Code, answer.Header(), status)
			}
		}
	}
	must.Get(p.Add(witness.Request{Note: other.Sign(merkle.Head{Size: 8}).Note}))(t)
	statuses(map[string]int{"/" + id + "/checkpoint": 404, "/" + witness.LogID("other.example.com") + "/checkpoint": 200})
	p.offer(newLog(t, "a", 3).request(0, 3), 200)
	must.Do(t, p.disk.Write("../x"+witness.ForkSuffix, nil))
	statuses(map[string]int{
		"/" + id + "/checkpoint": 200, "/" + id + "/fork": 404, "/" + strings.ToUpper(id) + "/checkpoint": 404,
		"/..%2Fx/fork": 404, "/add-checkpoint": 405,
	})
	if got := p.call("GET", "/", "").Body.String(); got != p.cosigner.Key+"\n" {
		t.Errorf("its key is given as %q", got)
	}
}
