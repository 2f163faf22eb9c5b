package witness_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
)

func TestARequestPastALimitIsRefusedInLittleMemory(t *testing.T) {
	p := newPost(t, 1, new(disk))
	for name, body := range map[string]string{
		"16 MiB":     strings.Repeat("x", 16<<20),
		"many lines": "old 0" + strings.Repeat("\nx", 60<<10),
	} {
		badinput.Within(t, name, 1<<20, func() {
			if answer := p.call("POST", "/add-checkpoint", body); answer.Code != http.StatusBadRequest {
				t.Errorf("%s: got %d %.200s", name, answer.Code, answer.Body)
			}
		})
	}
}
