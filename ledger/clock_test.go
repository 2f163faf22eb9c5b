package ledger

import (
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestAClockFarAheadWaitsForAnother(t *testing.T) {
	const ahead = 10 * 24 * time.Hour
	leaps := map[string]func(*rig){
		"a jump":     func(r *rig) { r.clock = r.clock.Add(ahead) },
		"a long gap": func(r *rig) { r.clock = r.clock.Add(ahead); r.restart() },
	}
	ends := map[string]func(*rig){
		"an agent agrees":     func(r *rig) { r.add(r.assertion("fresh")) },
		"it is confirmed":     func(r *rig) { r.ConfirmClock(r.clock.Add(-time.Minute)) },
		"a draft has a date":  func(r *rig) { r.ConfirmClockBy([]byte(`{"timestamp":"` + schema.FormatTime(r.clock) + `"}`)) },
		"the clock is mended": func(r *rig) { r.clock = start.Add(time.Minute) },
	}
	for leap, happen := range leaps {
		for end, settle := range ends {
			t.Run(leap+", and "+end, func(t *testing.T) {
				r := rigOf(t, nil)
				r.options.Uptime = func() time.Duration { return 0 }
				must.Do(t, r.open())
				logged := r.fill(1)[0]
				spooled := r.sign(alice, schema.Action{ID: "spooled", LogBy: schema.FormatTime(r.clock.Add(2 * ahead))})
				punctual, draft := r.assertion("punctual"), []byte(`{"statement":{"type":"agent.clear","agent_id":"coder"}}`)
				happen(r)

				_, err := r.Append(spooled)
				wantCode(t, err, problem.Unavailable)
				_, err = r.State(draft)
				wantCode(t, err, problem.Unavailable)
				wantCode(t, r.Expire(time.Hour), problem.Unavailable)
				_, err = r.Append(punctual)
				wantCode(t, err, problem.TimestampSkew)
				if !must.Get(r.Append(logged))(t).Duplicate || r.ConfirmClock(start) || !r.Stats().ClockInDoubt || r.Checkpoint().Size != 7 {
					t.Fatalf("in doubt, it has got to %d entries", r.Checkpoint().Size)
				}
				settle(r)
				r.add(spooled)
				must.Get(r.State(draft))(t)
			})
		}
	}
}

func TestTimeThatHasPassedIsNoJump(t *testing.T) {
	r := newRig(t)
	for _, step := range []func(){func() { r.clock = r.clock.AddDate(1, 0, 0) }, func() { r.clock = r.clock.Add(time.Hour); r.restart() }} {
		step()
		must.Get(r.State([]byte(`{"statement":{"type":"agent.clear","agent_id":"coder"}}`)))(t)
	}
}
