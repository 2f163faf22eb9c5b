package bench_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

// BenchmarkHandshake times a request through the presenter's transport and the requester's
// middleware: both round trips, the look-ups with their proofs, and the durable append of
// the result. One server is the register, the issuer and the requester's ledger.
func BenchmarkHandshake(b *testing.B) {
	server, ctx, key := serve(b), b.Context(), keyOf(1)
	c := must.Get(client.Dial(ctx, server.Config))(b)
	register, issuer := must.Get(anchor.NewClient(server.Config))(b), must.Get(handshake.NewStampClient(server.Config))(b)
	must.Get(c.Authority().Record(ctx, client.Bind("coder", key.DID(), schema.Possession(origin, "coder", key))))(b)
	must.Get(c.Named("coder", key).Record(ctx, client.Assert(client.Text("ready"))))(b)
	attested := must.Get(register.Attest(ctx, "coder"))(b)
	stamp := must.Get(issuer.Issue(ctx, handshake.StampRequest{Agent: "coder", Criteria: "Took part in the benchmark"}))(b)
	caller := &http.Client{Transport: handshake.Presenter{Key: key, Record: &attested.Record, Stamp: stamp.Token}.Transport(nil)}

	routes := http.NewServeMux()
	planner := httptest.NewServer(routes)
	defer planner.Close()
	requester := must.Get(handshake.NewRequester(handshake.Config{
		Agent: c.Agent(keyOf(2)), Audience: planner.URL, Registers: []*anchor.Client{register}, StampIssuers: []*handshake.StampClient{issuer},
	}))(b)
	for _, tier := range []handshake.Tier{handshake.T1, handshake.T2, handshake.T3} {
		routes.Handle("/"+string(tier), requester.Require(tier, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
		b.Run(string(tier), func(b *testing.B) {
			var waits []time.Duration
			for b.Loop() {
				start := time.Now()
				response, err := caller.Get(planner.URL + "/" + string(tier))
				must.Do(b, err)
				must.Do(b, response.Body.Close())
				if waits = append(waits, time.Since(start)); response.StatusCode != http.StatusOK {
					b.Fatal(response.Status)
				}
			}
			reportWaits(b, waits)
		})
	}
}
