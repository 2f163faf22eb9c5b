package interop

import (
	"bufio"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// awkward is text on which encoders of JSON differ.
const awkward = "Zoë 日本語 😀 <a> & \"b\" \\ \u2028\u2029"

type members = map[string]any

func inPeer(name string) string { return filepath.Join(testdata, "peer", name) }

// A site is a ledger with an agent in Go, and the arguments of one in Node.
type site struct {
	*ledgertest.Ledger
	remote *book.Remote
	gopher *client.Agent
	key    *identity.Key
	node   members
}

func newSite(t *testing.T) *site {
	need(t, "node")
	s := &site{Ledger: ledgertest.Start(t, httpapi.Options{}), key: keyOf(t, hashOf("gopher"))}
	s.remote, s.gopher = must.Get(book.NewRemote(s.Config))(t), s.Dial().Named("gopher", s.key)
	must.Get(enroll.Client{Remote: s.remote}.Register(t.Context(), "gopher", s.key, ""))(t)
	s.node = members{"url": s.Config.URL, "origin": s.gopher.Origin(), "name": "node", "seed": hashOf("node")}
	return s
}

func (s *site) arguments(t *testing.T, command string, more members) []string {
	all := maps.Clone(s.node)
	maps.Copy(all, more)
	return []string{inPeer("main.mjs"), command, string(must.Get(json.Marshal(all))(t))}
}

// enroll has Node register, and apply for a passport with some members.
func (s *site) enroll(t *testing.T, claims members) {
	invitation := must.Get(enroll.Client{Remote: s.remote}.Invite(t.Context(), "node", 0))(t).Invitation
	maps.Copy(s.node, decode[members](t, run(t, nil, "node", s.arguments(t, "enroll", members{"invitation": invitation, "members": claims})...)))
}

type pipes struct {
	*bufio.Reader
	io.Writer
}

// start runs a command of the peer until the test ends, and returns its output and input.
func (s *site) start(t *testing.T, command string, more members) pipes {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	peer := exec.CommandContext(ctx, "node", s.arguments(t, command, more)...)
	peer.Stderr = t.Output()
	in, out := must.Get(peer.StdinPipe())(t), must.Get(peer.StdoutPipe())(t)
	must.Do(t, peer.Start())
	t.Cleanup(func() {
		defer cancel()
		_ = in.Close()
		if err := peer.Wait(); err != nil {
			t.Errorf("the peer's %s: %v", command, err)
		}
	})
	return pipes{bufio.NewReader(out), in}
}

func TestNodeRegistersAndGetsAndRevokesAPassport(t *testing.T) {
	s := newSite(t)
	want := passport.Claims{
		Name: awkward, Capabilities: []string{"code_review", awkward}, Needs: []string{"data"}, Languages: []string{"en"},
		PaymentAddress: "0x1", Pricing: map[string]float64{"per_call": 1e-7, "per_task": 0.99, "monthly": 30},
	}
	s.enroll(t, decode[members](t, must.Get(json.Marshal(want))(t)))
	issuer := &passport.Client{Remote: s.remote}
	got := must.Get(issuer.Check(t.Context(), must.Get(json.Marshal(s.node["passport"]))(t)))(t)
	if !got.Valid || !reflect.DeepEqual(got.Passport.Claims, want) || must.Get(got.Passport.Key())(t) != keyOf(t, hashOf("node")).Public() {
		t.Errorf("Node's passport is %+v", got)
	}
	run(t, nil, "node", s.arguments(t, "revoke", members{"members": members{"passport_id": got.Passport.ID, "reason": awkward}})...)
	if got = must.Get(issuer.Get(t.Context(), got.Passport.ID))(t); got.Valid || *got.RevocationReason != awkward {
		t.Errorf("once revoked it is %+v", got)
	}
}

func TestNodePresentsProof(t *testing.T) {
	s := newSite(t)
	s.enroll(t, nil)
	register, issuer := &anchor.Client{Remote: s.remote}, &handshake.StampClient{Remote: s.remote}
	must.Get(s.Dial().Named("node", keyOf(t, hashOf("node"))).Record(t.Context(), client.Assert(client.Text("A record takes an action."))))(t)
	record := must.Get(register.Attest(t.Context(), "node"))(t)
	stamp := must.Get(issuer.Issue(t.Context(), handshake.StampRequest{Agent: "node", Criteria: awkward}))(t)

	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	defer server.Close()
	requester := must.Get(handshake.NewRequester(handshake.Config{
		Agent: s.gopher, Audience: server.URL, Registers: []*anchor.Client{register}, StampIssuers: []*handshake.StampClient{issuer},
	}))(t)
	for _, tier := range []handshake.Tier{handshake.T1, handshake.T2, handshake.T3} {
		routes.Handle("/"+string(tier), requester.Require(tier, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			result, _ := handshake.ResultOf(r.Context())
			fmt.Fprint(w, result.Claimed, " ", result.Tier, " ", result.Exchange.Status)
		})))
	}
	for _, test := range []struct {
		tier   string
		with   members
		status float64
		body   string
	}{
		{"T1", members{"name": awkward}, 200, awkward + " T1 passed"},
		{"T2", members{"record": record, "stamp": stamp.Token}, 200, "node T2 passed"},
		{"T3", members{"record": record, "stamp": stamp.Token}, 200, "node T3 passed"},
		{"T3", members{"record": record}, 403, `"code":"proof_refused"`},
	} {
		test.with["target"] = server.URL + "/" + test.tier
		got := decode[members](t, run(t, nil, "node", s.arguments(t, "call", test.with)...))
		if got["status"] != test.status || !strings.Contains(got["body"].(string), test.body) {
			t.Errorf("%s: got %v, want %v %s", test.tier, got, test.status, test.body)
		}
	}
}

