package formattest

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
)

// A recording is what a ledger answered when its folder was made, with its clock stopped.
type recording struct {
	Time    time.Time `json:"time"`
	Answers []answer  `json:"answers"`
}

type answer struct {
	Path   string `json:"path"`
	Token  string `json:"token"`
	Status int    `json:"status"`
	// Body is the JSON of the answer, only the code of a refusal, or any other bytes in base64.
	Body any `json:"body"`
}

var loopback = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// withoutPorts hides the server's address, which differs at each start.
func withoutPorts(text []byte) []byte { return loopback.ReplaceAll(text, []byte("URL")) }

func startAt(t *testing.T, dir string, now time.Time) *ledgertest.Ledger {
	return startOn(t, dir, "", now)
}

func startOn(t *testing.T, dir, store string, now time.Time) *ledgertest.Ledger {
	return ledgertest.StartIn(t, dir, httpapi.Options{Ledger: ledger.Options{Store: store, Now: func() time.Time { return now }}})
}

func ask(t *testing.T, l *ledgertest.Ledger, path, token string) answer {
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, l.Config.URL+path, nil))(t)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := l.Config.Transport.RoundTrip(request)
	must.Do(t, err)
	defer response.Body.Close()
	body := must.Get(io.ReadAll(response.Body))(t)
	a := answer{Path: path, Token: token, Status: response.StatusCode, Body: base64.StdEncoding.EncodeToString(body)}
	if strings.Contains(response.Header.Get("Content-Type"), "json") {
		a.Body = nil
		must.Do(t, json.Unmarshal(withoutPorts(body), &a.Body))
	}
	if refusal, ok := a.Body.(map[string]any); ok && a.Status >= 400 {
		a.Body = refusal["code"]
	}
	return a
}

func (r recording) check(t *testing.T, l *ledgertest.Ledger) {
	t.Helper()
	for _, want := range r.Answers {
		got := ask(t, l, want.Path, want.Token)
		if strings.HasPrefix(want.Path, "/v1/report") && got.Status == http.StatusOK {
			got.Body, want.Body = rowsByName(got.Body), rowsByName(want.Body)
		}
		if lost := difference(got.Body, want.Body); got.Status != want.Status || lost != "" {
			t.Errorf("%s: got %d, and it was %d; body%.300s", want.Path, got.Status, want.Status, lost)
		}
	}
}

// rowsByName returns what a report finds, by kind and action. A later release may find more in the same log, and may
// order and word its rows in another way.
func rowsByName(report any) map[string]any {
	byName := map[string]any{}
	for _, item := range report.(map[string]any)["items"].([]any) {
		row := item.(map[string]any)
		byName[fmt.Sprint(row["kind"], " ", row["action_id"])] = []any{row["index"], row["agent_id"], row["status"], row["cites"]}
	}
	return byName
}

// difference says where an answer differs from the recorded one. It may have gained members.
func difference(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for name := range want {
				if d := difference(got[name], want[name]); d != "" {
					return "/" + name + d
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if d := difference(got[i], want[i]); d != "" {
					return fmt.Sprint("/", i, d)
				}
			}
			return ""
		}
	}
	if reflect.DeepEqual(got, want) {
		return ""
	}
	return fmt.Sprintf(" is %.120s, and was %.120s", fmt.Sprint(got), fmt.Sprint(want))
}
