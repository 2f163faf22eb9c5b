package main

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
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
			must.Do(t, run(t.Context(), l.Config, filepath.Join(l.Dir, ledger.PolicyFile), test.traces, io.Discard))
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
		})
	}
}

func TestBadRunGivesItsLine(t *testing.T) {
	_, err := parseRuns(strings.NewReader(string(sample) + "\n" + `{"source_path":"x","history":[],"mistake_step":"0"}`))
	if err == nil || !strings.HasPrefix(err.Error(), "line 4: ") {
		t.Errorf("got %v, want an error at line 4", err)
	}
}
