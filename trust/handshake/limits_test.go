package handshake_test

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func TestAMessagePastItsLimitIsRefusedInLittleMemory(t *testing.T) {
	q := newSite(t).requester(t, handshake.Config{})
	raw := []byte(`{"request_id":"` + strings.Repeat("x", 16<<20) + `"}`)
	badinput.Within(t, "a request", 1<<20, func() {
		if _, err := handshake.ParseRequest(raw); err == nil || !strings.Contains(err.Error(), "over 16 KiB") {
			t.Errorf("got %v", err)
		}
	})
	badinput.Within(t, "a presentation", 4<<20, func() { q.expect(t, q.Verify(t.Context(), raw), "over 16 KiB") })
}
