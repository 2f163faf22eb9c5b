package schema_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestAnEntryRoundTrips(t *testing.T) {
	s := must.Get(schema.Parse(action(schema.Assert, members{"received_at": "a member like any other"})))(t)
	for spelled, at := range map[string]time.Time{
		"1970-01-01T00:00:00.000Z": time.Unix(0, 0),
		"2027-01-02T07:04:18.120Z": time.Date(2027, 1, 2, 9, 4, 18, 120e6, time.FixedZone("", 2*3600)),
		"2200-12-31T23:59:59.999Z": time.Date(2200, 12, 31, 23, 59, 59, 999e6, time.UTC),
	} {
		entry := schema.Entry{Action: s, ReceivedAt: at}.Bytes()
		if want := `{"action":` + string(s.Bytes()) + `,"received_at":"` + spelled + `"}`; string(entry) != want {
			t.Errorf("got  %s\nwant %s", entry, want)
		}
		if back := must.Get(schema.ParseEntry(entry))(t); !back.ReceivedAt.Equal(at) || !bytes.Equal(back.Bytes(), entry) {
			t.Errorf("%s reads back as %s", entry, back.Bytes())
		}
	}
}

func TestAnEntryHasOneSpelling(t *testing.T) {
	entry := `{"action":` + string(action(schema.Assert)) + `,"received_at":"2027-01-02T07:04:18.120Z"}`
	for want, changes := range map[string][][2]string{
		"not an entry": {
			{`{"action"`, `{ "action"`}, {`120Z"}`, "120Z\"}\n"}, {`120Z"}`, `120Z","x":1}`}, {"received_at", "Received_at"},
			{".120Z", ".12Z"}, {".120Z", ".1200Z"}, {".120Z", ",120Z"}, {".120Z", ".120+00:00"}, {"18.120Z", "60.120Z"},
			{"2027-01-02T07", "2027-02-30T07"}, {"2027-01-02T07", "1969-01-02T07"}, {"2027-01-02T07", "2201-01-02T07"},
			{"2027-01-02T07:04:18.120", "0001-01-01T00:00:00.000"},
		},
		"not in canonical form": {{`"action":`, `"action": `}, {`"id"`, `"\u0069d"`}, {hash + hash, strings.ToUpper(hash + hash)}},
		"invalid_action":        {{"ASSERT", "ALLEGE"}},
		"malformed_json":        {{`,"received_at"`, `,"x":1,"received_at"`}},
	} {
		for _, change := range changes {
			if _, err := schema.ParseEntry([]byte(strings.Replace(entry, change[0], change[1], 1))); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with %q: got %v, want %q", change[1], err, want)
			}
		}
	}
	for length := range entry {
		if _, _, err := schema.SplitEntry([]byte(entry[:length])); err == nil {
			t.Errorf("its first %d bytes pass as an entry", length)
		}
	}
}

func TestTimesAreKeptAsWrittenAndComparedAsInstants(t *testing.T) {
	for written, want := range map[string]string{
		"2027-01-02T12:00:00Z":                "2027-01-02T12:00:00.000Z",
		"2027-01-02T00:00:00.5+05:30":         "2027-01-01T18:30:00.500Z",
		"2027-01-02T12:00:00.123456789-23:59": "2027-01-03T11:59:00.123456789Z",
	} {
		s := must.Get(schema.Parse(action(schema.Assert, members{"timestamp": written})))(t)
		if got := schema.FormatTime(s.Time().In(time.FixedZone("", 3600))); got != want || s.Timestamp != written {
			t.Errorf("%s is kept as %s, and is the instant %s", written, s.Timestamp, got)
		}
	}
	if got := schema.Instant(""); !got.IsZero() {
		t.Errorf("an absent time is %v", got)
	}
}