func TestNodeDemandsProof(t *testing.T) {
	s := newSite(t)
	caller := &http.Client{Transport: handshake.Presenter{Key: s.key, Agent: awkward}.Transport(nil)}
	passed := awkward + " T1 " + hex.EncodeToString(s.key.Public().Bytes())
	for _, test := range []struct {
		with members
		want string
	}{
		{nil, passed},
		{members{"name": awkward, "pulse": 1_900_000}, passed},
		{members{"audience": "https://another.example.com"}, "not signed for this audience"},
	} {
		url := decode[string](t, must.Get(s.start(t, "serve", test.with).ReadBytes('\n'))(t))
		response, err := caller.Get(url + "/orders?id=1")
		must.Do(t, err)
		if body := must.Get(io.ReadAll(response.Body))(t); !strings.Contains(string(body), test.want) {
			t.Errorf("with %v: got %s %s, want %s", test.with, response.Status, body, test.want)
		}
		must.Do(t, response.Body.Close())
	}
}

func TestNodeTalksOverTheChannel(t *testing.T) {
	s := newSite(t)
	s.enroll(t, members{"agent_name": awkward, "pricing": members{"per_task": 0.1}})
	issuer := &passport.Client{Remote: s.remote}
	issued := must.Get(issuer.Issue(t.Context(), "gopher", s.key, passport.Claims{Name: awkward}, 0))(t)
	party := passport.Party{Key: s.key, Passport: issued.Passport, Issuers: []*passport.Client{issuer}, Peer: "node"}
	for role, meet := range map[string]func(context.Context, io.ReadWriter) (*passport.Conn, error){"initiator": party.Accept, "responder": party.Dial} {
		t.Run(role, func(t *testing.T) {
			channel := must.Get(meet(t.Context(), s.start(t, "talk", members{"role": role})))(t)
			expect := func(want string) {
				if got := must.Get(channel.Receive())(t); string(got) != want {
					t.Fatalf("got %.80q, want %.80q", got, want)
				}
			}
			if channel.PeerSignsEnd {
				t.Error("a peer whose nonce is all random is taken to sign its end")
			}
			expect("hello, gopher")
			for _, text := range []string{awkward, "", strings.Repeat("\x00\xff\n", 30_000)} {
				must.Do(t, channel.Send([]byte(text)))
				expect("echo " + text)
			}
		})
	}
}
