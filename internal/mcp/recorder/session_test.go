package recorder

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestOtherMessagesPassAsTheyAre(t *testing.T) {
	w := newWorld(t)
	for _, line := range []string{
		` { "id" : 1.0, "method" : "initialize", "params": {"n": 1e400, "n": "\ud83d` + "\xff\"}}\r",
		"", "[]", "[1]", "null", `{"id":0,"result":{"roots":[]}}`, `{"method":"notifications/progress"}`,
		`[{"id":"a","method":"sampling/createMessage"},{"method":"future/method"}]`,
		`{"method":"notifications/cancelled","params":{"requestId":77}}`, `{"method":"notifications/cancelled"}`,
		`{"method":"long","params":"` + strings.Repeat("x", 1<<20) + `"}`,
	} {
		w.up(line)
		w.down(line)
	}
	w.down("Server started")
	must.Do(t, w.finish())
	w.logged()
}

func TestACallIsLoggedBeforeTheServerGetsItAndAResultBeforeTheClient(t *testing.T) {
	w := newWorld(t)
	w.up(`{"id":"a","m\u0065thod":"tools\/call","params":{"name":"login","arguments":{"password":"p","n":1,"n":9007199254740993}}}`)
	commit := `COMMIT {"tool":"login","arguments":{"password":"[masked]","n":1,"n":9007199254740993}}`
	w.logged(commit)
	w.down(`{"id":"a","method":"roots/list"}`) // the server's ids are its own
	w.up(resultOf(`"a"`, `{"roots":[]}`))
	w.down(resultOf(`"\u0061"`, `{"token":"t"}`))
	r := w.logged(commit, `FULFILL {"token":"[masked]"}`)
	if *r[1].Action.Source != (schema.Source{Kind: "tool", Name: "login"}) || r[1].Action.Pins[r[0].Action.ID] == "" {
		t.Errorf("the result is %s", r[1].Action.Bytes())
	}
	must.Do(t, w.finish())
	w.logged(commit, "FULFILL", "run.close succeeded")
}

func TestHowACallEnds(t *testing.T) {
	for answer, want := range map[string]string{
		`{"id":1,"result":{"isError":true}}`:                 `task.close failed {"isError":true}`,
		`{"id":1,"error":{"message":"TOKEN=t"}}`:             `task.close failed {"message":"TOKEN=[masked]"}`,
		`{"id":1.0,"result":{"isError":false},"error":null}`: `FULFILL {"isError":false}`,
		`{"id":1,"result":{"isError":true,"isError":false}}`: `task.close failed {"id":1,`,
		`{"id":1,"result":1,"result":2}`:                     `task.close failed {"id":1,"result":1,"result":2}`,
		`{"id":1}`:                                           `task.close failed {"id":1}`,
		`{"id":"1","result":{}}`:                             "task.close failed The server ended",
		`{"id":1,"result":NaN}`:                              "task.close failed The server ended",
	} {
		t.Run(answer, func(t *testing.T) {
			w := newWorld(t)
			w.up(callOf(1, "a\nb"))
			w.down(answer)
			must.Do(t, w.finish())
			w.logged("COMMIT", want, "run.close")
		})
	}
}

func TestWhatAServerCouldReadDifferentlyIsHeldBack(t *testing.T) {
	w, call := newWorld(t), callOf(1, "t")
	for _, line := range []string{
		`{"id":1,"method":"tools/call","method":"ping","params":{"name":"t"}}`,
		`{"id":1,"method":"ping","METHOD":"tools/call","params":{"name":"t"}}`,
		`{"id":1,"Method":"tools/call","params":{"name":"t"}}`,
		`{"id":1,"method\u0000":"tools/call","params":{"name":"t"}}`,
		`{"id":1,"method":"Tools/Call","params":{"name":"t"}}`,
		`{"id":1,"method":["tools/call"],"params":{"name":"t"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"t"},"paramſ":{"name":"u"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"t","Name":"u"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"t","arguments":{},"arguments":{"a":1}}}`,
		`{"id":1,"method":"tools/call","params":["t"]}`,
		`{"id":1,"method":"ping","params":` + "\r" + call + "\r}",
	} {
		w.say(w.client, line)
		w.holds(w.hear(w.client), `"id":1,"error":{"code":-32600`)
	}
	for _, line := range []string{"[[" + call + "]]", "{}" + call, call[:len(call)-1], "}", "\ufeff" + call, `{"id":1,"result":1,"result":2}`} {
		w.say(w.client, line)
	}
	w.say(w.client, `{"id":2,"method":"tools/call"}`)
	w.holds(w.hear(w.client), `"id":2,"error"`) // those had no request to answer
	w.up("{}")                                  // the first that the server hears
	must.Do(t, w.finish())
	w.logged()
}

