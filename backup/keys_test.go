package backup_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/must"
)

var keyFiles = []string{"log.key", "authority.key"}

// loseKeys restarts the ledger without its keys, and returns a folder that has them.
func (s site) loseKeys() string {
	safe := s.Keys()
	s.Stop()
	must.Do(s.t, os.Remove(filepath.Join(s.Dir, "log.key")))
	must.Do(s.t, os.WriteFile(filepath.Join(s.Dir, "authority.key"), alice.PEM(), 0o600))
	s.Restart()
	return safe
}

func (s site) call(method, path string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader("{}"))
	request.Header.Set("Authorization", "Bearer "+s.Config.Token)
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, request)
	return answer
}

func (s site) wantAnswer(path string, status int, words string) {
	s.t.Helper()
	if answer := s.call("GET", path); answer.Code != status || !strings.Contains(answer.Body.String(), words) {
		s.t.Errorf("%s: got %d %.300s, want %d with %q", path, answer.Code, answer.Body, status, words)
	}
}

func TestNoRouteNeedsALostKey(t *testing.T) {
	s := serve(t, t.TempDir())
	s.AddWitnesses(1, "all", nil)
	s.say("a", 2)
	s.loseKeys()
	s.wantAnswer("/readyz", 503, "log.key is missing, and authority.key is not the key")
	s.wantAnswer("/healthz", 200, "")
	s.wantAnswer("/metrics", 200, "pocc_key_lost 1")
	s.wantAnswer("/v1/actions/a1/content", 200, "text of a1.")
	s.wantAnswer("/v1/actions/a1/proof?witnessed=true", 200, "— w1 ")
	s.wantAnswer("/.well-known/jwks.json", 200, "Ed25519")

	var description struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	must.Do(t, json.Unmarshal(s.call("GET", "/v1/openapi.json").Body.Bytes(), &description))
	if len(description.Paths) < 40 {
		t.Fatalf("only %d paths are described", len(description.Paths))
	}
	for path, methods := range description.Paths {
		if path == "/v1/feed" { // it never ends
			continue
		}
		path = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "a1")
		for method := range methods {
			if answer := s.call(strings.ToUpper(method), path); answer.Code == http.StatusInternalServerError {
				t.Errorf("%s %s: %s", method, path, answer.Body)
			}
		}
	}
}

func TestABackupKeepsTheKeysThatItsSourceHasLost(t *testing.T) {
	s := serve(t, t.TempDir())
	s.backUp()
	s.say("a", 2)
	s.loseKeys()
	s.backUp()
	s.Stop()
	checker := backup.Checker{Dir: s.Dir, Options: quiet, Repair: true, Spare: source(t, s.backup)}
	checker.Progress = func(_, _ uint64) {}
	found := must.Get(checker.Run(t.Context()))(t)
	if !slices.Equal(found.KeysRestored, keyFiles) || found.LostKeys != nil || !holdsText(t, s.backup, "a1") {
		t.Fatalf("got %+v", found)
	}
	s.Restart()
	must.Do(t, s.tryAppend())
}

func TestALedgerWithoutKeysCanBeBackedUpAndRestored(t *testing.T) {
	s := serve(t, t.TempDir())
	for i := range 5 { // more than a copy takes in one step
		s.say(fmt.Sprint("a", i, "-"), 820)
	}
	safe := s.loseKeys()
	s.backUp()
	dir := s.restore()
	resumed := must.Get(backup.Resume(t.Context(), dir, backup.Evidence{Checkpoints: []string{s.note()}}, quiet))(t)
	restored := serve(t, dir)
	if restored.note() != s.note() || !slices.Equal(resumed.LostKeys, keyFiles) {
		t.Errorf("it has the checkpoint %q, and was resumed with %+v", restored.note(), resumed)
	}
	restored.wantAnswer("/v1/actions/a4-819/content", 200, "text of a4-819.")
	restored.Stop()

	// The backup takes the keys once its source has them again.
	must.Get(s.Server.Ledger.TakeKeys(safe))(t)
	s.backUp()
	s.Stop()
	for _, name := range keyFiles {
		must.Get(os.Stat(filepath.Join(s.backup, name)))(t)
	}
}
