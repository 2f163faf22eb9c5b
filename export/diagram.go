package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/dominikbraun/graph"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
)

// A Diagram is the actions of a walk, and every reference between two of them.
type Diagram struct {
	*client.Walk
	Edges []Edge
	place map[string]int // in Steps, by id
}

// An Edge is a reference from one action to an earlier one.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is the member that makes it, such as dependencies or commitment_id.
	Kind string `json:"kind"`
}

// NewDiagram finds the edges of a walk, in the signed actions themselves.
func NewDiagram(w *client.Walk) (*Diagram, error) {
	d, g := &Diagram{Walk: w, place: map[string]int{}}, graph.New(graph.IntHash, graph.Directed())
	for i, step := range w.Steps {
		if _, repeated := d.place[step.Action.ID]; repeated {
			return nil, fmt.Errorf("the walk has %q twice", step.Action.ID)
		}
		d.place[step.Action.ID] = i
		if err := g.AddVertex(i); err != nil {
			return nil, err
		}
	}
	for from, step := range w.Steps {
		for _, ref := range step.Action.References() {
			to, inside := d.place[ref.ID]
			if !inside {
				continue
			}
			// Of two references to one action the first is kept, which says more.
			if err := g.AddEdge(from, to, graph.EdgeData(ref.Member())); err != nil && !errors.Is(err, graph.ErrEdgeAlreadyExists) {
				return nil, err
			}
		}
	}
	edges, err := g.AdjacencyMap()
	for from, step := range w.Steps {
		for _, to := range slices.Sorted(maps.Keys(edges[from])) {
			d.Edges = append(d.Edges, Edge{step.Action.ID, w.Steps[to].Action.ID, edges[from][to].Properties.Data.(string)})
		}
	}
	return d, err
}

// Cut says where the walk was cut short, or is empty if it is whole.
func (d *Diagram) Cut() string {
	switch {
	case d.NextCursor != "":
		return "cut short at its limit; go on from the cursor " + d.NextCursor
	case d.Deeper:
		return "cut short at its depth; more lies beyond"
	}
	return ""
}

// JSON returns the diagram as a value to encode.
func (d *Diagram) JSON() any {
	nodes := make([]api.Step, len(d.Steps))
	for i, step := range d.Steps {
		nodes[i] = api.Step{Item: step.Item(), Depth: step.Depth, Via: step.Via}
	}
	return struct {
		Start      string        `json:"start"`
		Direction  dag.Direction `json:"direction"`
		Nodes      []api.Step    `json:"nodes"`
		Edges      []Edge        `json:"edges"`
		Deeper     bool          `json:"deeper"`
		NextCursor string        `json:"next_cursor,omitzero"`
	}{d.Start, d.Direction, nodes, d.Edges, d.Deeper, d.NextCursor}
}

// label returns the lines of a node, each passed through escape.
func label(r *client.Record, escape func(string) string) []string {
	lines := []string{Kind(r.Action) + " " + r.Action.ID, Author(r.Action, true), Standing(r.State), Excerpt(r, 60)}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	for i, line := range lines {
		lines[i] = escape(line)
	}
	return lines
}

// fills colours the actions that are in doubt.
var fills = map[string]string{"challenged": "#f8d7da", "superseded": "#e2e3e5"}

func doubt(s dag.State) string {
	switch {
	case s.Challenges > 0:
		return "challenged"
	case s.Status == dag.Superseded:
		return "superseded"
	}
	return ""
}

// Graphviz reads HTML entities even in a quoted label.
var escapeDOT = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace

// DOT returns the diagram for Graphviz. The graph library's own writer would put
// agents' text in unescaped.
func (d *Diagram) DOT() string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n  rankdir=BT;\n  node [shape=box, style=\"rounded,filled\"];\n", d.Direction)
	if cut := d.Cut(); cut != "" {
		fmt.Fprintf(&out, "  label=\"%s\";\n", escapeDOT(cut))
	}
	for i, step := range d.Steps {
		fmt.Fprintf(&out, "  n%d [label=\"%s\", fillcolor=%q];\n", i, strings.Join(label(step.Record, escapeDOT), `\n`), cmp.Or(fills[doubt(step.State)], "white"))
	}
	for _, e := range d.Edges {
		fmt.Fprintf(&out, "  n%d -> n%d [label=%q];\n", d.place[e.From], d.place[e.To], e.Kind)
	}
	return out.String() + "}\n"
}

// escapeMermaid leaves nothing that Mermaid, its Markdown or its HTML would act on.
func escapeMermaid(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,.-…", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	// Its lexer takes any line that holds "direction TB" for that statement.
	return strings.ReplaceAll(safe.String(), "direction ", "direction#32;")
}

// Mermaid returns the diagram as a Mermaid flowchart.
func (d *Diagram) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart BT\n")
	for _, class := range slices.Sorted(maps.Keys(fills)) {
		fmt.Fprintf(&out, "  classDef %s fill:%s,color:#000\n", class, fills[class])
	}
	for i, step := range d.Steps {
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", i, strings.Join(label(step.Record, escapeMermaid), "<br>"))
		if class := doubt(step.State); class != "" {
			fmt.Fprintf(&out, "  class n%d %s\n", i, class)
		}
	}
	for _, e := range d.Edges {
		fmt.Fprintf(&out, "  n%d -->|%s| n%d\n", d.place[e.From], e.Kind, d.place[e.To])
	}
	if cut := d.Cut(); cut != "" {
		fmt.Fprintf(&out, "  cut[\"%s\"]\n", escapeMermaid(cut))
	}
	return out.String()
}
