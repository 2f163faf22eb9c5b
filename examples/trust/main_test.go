package main

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestTheStoryRunsWithAndWithoutWitnesses(t *testing.T) {
	ledger := ledgertest.Start(t, httpapi.Options{})
	for _, serial := range []string{"00002", "00004"} {
		var out strings.Builder
		must.Do(t, run(t.Context(), ledger.Config, &out))
		for _, want := range []string{"passes T3 at planner", "passes T3 at coder", serial + ".", "17 + 25 = 42", "confirmed by its owner", schema.HashOf([]byte("17 + 25 = 42"))} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("the story lacks %q:\n%s", want, &out)
			}
		}
		ledger.AddWitnesses(1, "", nil)
	}
}
