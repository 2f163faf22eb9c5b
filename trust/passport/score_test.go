package passport_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// A dealing is some actions between two agents. It returns what the table in the docs has
// the party give the agent for it.
type dealing func(w *world, party, agent agent) float64

func delegated(w *world, party, a agent) client.ID {
	return w.do(party, client.Delegate(a.ID(), work))
}

func committed(w *world, party, a agent) client.ID {
	return w.do(a, client.Commit(work, object{}), client.Beneficiary(party.ID()))
}

func offered(w *world, party, a agent) client.ID {
	task := w.do(party, client.Delegate(schema.Offer, work))
	w.do(a, client.Claim(task))
	return task
}

// dealings returns every way in which a task or a challenge can go. Acceptance comes thrice,
// so that random scores rise as often as they fall.
func dealings() (all []dealing) {
	for _, order := range []func(*world, agent, agent) client.ID{delegated, committed, offered} {
		for _, end := range []struct {
			outcome schema.Outcome
			points  float64
		}{{schema.Accepted, 0.5}, {schema.Accepted, 0.5}, {schema.Accepted, 0.5}, {schema.Rejected, -1}, {schema.Failed, -1}, {schema.Cancelled, 0}, {"", 0}} {
			all = append(all, func(w *world, party, a agent) float64 {
				if party.ID() == a.ID() { // the rules let nobody order work of itself
					return 0
				}
				switch task := order(w, party, a); end.outcome {
				case schema.Failed:
					w.do(a, client.CloseTask(task, end.outcome))
				case schema.Cancelled:
					w.do(party, client.CloseTask(task, end.outcome))
				default:
					if w.do(a, client.Fulfill(task, work)); end.outcome != "" {
						w.do(party, client.Review(task, end.outcome))
					}
				}
				return end.points
			})
		}
	}
	challenged := func(w *world, by, a agent) client.ID {
		return w.do(by, client.Challenge(w.do(a, client.Assert(work)), work))
	}
	return append(all,
		func(w *world, party, a agent) float64 {
			if party.ID() != a.ID() {
				w.do(a, client.CloseTask(delegated(w, party, a), schema.Declined))
			}
			return 0
		},
		func(w *world, party, a agent) float64 { challenged(w, party, a); return 0 },
		func(w *world, party, a agent) float64 {
			w.do(party, client.Resolve(challenged(w, party, a), schema.Withdrawn))
			return 0
		},
		func(w *world, party, a agent) float64 {
			w.do(party, client.Resolve(challenged(w, party, a), schema.Upheld))
			return -1
		},
		func(w *world, party, a agent) float64 {
			by := party
			if party.key == w.Authority { // it may uphold anyone's, and that is then its own word
				by = w.throwaway()
			}
			dispute := w.do(by, client.State(schema.Statement{Type: schema.Dispute, TargetID: string(w.do(a, client.Reason(work)))}))
			w.do(party, client.Resolve(dispute, schema.Upheld))
			return -1
		},
	)
}

// score returns the issuer's answer, once it has found it to be the plain function's.
func (w *world) score(name string) passport.Score {
	w.t.Helper()
	got, sum := must.Get(w.reader().Score(w.t.Context(), name))(w.t), 0.0
	must.Do(w.t, w.Server.Ledger.Read(w.size(), func(h dag.History) error {
		if fresh := passport.ScoreOf(h, name, got.Size); !reflect.DeepEqual(got, fresh) {
			return fmt.Errorf("the issuer has %+v, and the log makes it %+v", got, fresh)
		}
		return nil
	}))
	for _, reason := range got.Reasons {
		sum += reason.Points
	}
	if sum != got.Score {
		w.t.Errorf("the reasons add up to %v: %+v", sum, got)
	}
	return got
}

func TestTheScoreIsWhatTheDocsSayAndAnAuditorFindsItToo(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random, dealings := start(t), rand.New(rand.NewPCG(seed, 0)), dealings()
			named := []agent{w.join("a"), w.join("b"), w.join("c"), w.join("d")}
			parties := append([]agent{w.operator(), w.throwaway(), w.throwaway()}, named...)
			said := map[[2]string]float64{}
			model := func(a agent) float64 {
				score := 5.0
				for _, party := range append([]agent{w.operator()}, named...) {
					if party.ID() != a.ID() {
						score += max(-1, min(1, said[[2]string{party.ID(), a.ID()}]))
					}
				}
				return max(0, min(10, score))
			}
			var issued []passport.Passport
			for step := range 80 {
				party, a := parties[random.IntN(len(parties))], named[random.IntN(len(named))]
				said[[2]string{party.ID(), a.ID()}] += dealings[random.IntN(len(dealings))](w, party, a)
				a = named[random.IntN(len(named))]
				if got := w.score(a.ID()); got.Score != model(a) {
					t.Fatalf("step %d: %s has %+v, want %v", step, a.ID(), got, model(a))
				}
				if step%10 != 9 {
					continue
				}
				if v, err := w.apply(a); model(a) < 3 {
					expect(t, "applying", err, problem.NotPermitted)
				} else if issued = append(issued, v.Passport); err != nil || v.Passport.Score != model(a) {
					t.Fatalf("step %d: the passport has %v, want %v: %v", step, v.Passport.Score, model(a), err)
				}
			}
			recomputed := 0
			must.Get(audit.Run(t.Context(), w.Dial(), w.Config.Policy, audit.Options{Then: func(h dag.History) {
				for _, p := range issued {
					if passport.ScoreOf(h, p.Agent, p.ScoreSize).Score == p.Score {
						recomputed++
					}
				}
			}}))(t)
			if recomputed == 0 || recomputed != len(issued) {
				t.Errorf("the auditor agrees with %d of %d passports", recomputed, len(issued))
			}
		})
	}
}

func TestNeitherItselfNorThrowawayKeysMoveAScore(t *testing.T) {
	w := start(t)
	coder, late := w.join("coder"), w.throwaway()
	want := w.score("coder")
	if want.Score != 5 || want.Score <= passport.RevocationLine || want.Version != 1 {
		t.Fatalf("a new agent has %+v", want)
	}
	for _, deal := range dealings() {
		deal(w, coder, coder)
		deal(w, w.throwaway(), coder)
	}
	promise := w.do(coder, client.Commit(work, object{}))
	w.do(coder, client.Fulfill(promise, work))
	_, err := coder.Record(t.Context(), client.Review(promise, schema.Accepted))
	expect(t, "reviewing its own work", err, problem.NotPermitted)
	w.review(late, coder, schema.Accepted)
	w.do(coder, client.CloseTask(w.do(coder, client.Commit(work, object{}), client.Beneficiary("late")), schema.Failed))
	w.do(coder, client.CloseTask(w.do(coder, client.Commit(work, object{})), schema.Failed))
	w.review(coder, late, schema.Rejected)
	w.register("late", late.key)
	for _, name := range []string{"coder", "late"} {
		if got := w.score(name); !reflect.DeepEqual(got.Reasons, want.Reasons) {
			t.Errorf("%s has %+v", name, got)
		}
	}
}

func TestTheScoreIsHeldToItsRange(t *testing.T) {
	w := start(t)
	best, worst := w.join("best"), w.join("worst")
	for i := range 6 {
		party := w.join(fmt.Sprint("party", i))
		w.review(party, best, schema.Accepted)
		w.review(party, best, schema.Accepted)
		w.review(party, worst, schema.Rejected)
	}
	if top, bottom := w.score("best"), w.score("worst"); top.Score != 10 || bottom.Score != 0 {
		t.Errorf("got %+v and %+v", top, bottom)
	}
}