func TestBatchesAndCallsWithoutAnID(t *testing.T) {
	w := newWorld(t)
	w.up("[" + callOf(1, "a") + `, {"id":2,"method":"ping"},` + callOf(3, "b") + `,{"method":"tools/call","params":{"name":"c"}}]`)
	w.down("[" + resultOf(2, "{}") + "," + resultOf(3, `"b"`) + "]")
	w.down(resultOf(1, `"a"`))
	must.Do(t, w.finish())
	r := w.logged("COMMIT", "COMMIT", `COMMIT {"tool":"c"}`, `FULFILL "b"`, `FULFILL "a"`, "task.close failed", "run.close failed")
	if r[3].Action.CommitmentID != r[1].Action.ID || len(r[6].Action.Dependencies) != 3 {
		t.Errorf("the result is %s, and the closing %s", r[3].Action.Bytes(), r[6].Action.Bytes())
	}
}

func TestReusedIDs(t *testing.T) {
	w := newWorld(t)
	for range 2 {
		w.up(callOf(1, "t"))
		w.down(resultOf(1, `"alone"`))
	}
	w.up(`{"id":1,"method":"ping"}`)
	w.up(callOf(1, "t"))
	w.down(resultOf(1, `"pong"`))
	w.down(resultOf(1, `"shared"`))
	w.up(callOf("9007199254740993", "t"))
	w.down(resultOf("9007199254740992", `"rounded"`))
	r := w.logged("COMMIT", "FULFILL", "COMMIT", "FULFILL", "COMMIT", `FULFILL "shared"`, "COMMIT", `FULFILL "rounded"`)
	if r[3].Action.Metadata != nil || r[5].Action.Metadata["shared_request_id"] != true {
		t.Errorf("the metadata is %v and %v", r[3].Action.Metadata, r[5].Action.Metadata)
	}
	must.Do(t, w.finish())
}

func TestCommitsOverlapAndNoMessageOvertakes(t *testing.T) {
	w, second := newWorld(t), make(chan struct{})
	w.setGate(func(body string, pass func()) error {
		if strings.Contains(body, `"tool":"first"`) {
			<-second
		}
		if pass(); strings.Contains(body, `"tool":"second"`) {
			close(second)
		}
		return nil
	})
	lines := []string{callOf(1, "first"), `{"method":"notifications/cancelled","params":{"requestId":1,"reason":"too slow"}}`, callOf(2, "second")}
	w.say(w.client, strings.Join(lines, "\n"))
	for _, line := range lines {
		w.expect(w.server, line)
	}
	w.journal.background.Wait()
	w.down(resultOf(2, "2"))
	w.down(resultOf(1, `"done anyway"`))
	must.Do(t, w.finish())
	w.logged(`COMMIT {"tool":"second"}`, `COMMIT {"tool":"first"}`, "task.close failed The client cancelled the call: too slow",
		"FULFILL 2", `ASSERT "done anyway"`, "run.close succeeded")
}

func TestAResultTooLargeToStore(t *testing.T) {
	w, result := newWorld(t), `"`+strings.Repeat(".", schema.MaxContentSize)+`"`
	w.up(callOf(1, "t"))
	w.down(resultOf(1, result))
	w.holds(<-w.warnings, "only its hash")
	if r := w.logged("COMMIT", "FULFILL"); r[1].Action.EvidenceHash != schema.HashOf([]byte(result)) {
		t.Errorf("the result is %s", r[1].Action.Bytes())
	}
	must.Do(t, w.finish())
}

func TestTheClosingCoversALongSession(t *testing.T) {
	w := newWorld(t)
	for id := range schema.MaxDependencies + 2 {
		w.up(callOf(id, "t"))
		w.down(resultOf(id, "{}"))
	}
	must.Do(t, w.finish())
	if run := must.Get(w.ledger.Dial().Timeline(t.Context(), "r"))(t); len(run.Closings) != 1 || len(run.Uncovered) != 0 || run.OpenTasks != 0 {
		t.Errorf("the run is %+v, with %d uncovered", run.Run, len(run.Uncovered))
	}
}

func FuzzParseLine(f *testing.F) {
	f.Add([]byte("[" + callOf(1, "t") + `,{"id":"\ud83d","ID":[]}]`))
	f.Fuzz(func(t *testing.T, line []byte) {
		messages, batch, _ := parseLine(line)
		answer := errorLine(messages, batch, codeInvalid, errDown)
		if _, _, err := parseLine(answer); err != nil {
			t.Errorf("%q is answered with %q", line, answer)
		}
	})
}
