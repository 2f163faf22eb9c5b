package mask_test

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/mcp/mask"
)

// wrapped quotes text as JSON, many times over. With these escapes a layer adds little to its length.
func wrapped(text string, layers int) string {
	escape := strings.NewReplacer(`\`, `\u005c`, `"`, `\u0022`)
	for range layers {
		text = `["` + escape.Replace(text) + `"]`
	}
	return text
}

func TestJSONWithinJSONIsMaskedInLittleMemory(t *testing.T) {
	for _, layers := range []int{8, 9, 22} {
		text := wrapped(`kept\ TOKEN=hidden`, layers)
		badinput.Within(t, "many layers", 64<<10+60*uint64(len(text)), func() {
			if got := mask.Text(text); strings.Contains(got, "hidden") || strings.Contains(got, "kept") != (layers <= 8) {
				t.Errorf("%d layers became %.200q", layers, got)
			}
		})
	}
}
