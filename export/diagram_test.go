package export

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

const hostile = `"]; n0 -> n9 [x="\N&lt;<b>` + "`%%{}|#35; direction TB\\"

// hostileWalk is a diamond, cut short, that also refers to an action outside it.
func hostileWalk(t *testing.T) *client.Walk {
	w := &client.Walk{Start: hostile, Direction: dag.Impact, NextCursor: hostile}
	for _, action := range []schema.Action{
		{ID: hostile, AgentLabel: hostile, Dependencies: []string{"outside"}},
		{ID: "end", Source: &schema.Source{Kind: "tool", Name: hostile}, Dependencies: []string{hostile}},
		{ID: "n0", Dependencies: []string{"end", hostile}},
	} {
		w.Steps = append(w.Steps, client.Step{Record: record(t, action, "\x1b\n}\r\n"+hostile)})
	}
	w.Steps[0].State.Challenges, w.Steps[1].State.Status = 1, dag.Superseded
	return w
}

func TestEdges(t *testing.T) {
	w := hostileWalk(t)
	want := []Edge{{"end", hostile, "dependencies"}, {"n0", hostile, "dependencies"}, {"n0", "end", "dependencies"}}
	if got := must.Get(NewDiagram(w))(t).Edges; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	w.Steps = append(w.Steps, w.Steps[0])
	if _, err := NewDiagram(w); err == nil {
		t.Error("an action was drawn twice")
	}
}

func TestAgentsCannotDraw(t *testing.T) {
	d := must.Get(NewDiagram(hostileWalk(t)))(t)
	for _, format := range []struct{ got, safeLabel, want string }{
		{d.DOT(), `label="([^"\\&\pC]|\\["\\n]|&amp;)*"`, `digraph impact {
  rankdir=BT;
  node [shape=box, style="rounded,filled"];
  _;
  n0 [_, fillcolor="#f8d7da"];
  n1 [_, fillcolor="#e2e3e5"];
  n2 [_, fillcolor="white"];
  n1 -> n0 [_];
  n2 -> n0 [_];
  n2 -> n1 [_];
}
`},
		{d.Mermaid(), `"([\pL\d ,.…-]|#\d+;|<br>)*"`, `flowchart BT
  classDef challenged fill:#f8d7da,color:#000
  classDef superseded fill:#e2e3e5,color:#000
  n0[_]
  class n0 challenged
  n1[_]
  class n1 superseded
  n2[_]
  n1 -->|dependencies| n0
  n2 -->|dependencies| n0
  n2 -->|dependencies| n1
  cut[_]
`},
	} {
		if regexp.MustCompile(format.safeLabel).ReplaceAllString(format.got, "_") != format.want || !strings.Contains(format.got, "cut short") {
			t.Errorf("got\n%s", format.got)
		}
	}
	if strings.Contains(d.Mermaid(), "direction TB") {
		t.Error("Mermaid would take a node for a statement")
	}
}

func TestExcerpt(t *testing.T) {
	for text, want := range map[string]string{
		"12345": "“12345”", "123456": "“1234…”", "\ta\n\x1b\u202e b\n": "“a b”", "日本語日本語": "“日本語日…”", "\xff\xff": "(2 bytes that are not text)",
	} {
		if got := Excerpt(record(t, schema.Action{ID: "a"}, text), 5); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
	r := record(t, schema.Action{ID: "a"}, "")
	r.Action.Attached = nil
	for status, want := range map[api.ContentStatus]string{api.Erased: "(content erased)", api.NeverStored: "(content never stored)", "": ""} {
		if r.Content = status; Excerpt(r, 5) != want {
			t.Errorf("%q gave %s", status, Excerpt(r, 5))
		}
	}
}
