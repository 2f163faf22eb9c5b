package schema_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func batchOf(n int) []string {
	texts := ids(n)
	for i, id := range texts {
		texts[i] = string(action(schema.Assert, members{"action_id": id}))
	}
	return texts
}

// forms returns the ways to write a batch.
func forms(texts ...string) map[string]string {
	lines, array := strings.Join(texts, "\n"), "["+strings.Join(texts, ",")+"]"
	pretty := strings.NewReplacer(`{"action_id"`, "{\n  \"action_id\"", `","`, "\",\n  \"")
	return map[string]string{
		"lines":           lines + "\n",
		"no last newline": lines,
		"CRLF and blanks": "\r\n" + strings.Join(texts, "\r\n\r\n") + "\r\n \r\n",
		"run together":    strings.Join(texts, ""),
		"pretty objects":  pretty.Replace(lines),
		"an array":        array,
		"a pretty array":  " \n" + pretty.Replace(array) + "\n",
	}
}

func TestEveryFormOfABatchReadsTheSame(t *testing.T) {
	want := batchOf(20)
	for form, body := range forms(want...) {
		var batched, streamed []string
		for _, s := range must.Get(schema.ParseBatch([]byte(body)))(t) {
			batched = append(batched, string(s.Bytes()))
		}
		for splitter := schema.NewSplitter(iotest.OneByteReader(strings.NewReader(body))); ; {
			raw, err := splitter.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if must.Do(t, err); !strings.HasPrefix(body[splitter.Offset():], string(raw)) {
				t.Errorf("%s: action %d is not at offset %d", form, len(streamed), splitter.Offset())
			}
			streamed = append(streamed, string(must.Get(schema.Parse(raw))(t).Bytes()))
		}
		if !slices.Equal(batched, want) || !slices.Equal(streamed, want) {
			t.Errorf("%s: got %d actions as a batch and %d as a stream, or other ones", form, len(batched), len(streamed))
		}
	}
}

// failuresOf returns the position, code and field of each member at fault.
func failuresOf(t *testing.T, body string) []string {
	t.Helper()
	actions, err := schema.ParseBatch([]byte(body))
	refusal, ok := errors.AsType[*problem.Error](err)
	if !ok || actions != nil || len(refusal.Errors) == 0 || refusal.Code != refusal.Errors[0].Code {
		t.Fatalf("%.40q: got %d actions and %v, want a refusal with the code of its first failure", body, len(actions), err)
	}
	var failures []string
	for _, failure := range refusal.Errors {
		failures = append(failures, strings.TrimSpace(fmt.Sprint(failure.Position, " ", failure.Code, " ", fmt.Sprintf("%.8s", failure.Field))))
	}
	return failures
}

func TestABatchListsEveryMemberAtFault(t *testing.T) {
	good := batchOf(1)[0]
	want := []string{"1 invalid_action /salted", "2 malformed_json /x", "3 malformed_json /x", "5 too_large /x/0/0/0", "6 invalid_action"}
	for form, body := range forms(good, string(withText(`"salted":1`)), string(withText(`"x":1,"x":1`)), string(withText(`"x":"\ud83d"`)),
		good, string(withText(`"x":`+nested(32))), "null") {
		if got := failuresOf(t, body); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", form, got, want)
		}
	}
}

func TestABrokenBatchIsNeverTakenInPart(t *testing.T) {
	good := batchOf(1)[0]
	deep := string(withText(`"x":` + nested(100_000)))
	for name, tt := range map[string]struct{ body, want string }{
		"a cut line":           {good + "\n" + good[:50], "1 malformed_json"},
		"a cut line, mid-file": {good[:len(good)-1] + "\n" + good, "0 malformed_json"},
		"lines with commas":    {good + ",\n" + good, "1 malformed_json"},
		"an unopened array":    {good + "]", "1 malformed_json"},
		"a lone bracket":       {"[", "0 malformed_json"},
		"an unclosed array":    {"[" + good, "1 malformed_json"},
		"cut after a comma":    {"[" + good + ",", "1 malformed_json"},
		"a trailing comma":     {"[" + good + ",]", "1 malformed_json"},
		"a missing comma":      {"[" + good + good + "]", "1 malformed_json"},
		"two arrays":           {"[" + good + "][" + good + "]", "1 malformed_json"},
		"text after the array": {"[" + good + "] x", "1 malformed_json"},
		"a very deep line":     {good + "\n" + deep, "1 too_large /x/0/0/0"},
		"a very deep item":     {"[" + good + ", " + deep + "]", "1 too_large /x/0/0/0"},
		"16 MiB of brackets":   {strings.Repeat("[", schema.MaxRequestSize), "0 too_large /0/0/0/0"},
	} {
		if got := failuresOf(t, tt.body); !slices.Equal(got, []string{tt.want}) {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestABatchHoldsOneToAThousandActions(t *testing.T) {
	texts := batchOf(1001)
	if actions := must.Get(schema.ParseBatch([]byte(strings.Join(texts[:1000], "\n"))))(t); len(actions) != 1000 {
		t.Errorf("got %d actions", len(actions))
	}
	for _, body := range []string{forms(texts...)["lines"], forms(texts...)["an array"], strings.Repeat("{}", schema.MaxRequestSize/2)} {
		_, err := schema.ParseBatch([]byte(body))
		wantRefusal(t, body, err, problem.TooLarge, "", "at most 1000 actions; send the rest in another")
	}
	for _, body := range []string{"", " \r\n", "[]", "[ ]\n"} {
		_, err := schema.ParseBatch([]byte(body))
		wantRefusal(t, body, err, problem.BadRequest, "", "the batch is empty; send")
	}
}

func TestTheSplitterLocatesAFault(t *testing.T) {
	const body = "{}\n{\"a\":\n  oops}"
	splitter := schema.NewSplitter(strings.NewReader(body))
	must.Get(splitter.Next())(t)
	if _, err := splitter.Next(); !errors.Is(err, problem.MalformedJSON) || body[splitter.Offset():] != "oops}" {
		t.Errorf("got %v at offset %d", err, splitter.Offset())
	}
}

func TestAFailedReadIsNotTheEndOfTheStream(t *testing.T) {
	errDisk := errors.New("the disk failed")
	for _, before := range []string{"", "{}\n", `{}{"a":`, "[{},", "[{}]"} {
		splitter := schema.NewSplitter(io.MultiReader(strings.NewReader(before), iotest.ErrReader(errDisk)))
		var err error
		for err == nil {
			_, err = splitter.Next()
		}
		if !errors.Is(err, errDisk) {
			t.Errorf("after %q: got %v", before, err)
		}
	}
}

func TestABatchKeepsLittleMoreThanItsText(t *testing.T) {
	crowd := make([]any, 5000)
	for i := range crowd {
		crowd[i] = members{"": 0}
	}
	body := []byte(strings.Repeat(string(action(schema.Assert, members{"metadata": members{"a": crowd}}))+"\n", 50))
	var before, after runtime.MemStats
	must.Get(schema.ParseBatch(body))(t)
	runtime.GC()
	runtime.ReadMemStats(&before)
	actions := must.Get(schema.ParseBatch(body))(t)
	runtime.GC()
	runtime.ReadMemStats(&after)
	if kept := int64(after.HeapAlloc - before.HeapAlloc); kept > 5*int64(len(body)) || len(actions) != 50 || !bytes.Contains(actions[49].Bytes(), []byte(`{"":0}`)) {
		t.Errorf("%d actions in %d bytes keep %d", len(actions), len(body), kept)
	}
}
