package tools

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
)

// A model is an MCP client of the server of a new agent.
type model struct {
	*testing.T
	*mcp.ClientSession
	agent *client.Agent
}

type args = map[string]any

func connect(t *testing.T, config client.Config) model {
	ledger := must.Get(client.Dial(t.Context(), config))(t)
	agent := ledger.Agent(identity.GenerateKey())
	near, far := mcp.NewInMemoryTransports()
	must.Get(New(Config{Ledger: ledger, Agent: agent}).Connect(t.Context(), far, nil))(t)
	session := must.Get(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil))(t)
	t.Cleanup(func() { _ = session.Close() })
	return model{t, session, agent}
}

func (m model) call(tool string, arguments args) (text string, failed bool) {
	m.Helper()
	result := must.Get(m.CallTool(m.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))(m)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func use[T any](m model, tool string, arguments args) (result T) {
	m.Helper()
	text, failed := m.call(tool, arguments)
	if failed {
		m.Fatalf("%s %v: %s", tool, arguments, text)
	}
	must.Do(m, json.Unmarshal([]byte(text), &result))
	return result
}

func (m model) act(tool string, arguments args) string {
	m.Helper()
	return use[recorded](m, tool, arguments).ID
}

func (m model) refused(tool string, arguments args, want string) {
	m.Helper()
	if text, failed := m.call(tool, arguments); !failed || !strings.Contains(text, want) {
		m.Errorf("%s %.100v gives %s, want an error with %q", tool, arguments, text, want)
	}
}

func TestEveryStepOfATask(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	planner, coder := connect(t, l.Config), connect(t, l.Config)
	for steps, want := range map[string]string{
		"claim": "open", "claim fail": "failed", "claim decline": "declined", "cancel": "cancelled",
		"claim fulfill accept": "fulfilledaccepted", "claim fulfill reject": "fulfilledrejected",
	} {
		task := planner.act("delegate", args{"to": "*", "text": "Fix it"})
		if offers := use[inbox](coder, "inbox", nil).Offers.Items; len(offers) != 1 || offers[0].ID != task || len(use[inbox](planner, "inbox", nil).Offers.Items) != 0 {
			t.Errorf("the offers are %v", offers)
		}
		for step := range strings.FieldsSeq(steps) {
			by := coder
			if step == "cancel" || verdicts[step] != "" {
				by = planner
			}
			by.act("update_task", args{"task": task, "step": step, "text": step})
		}
		got := use[story](planner, "get", args{"id": task})
		if got.Action.Status+got.Action.Outcome != want || len(got.Responses.Items) != len(strings.Fields(steps)) || got.Terms != "" {
			t.Errorf("after %s: %+v", steps, got)
		}
	}
	owed := use[inbox](coder, "inbox", nil).Owes.Items[0].ID
	part := coder.act("delegate", args{"to": planner.agent.ID(), "text": "A part", "parent": owed})
	if got := use[recorded](planner, "challenge", args{"target": part, "text": "Not mine"}); got.Type != "dispute" {
		t.Errorf("a DELEGATE gets a %s", got.Type)
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	m, other := connect(t, l.Config), connect(t, l.Config)
	claim := m.act("assert", args{"text": "4%"})
	revision := m.act("assert", args{"text": "2%", "revises": claim})
	m.refused("assert", args{"text": "3%", "revises": claim}, "latest_revision")
	other.refused("assert", args{"text": "3%", "revises": revision}, checkState)
	m.refused("assert", args{"text": "x", "depends_on": []string{"made-up"}}, checkID)
	m.refused("assert", args{"text": "x", "depends_on": make([]string, 257)}, "over 256")
	m.refused("assert", args{"text": ""}, "text is empty")
	m.refused("assert", args{"text": "x", "revise": claim}, "revise")
	m.refused("challenge", args{"target": "", "text": "x"}, "an id")
	m.refused("delegate", args{"to": "The Coder", "text": "x"}, "did:key")
	m.refused("update_task", args{"task": claim, "step": "finish"}, "fulfill")
	m.refused("get", args{"id": "made-up"}, checkID)
	m.refused("get", args{"id": claim, "offset": -1}, "offset")
	m.refused("inbox", args{"cursor": "x"}, "section")
}

func TestReferencesArePinnedWhereTheTokenMayRead(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	claim := connect(t, l.Config).act("assert", args{"text": "4%"})
	for pins, scopes := range [][]api.Scope{{api.ScopeAppend}, {api.ScopeAppend, api.ScopeRead}} {
		config := l.Config
		config.Token = must.Get(l.Dial().CreateToken(t.Context(), api.Grant{Name: "model", Scopes: scopes}))(t).Secret
		m := connect(t, config)
		if got := must.Get(l.Dial().Get(t.Context(), m.act("challenge", args{"target": claim, "text": "2%"})))(t); len(got.Action.Pins) != pins {
			t.Errorf("with %v, the pins are %v", scopes, got.Action.Pins)
		}
		if pins == 0 {
			m.refused("inbox", nil, askOperator)
		} else if got := use[story](m, "get", args{"id": claim}).Action; !strings.Contains(got.NoText, "scope content") {
			t.Errorf("without that scope, the claim is %+v", got)
		}
	}
}

func TestAnswersAreBoundedAndGoOn(t *testing.T) {
	m, long := connect(t, ledgertest.Start(t, httpapi.Options{}).Config), "x"+strings.Repeat("😀", maxText/2)
	first := m.act("commit", args{"text": long})
	for range maxItems {
		m.act("commit", args{"text": "more", "depends_on": []string{first}})
	}
	in := use[inbox](m, "inbox", nil)
	rest := use[inbox](m, "inbox", args{"section": "owes", "cursor": in.Owes.NextCursor})
	start := in.Owes.Items[0]
	if len(in.Owes.Items) != maxItems || len(rest.Owes.Items) != 1 || rest.Offers != nil || len(start.Text) > maxExcerpt || in.Notice != notice {
		t.Errorf("the inbox is %+v, and then %+v", in.Owes, rest.Owes)
	}
	text := start.Text
	for part := start; part.NextOffset != 0; text += part.Text {
		if part = use[story](m, "get", args{"id": first, "offset": part.NextOffset}).Action; len(part.Text) > maxText {
			t.Errorf("a part has %d bytes", len(part.Text))
		}
	}
	if text != long || use[story](m, "get", args{"id": first, "offset": 1 << 30}).Action.Text != "" {
		t.Errorf("the parts make %d of %d bytes", len(text), len(long))
	}
	impact := use[trace](m, "trace", args{"id": first, "direction": "impact"})
	more := use[trace](m, "trace", args{"id": first, "direction": "impact", "cursor": impact.NextCursor})
	lineage := use[trace](m, "trace", args{"id": more.Steps[0].ID, "direction": "lineage"})
	if len(impact.Steps) != maxItems || len(more.Steps) != 1 || more.NextCursor != "" || lineage.Steps[1].ID != first {
		t.Errorf("the impact ends with %+v, whose lineage is %+v", more, lineage)
	}
}

// lossy loses the answer to the first append.
type lossy struct {
	http.RoundTripper
	lost atomic.Bool
}

func (l *lossy) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := l.RoundTripper.RoundTrip(r)
	if err == nil && r.Method == http.MethodPost && !l.lost.Swap(true) {
		return nil, errors.Join(errors.New("the connection broke"), answer.Body.Close())
	}
	return answer, err
}

func TestARepeatedCallSettlesAnUnconfirmedAction(t *testing.T) {
	config := ledgertest.Start(t, httpapi.Options{}).Config
	config.Transport = &lossy{RoundTripper: config.Transport}
	m := connect(t, config)
	m.refused("assert", args{"text": "once"}, "exactly the same arguments")
	for want := range uint64(2) {
		if got := use[recorded](m, "assert", args{"text": "once"}); got.Index != want+1 {
			t.Errorf("got entry %d, want %d", got.Index, want+1)
		}
	}
}

func TestToolsAreDescribed(t *testing.T) {
	m := connect(t, ledgertest.Start(t, httpapi.Options{}).Config)
	for _, tool := range must.Get(m.ListTools(t.Context(), nil))(t).Tools {
		input := string(must.Get(json.Marshal(tool.InputSchema))(t))
		if tool.OutputSchema == nil || strings.Contains(input, `"null"`) || tool.Annotations.ReadOnlyHint != slices.Contains([]string{"inbox", "get", "trace"}, tool.Name) {
			t.Errorf("%s has %+v and takes %s", tool.Name, tool.Annotations, input)
		}
	}
}

func TestGetWarnsOfTaint(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	author, critic := connect(t, l.Config), connect(t, l.Config)
	claim := author.act("assert", args{"text": "It is 4711"})
	built := author.act("assert", args{"text": "Refund it", "depends_on": []string{claim}})
	if got := use[story](author, "get", args{"id": built}).Action.Warnings; got != nil {
		t.Errorf("before the challenge, it warns: %q", got)
	}
	critic.act("challenge", args{"target": claim, "text": "It is 4712"})
	if got := use[story](author, "get", args{"id": built}).Action.Warnings; len(got) != 1 || !strings.Contains(got[0], claim) {
		t.Errorf("after the challenge, it warns: %q", got)
	}
}
