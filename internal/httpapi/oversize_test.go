package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/schema"
)

func TestABodyPastItsLimitIsRefusedInLittleMemory(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.post("/v1/actions", s.sign(alice, "a")).object(201)
	huge := strings.Repeat(" ", 8*schema.MaxRequestSize)
	for route, limit := range map[string]uint64{
		"POST /v1/actions": schema.MaxRequestSize, "POST /v1/actions/batch": schema.MaxRequestSize, "POST /v1/statements": schema.MaxRequestSize,
		"POST /api/v1/records": schema.MaxRequestSize, "PUT /v1/actions/a/content": schema.MaxContentSize,
		"POST /v1/tokens": 1 << 20, "POST /api/register": 1 << 20, "POST /api/passport": 1 << 20, "POST /v1/checkpoints": 64 << 10,
	} {
		// Room for a body of no stated length doubles, and the race detector doubles what growing takes.
		for length, room := range map[int64]uint64{int64(limit) + 1: 0, -1: 9 * limit} {
			method, path, _ := strings.Cut(route, " ")
			body := strings.NewReader(huge)
			request, answer := httptest.NewRequest(method, path, body), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+s.token)
			request.ContentLength = length
			badinput.Within(t, route, room+1<<20, func() { s.ServeHTTP(answer, request) })
			if read := len(huge) - body.Len(); answer.Code != http.StatusRequestEntityTooLarge || uint64(read) > min(room, limit+1) {
				t.Errorf("%s with a length of %d: got %d after %d bytes: %s", route, length, answer.Code, read, answer.Body)
			}
		}
	}
}
