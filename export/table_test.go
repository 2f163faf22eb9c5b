package export

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// record returns an ASSERT with its content, as a read would.
func record(t *testing.T, action schema.Action, text string) *client.Record {
	t.Helper()
	key, content := identity.KeyFromSeed([32]byte{1}), schema.Salted([]byte(text))
	action.Type, action.Agent, action.Timestamp = schema.Assert, key.DID(), "2027-01-02T03:04:05Z"
	action.ContentHash, action.Salted = content.Hash(), true
	signed := must.Get(schema.Sign(action, key, "ledger.test"))(t)
	return &client.Record{Action: must.Get(signed.With(content))(t), ReceivedAt: signed.Time(), Content: api.Stored}
}

// listing yields records, and then err if there is one.
func listing(err error, records ...*client.Record) iter.Seq2[*client.Record, error] {
	return func(yield func(*client.Record, error) bool) {
		if !slices.ContainsFunc(records, func(r *client.Record) bool { return !yield(r, nil) }) && err != nil {
			yield(nil, err)
		}
	}
}

// cells writes a record as CSV, and reads it back by column.
func cells(t *testing.T, r *client.Record) map[string]string {
	t.Helper()
	var file strings.Builder
	must.Do(t, CSV(&file, listing(nil, r)))
	text, marked := strings.CutPrefix(file.String(), "\ufeff")
	rows := must.Get(csv.NewReader(strings.NewReader(text)).ReadAll())(t)
	if !marked || len(rows) != 2 {
		t.Fatalf("got %q", file.String())
	}
	byName := map[string]string{}
	for i, name := range rows[0] {
		byName[name] = rows[1][i]
	}
	return byName
}

func TestTextStaysText(t *testing.T) {
	long := strings.Repeat("1", 4*judged)
	for guard, texts := range map[string][]string{
		"'": {
			"=1+1", "+cmd", "- a bullet", "@SUM(A1)", "＝1", "'quoted", " =1", "\t=1", "\r=1", "\n=1", "\u00a0=1", "\ufeff=1", "\x00=1",
			"007", " 42\n", "1e5", "12E+3", "1,5", "50%", "$5", "5 €", "(3)", "1/2", "4111 1111 1111 1111", long,
			"2027-01-02", "2027-01-02T03:04:05Z", "12:30", "3 pm", "MARCH1", "Sept2", "2-Dec", "January 5, 2027",
			"true", "FALSE ", "#N/A", "#DIV/0!", strings.Repeat(" ", 4*judged) + "=1", "true" + strings.Repeat(" ", 4*judged),
		},
		"": {
			"", "yes", "a=b", "it's", "true enough", "May", "5 apples", "#general", "two\nlines, \"quoted\"", "日本語", "prose " + long,
			"01a2d63d-d182-70f6-8de6-c3a53e954de6", "release-7", "marketing-2", "decision 1", "junit5", "pocc:genesis",
		},
	} {
		for _, text := range texts {
			if got := cells(t, record(t, schema.Action{ID: "a"}, text))["content"]; got != guard+text {
				t.Errorf("%.40q became %.40q", text, got)
			}
		}
	}
}

// Only the start of a cell is matched, which is what keeps the guard fast.
func TestGuardReadsOnlyTheStart(t *testing.T) {
	if text := strings.Repeat("1", schema.MaxContentSize-1) + "x"; asText(text) != "'"+text {
		t.Error("the end of a long cell decided its guard")
	}
}

func TestEveryColumnOfTheAgentsIsGuarded(t *testing.T) {
	got := cells(t, record(t, schema.Action{ID: "=id", AgentLabel: "=label", RunID: "007", Dependencies: []string{"=a", "b"}}, "\xf8\x00"))
	for column, want := range map[string]string{
		"action_id": "'=id", "agent_label": "'=label", "run_id": "'007", "dependencies": `["=a","b"]`,
		"content": "", "content_base64": "'+AA=", "content_status": "stored", "index": "0", "late": "false",
	} {
		if got[column] != want {
			t.Errorf("%s is %q, want %q", column, got[column], want)
		}
	}
}

func TestJSONLines(t *testing.T) {
	records := []*client.Record{record(t, schema.Action{ID: "text"}, "=1\n<b>"), record(t, schema.Action{ID: "bytes"}, "\xff")}
	var file bytes.Buffer
	must.Do(t, JSONLines(&file, listing(nil, records...)))
	lines := slices.Collect(bytes.Lines(file.Bytes()))
	if len(lines) != len(records) {
		t.Fatalf("got %q", lines)
	}
	for i, line := range lines {
		var item api.Item
		must.Do(t, json.Unmarshal(line, &item))
		content, refusal := item.Content.Content()
		if want := records[i].Action; refusal != nil || content.Hash() != want.ContentHash || !bytes.Equal(item.Action, want.Bytes()) {
			t.Errorf("got %s", line)
		}
	}
}

var errFailed = errors.New("failed")

// A disk takes so many bytes, and then fails.
type disk struct{ room int }

func (d *disk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errFailed
	}
	return len(p), nil
}

func TestNeverStopsShortInSilence(t *testing.T) {
	r := record(t, schema.Action{ID: "a"}, "words")
	for name, write := range map[string]func(io.Writer, iter.Seq2[*client.Record, error]) error{"CSV": CSV, "JSON Lines": JSONLines} {
		for cause, err := range map[string]error{
			"a listing that fails":   write(io.Discard, listing(errFailed, r)),
			"a disk full at the end": write(&disk{10}, listing(nil, r)),
			"a disk full on the way": write(&disk{10}, listing(nil, slices.Repeat([]*client.Record{r}, 200)...)),
		} {
			if !errors.Is(err, errFailed) {
				t.Errorf("%s, %s: got %v", name, cause, err)
			}
		}
	}
}
