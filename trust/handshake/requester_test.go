package handshake_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func TestEachTierPassesAndSaysWhatWasShown(t *testing.T) {
	s := newSite(t)
	coder, stampID := s.presenter(t, "coder")
	for _, agent := range []*client.Agent{s.bind(t, "named"), s.client.Agent(keyOf("planner")), s.client.Authority()} {
		q, want := s.requester(t, handshake.Config{Agent: agent}), []string{"coder", coder.Key.DID(), "", "", "", ""}
		for _, tier := range tiers {
			switch tier {
			case t2:
				want[2], want[3], want[4] = s.client.Origin(), s.client.Origin(), coder.Record.ID
			case t3:
				want[5] = stampID
			}
			r := q.shake(t, coder, tier, "")
			if got := []string{r.Agent, r.Key, r.Origin, r.Register, r.Record, r.Stamp}; !slices.Equal(got, want) || r.Tier != tier {
				t.Errorf("at %s got %s %q, want %q", tier, r.Tier, got, want)
			}
			if r.Core.Status != handshake.Passed || r.Exchange.Status != handshake.Passed {
				t.Errorf("at %s the verdicts are %+v and %+v", tier, r.Core, r.Exchange)
			}
			q.expect(t, q.VerifyAnswer(t.Context(), *r.Request, encode(t, r.Presentation)), "good once")
		}
	}
}

func TestARequesterAsksOnlyWhatItCanCheck(t *testing.T) {
	if _, err := handshake.NewRequester(handshake.Config{}); err == nil {
		t.Error("a requester is made with no ledger to record in")
	}
	s := newSite(t)
	bare := must.Get(handshake.NewRequester(handshake.Config{Agent: s.client.Agent(keyOf("planner"))}))(t)
	for tier, q := range map[handshake.Tier]*handshake.Requester{
		"T4": s.requester(t, handshake.Config{}).Requester, t2: bare, t3: s.requester(t, handshake.Config{StampIssuers: []*handshake.StampClient{}}).Requester,
	} {
		if _, err := q.Request(t.Context(), tier); err == nil {
			t.Errorf("it asks for %s", tier)
		}
	}
	coder, _ := s.presenter(t, "coder")
	request, answer := s.requester(t, handshake.Config{}).ask(t, coder, t2)
	requester{bare, s.client}.expect(t, bare.VerifyAnswer(t.Context(), request, encode(t, answer)), "takes a register")
}

func TestAChallengeIsGoodOnce(t *testing.T) {
	s, coder := newSite(t), handshake.Presenter{Key: keyOf("coder")}
	q := s.requester(t, handshake.Config{})
	type verify func(handshake.Request, []byte) handshake.Result
	var inMemory verify = func(_ handshake.Request, raw []byte) handshake.Result { return q.Verify(t.Context(), raw) }
	// Another requester stands for another process: it shares only the ledger.
	var elsewhere verify = func(r handshake.Request, raw []byte) handshake.Result {
		return s.requester(t, handshake.Config{}).VerifyAnswer(t.Context(), r, raw)
	}
	for name, ways := range map[string][2]verify{"in memory": {inMemory, inMemory}, "elsewhere": {elsewhere, elsewhere}, "out": {inMemory, elsewhere}, "back": {elsewhere, inMemory}} {
		t.Run(name, func(t *testing.T) {
			request, answer := q.ask(t, coder, t1)
			q.expect(t, ways[0](request, encode(t, answer)), "")
			q.expect(t, ways[1](request, encode(t, answer)), "good once")

			request, answer = q.ask(t, coder, t1)
			wrong := answer
			wrong.Response = ""
			q.expect(t, ways[0](request, encode(t, wrong)), "challenge_response")
			q.expect(t, ways[1](request, encode(t, answer)), "good once")

			request, answer = q.ask(t, coder, t1)
			raw, results := encode(t, answer), make([]handshake.Result, 8)
			var racers sync.WaitGroup
			for i := range results {
				racers.Go(func() { results[i] = ways[i%2](request, raw) })
			}
			racers.Wait()
			winner := max(0, slices.IndexFunc(results, func(r handshake.Result) bool { return r.Proceed }))
			for i, result := range results {
				q.expect(t, result, map[bool]string{false: "good once"}[i == winner])
			}
		})
	}
}

