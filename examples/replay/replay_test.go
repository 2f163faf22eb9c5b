package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

func TestReplay(t *testing.T) {
	for _, test := range []struct {
		name, traces         string
		actions              map[schema.Type]uint64
		challenges, disputes int
	}{
		// From this folder the default path leads nowhere.
		{"sample", defaultTraces, map[schema.Type]uint64{"ASSERT": 9, "CHALLENGE": 1, "DELEGATE": 1, "FULFILL": 1, "REASON": 2}, 2, 1},
		{"real", filepath.Join("../..", defaultTraces), map[schema.Type]uint64{"ASSERT": 318, "CHALLENGE": 26, "DELEGATE": 190, "FULFILL": 183, "REASON": 423}, 44, 18},
	} {
		t.Run(test.name, func(t *testing.T) {
			if _, err := os.Stat(test.traces); err != nil && test.traces != defaultTraces {
				t.Skip("the Who&When traces are not beside the project: ", err)
			}
			l := ledgertest.Start(t, httpapi.Options{})
			var said strings.Builder
			must.Do(t, run(t.Context(), l.Config, filepath.Join(l.Dir, ledger.PolicyFile), test.traces, &said))
			if got := l.Audit().Actions; !maps.Equal(got, test.actions) {
				t.Errorf("the log holds %v, want %v", got, test.actions)
			}
			challenges, disputes := 0, 0
			for record, err := range l.Dial().List(t.Context(), api.Filter{Type: schema.Challenge, Status: dag.Open}) {
				must.Do(t, err)
				if challenges++; record.Action.Statement != nil {
					disputes++
				}
			}
			if challenges != test.challenges || disputes != test.disputes {
				t.Errorf("%d open challenges, %d of them disputes; want %d and %d", challenges, disputes, test.challenges, test.disputes)
			}
			file := sample
			if test.traces != defaultTraces {
				file = must.Get(os.ReadFile(test.traces))(t)
			}
			var mistake string
			for _, run := range must.Get(parseRuns(bytes.NewReader(file)))(t) {
				mistake = checkMistake(t, l.Dial(), run)
			}
			if !strings.Contains(said.String(), "poccd impact "+mistake) {
				t.Errorf("the hint does not name the last mistake: %s", &said)
			}
		})
	}
}

// checkMistake goes from the report to a run's mistake, and from there to all that was
// said after it. It returns the mistake's id.
func checkMistake(t *testing.T, c *client.Client, run trace) string {
	t.Helper()
	var rows []api.Exception
	for row, err := range c.Report(t.Context(), api.Filter{Run: run.Name}, api.Challenged) {
		must.Do(t, err)
		rows = append(rows, row)
	}
	if len(rows) != 1 || rows[0].Status != dag.Open || len(rows[0].Cites) != 1 {
		t.Fatalf("%s: the report has %+v, want one open challenge", run.Name, rows)
	}
	mistake := rows[0].Cites[0]
	steps := must.Get(c.Walk(t.Context(), mistake, dag.Impact, client.Bounds{}))(t).Steps
	steps = slices.DeleteFunc(steps, func(s client.Step) bool { return s.Action.Statement != nil }) // the closing
	slices.SortFunc(steps, func(a, b client.Step) int { return int(a.Index) - int(b.Index) })
	said := func(s client.Step, m message) bool { return string(must.Get(s.Data())(t)) == m.Content }
	if later := run.History[run.MistakeStep:]; !slices.EqualFunc(steps, later, said) {
		t.Errorf("%s: the impact's %d messages are not the %d from the mistake on", run.Name, len(steps), len(later))
	}
	return mistake
}

func TestBadRunGivesItsLine(t *testing.T) {
	_, err := parseRuns(strings.NewReader(string(sample) + "\n" + `{"source_path":"x","history":[],"mistake_step":"0"}`))
	if err == nil || !strings.HasPrefix(err.Error(), "line 4: ") {
		t.Errorf("got %v, want an error at line 4", err)
	}
}
