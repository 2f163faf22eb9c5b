package interop

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	testdata   = "../../testdata"
	origin     = "ledger.example.com/vectors"
	receivedAt = "2027-01-02T07:04:18.123Z"
)

// A vectorFile is one of testdata/actions-*.json.
type vectorFile struct {
	MadeBy     string   `json:"made_by"`
	Origin     string   `json:"origin"`
	ReceivedAt string   `json:"received_at"`
	Actions    []vector `json:"actions"`
}

type vector struct {
	Name     string `json:"name"`
	Seed     string `json:"seed"`
	Request  string `json:"request"`
	Message  string `json:"message"`
	Logged   string `json:"logged"`
	Pin      string `json:"pin"`
	LeafHash string `json:"leaf_hash"`
}

// with returns the vector with all that follows from s worked out anew.
func (v vector) with(s *schema.Signed) vector {
	v.Message, v.Logged, v.Pin = string(s.Message(origin)), string(s.Bytes()), s.Pin()
	v.LeafHash = leafHash(schema.Entry{Action: s, ReceivedAt: schema.Instant(receivedAt)}.Bytes())
	return v
}

func leafHash(entry []byte) string {
	hash := merkle.LeafHash(entry)
	return hex.EncodeToString(hash[:])
}

func keyOf(t *testing.T, seed string) *identity.Key {
	return identity.KeyFromSeed([32]byte(must.Get(hex.DecodeString(seed))(t)))
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	must.Do(t, json.Unmarshal(text, &value))
	return value
}

func load[T any](t *testing.T, name string) T {
	t.Helper()
	return decode[T](t, must.Get(os.ReadFile(filepath.Join(testdata, name)))(t))
}

func forEachMaker(t *testing.T, test func(*testing.T, vectorFile)) {
	for _, maker := range []string{"go", "node", "openssl", "python", "typescript"} {
		t.Run(maker, func(t *testing.T) { test(t, load[vectorFile](t, "actions-"+maker+".json")) })
	}
}

func TestGoGivesTheCanonicalBytes(t *testing.T) {
	type cases []struct {
		Name      string       `json:"name"`
		Input     string       `json:"input"`
		Canonical string       `json:"canonical"`
		Code      problem.Code `json:"code"`
	}
	file := load[struct {
		Accepted cases `json:"accepted"`
		Refused  cases `json:"refused"`
	}](t, "canonical.json")
	if len(file.Accepted) == 0 || len(file.Refused) == 0 {
		t.Fatal("the file lacks cases")
	}
	key := identity.KeyFromSeed([32]byte{})
	rest := schema.Action{ID: "id", Type: schema.Assert, Agent: key.DID(), Timestamp: receivedAt, ContentHash: schema.HashOf(nil)}
	holding := func(input string) (*schema.Signed, error) {
		return schema.SignJSON(fmt.Appendf(nil, `{"value":%s}`, input), rest, key, origin)
	}
	for _, c := range file.Accepted {
		if got := must.Get(holding(c.Input))(t).Bytes(); !bytes.HasSuffix(got, []byte(`,"value":`+c.Canonical+"}")) {
			t.Errorf("%s: got %s, want the value %s", c.Name, got, c.Canonical)
		}
	}
	for _, c := range file.Refused {
		if _, err := holding(c.Input); !errors.Is(err, c.Code) {
			t.Errorf("%s: got %v, want %s", c.Name, err, c.Code)
		}
	}
}

func TestGoVerifiesAndReproducesEveryAction(t *testing.T) {
	forEachMaker(t, func(t *testing.T, file vectorFile) {
		missing := slices.Clone(schema.Types)
		for _, want := range file.Actions {
			parsed := must.Get(schema.Parse([]byte(want.Request)))(t)
			if !parsed.SignedBy(must.Get(identity.ParseDID(parsed.Agent))(t), file.Origin) {
				t.Errorf("%s: the signature is refused", want.Name)
			}
			signed := must.Get(schema.SignJSON([]byte(want.Request), schema.Action{}, keyOf(t, want.Seed), file.Origin))(t)
			if want.with(parsed) != want || want.with(signed) != want {
				t.Errorf("parsed %v\nsigned %v\nwant   %v", want.with(parsed), want.with(signed), want)
			}
			missing = slices.DeleteFunc(missing, func(kind schema.Type) bool { return kind == parsed.Type })
		}
		if len(missing) > 0 {
			t.Errorf("the file has no %v", missing)
		}
	})
}

func TestTheLedgerLogsEveryActionAsTheVectorsSay(t *testing.T) { forEachMaker(t, checkLedgerLogs) }

func checkLedgerLogs(t *testing.T, file vectorFile) {
	l := startLedger(t)
	for _, v := range file.Actions {
		forged := strings.Replace(v.Request, "2027-01-02T", "2027-01-01T", 1)
		if refusal := decode[problem.Error](t, call(t, l, http.MethodPost, "", forged, 422)); refusal.Code != problem.BadSignature {
			t.Errorf("%s with another date: got %v", v.Name, &refusal)
		}
		call(t, l, http.MethodPost, "", v.Request, 201)
		call(t, l, http.MethodPost, "", v.Logged, 200)
		id := decode[schema.Action](t, []byte(v.Logged)).ID
		proof := must.Get(merkle.ParseProofFile(call(t, l, http.MethodGet, "/"+url.PathEscape(id)+"/proof", "", 200)))(t)
		if _, err := proof.Check(l.Config.Policy); err != nil || leafHash(proof.Entry) != v.LeafHash {
			t.Errorf("%s is logged as %s, %v", v.Name, proof.Entry, err)
		}
	}
}

func startLedger(t *testing.T) *ledgertest.Ledger {
	return ledgertest.Start(t, httpapi.Options{Ledger: ledger.Options{Origin: origin, Now: func() time.Time { return schema.Instant(receivedAt) }}})
}

// call sends body as it is to a path below /v1/actions, which the Go client would
// not: it sends only canonical bytes.
func call(t *testing.T, l *ledgertest.Ledger, method, path, body string, status int) []byte {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(t.Context(), method, l.Config.URL+"/v1/actions"+path, strings.NewReader(body)))(t)
	request.Header.Set("Authorization", "Bearer "+l.Config.Token)
	response, err := l.Config.Transport.RoundTrip(request)
	must.Do(t, err)
	defer response.Body.Close()
	answer := must.Get(io.ReadAll(response.Body))(t)
	if response.StatusCode != status {
		t.Fatalf("%s %s %s: got %s %s, want %d", method, path, body, response.Status, answer, status)
	}
	return answer
}