func TestAChallengeIsGoodBriefly(t *testing.T) {
	s, now := newSite(t), time.Now().Truncate(time.Second)
	for _, test := range []struct {
		lifetime, wait time.Duration
		reason         string
	}{
		{0, 30 * time.Second, ""}, {0, 30*time.Second + time.Millisecond, "expired"}, {0, -time.Minute, "expired"},
		{time.Hour, time.Hour, ""}, {time.Second, 2 * time.Second, "expired"},
	} {
		q := s.requester(t, handshake.Config{Lifetime: test.lifetime, Now: func() time.Time { return now }})
		_, answer := q.ask(t, handshake.Presenter{Key: keyOf("coder")}, t1)
		now = now.Add(test.wait)
		q.expect(t, q.Verify(t.Context(), encode(t, answer)), test.reason)
	}
}

func TestAKeptRequestIsCheckedToo(t *testing.T) {
	q := newSite(t).requester(t, handshake.Config{})
	for reason, change := range map[string]func(*handshake.Request){
		"another agent's":    func(r *handshake.Request) { r.Agent = "stranger" },
		"no open request":    func(r *handshake.Request) { r.ID = client.NewID() },
		"expired":            func(r *handshake.Request) { r.Timestamp = "today" },
		"minimum_trust_tier": func(r *handshake.Request) { r.Minimum = "T9" },
		"bytes in hex":       func(r *handshake.Request) { r.Challenge = "hello" },
	} {
		request, answer := q.ask(t, handshake.Presenter{Key: keyOf("coder")}, t1)
		change(&request)
		q.expect(t, q.VerifyAnswer(t.Context(), request, encode(t, answer)), reason)
	}
}

func TestThePulseIsGivenOrItsLackReported(t *testing.T) {
	s, mock := newSite(t), clocktest.NewBeacon(t)
	for _, state := range []string{"up", "down", "not named"} {
		var config handshake.Config
		if mock.Down.Store(state == "down"); state != "not named" {
			config.Beacon = must.Get(clock.NewBeacon(mock.URL, mock.Roots))(t)
		}
		r := s.requester(t, config).shake(t, handshake.Presenter{Key: keyOf("coder")}, t1, "")
		want, unmet := `"nist_pulse_index":null`, 1
		if state == "up" {
			want, unmet = `"nist_pulse_index":1900000`, 0
		}
		if got := string(encode(t, r.Request)); !strings.Contains(got, want) || strings.Count(strings.Join(r.Unmet, ""), "nist_pulse_index") != unmet {
			t.Errorf("with a beacon that is %s, the request is %s and unmet %q", state, got, r.Unmet)
		}
	}
}

func TestAResultThatCannotBeRecordedIsAFailure(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	revoked, retired := s.bind(t, "revoked"), newSite(t)
	must.Get(s.client.Authority().Record(t.Context(), client.Revoke(keyOf("revoked").DID(), time.Time{})))(t)
	retired.retire(t)
	for _, agent := range []*client.Agent{revoked, retired.client.Agent(keyOf("planner"))} {
		q := s.requester(t, handshake.Config{Agent: agent})
		_, answer := q.ask(t, coder, t3)
		r := q.Verify(t.Context(), encode(t, answer))
		if r.Proceed || !strings.Contains(r.Reason, "could not be recorded") || r.Cause == "" || r.ActionID != "" || r.Core.Status != handshake.Passed {
			t.Errorf("got %+v", r)
		}
	}
}

func TestAPresenterThatHangsUpIsRecordedWithoutItsWordsInTheLog(t *testing.T) {
	q := newSite(t).requester(t, handshake.Config{})
	_, answer := q.ask(t, handshake.Presenter{Key: keyOf("coder"), Agent: "a private name"}, t1)
	ctx, hangUp := context.WithCancel(t.Context())
	hangUp()
	r := q.expect(t, q.Verify(ctx, encode(t, answer)), "cannot be asked")
	logged := must.Get(q.ledger.Prove(t.Context(), r.ActionID))(t).Action
	if strings.Contains(string(logged.Bytes()), "private") || logged.ID != "handshake:"+schema.HashOf([]byte(r.Request.Challenge)) {
		t.Errorf("the log has %s", logged.Bytes())
	}
}
