package main

import (
	"context"
	"fmt"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
)

type walkFlags struct {
	ID     string `arg:"" help:"The action's id."`
	Depth  uint64 `placeholder:"N" help:"Go at most this many references far. By default there is no limit."`
	Limit  uint32 `default:"10000" help:"Stop after this many actions; 0 for no limit."`
	Cursor string `placeholder:"CURSOR" help:"Go on from where --limit stopped."`
	Format string `enum:"tree,json,dot,mermaid" default:"tree" help:"tree, json, dot or mermaid."`
	textFlags
	reading
}

type lineageCmd struct{ walkFlags }

func (*lineageCmd) Help() string {
	return "It follows every reference, across agents and runs.\n\n" + example(`poccd lineage "$answer" --format dot | dot -Tsvg > lineage.svg`)
}

func (c *lineageCmd) Run(ctx context.Context, out *console) error {
	return c.run(ctx, out, dag.Lineage)
}

type impactCmd struct{ walkFlags }

func (*impactCmd) Help() string {
	return "It follows all that relies on the action, across agents and runs. What only challenges or revises it is not tainted, and is left out.\n\n" +
		example(`poccd impact "$mistake" --full`)
}

func (c *impactCmd) Run(ctx context.Context, out *console) error { return c.run(ctx, out, dag.Impact) }

func (c *walkFlags) run(ctx context.Context, out *console, direction dag.Direction) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	walk, err := ledger.Walk(ctx, c.ID, direction, client.Bounds{Depth: c.Depth, Limit: int(c.Limit), Cursor: c.Cursor})
	if err != nil {
		return err
	}
	diagram, err := export.NewDiagram(walk)
	if err != nil {
		return err
	}
	switch out.json = out.json || c.Format == "json"; {
	case out.json:
		return out.result(diagram.JSON(), nil)
	case c.Format == "dot":
		out.text(diagram.DOT())
	case c.Format == "mermaid":
		out.text(diagram.Mermaid())
	default:
		c.tree(out, diagram)
	}
	if walk.NextCursor != "" {
		out.notef("Cut short at --limit. Go on with --cursor %s, or see it all with --limit 0.", walk.NextCursor)
	} else if walk.Deeper {
		out.notef("Cut short at --depth: more lies beyond.")
	}
	return nil
}

// tree writes each action once, below the one through which it was first reached.
// An only child is not indented, so that a long chain stays readable.
func (c *walkFlags) tree(out *console, d *export.Diagram) {
	type branch struct {
		step           client.Step
		corner, margin string
	}
	const deepestMargin = 120 // bytes; beyond it, each line names its parent
	children, inside := map[string][]client.Step{}, map[string]bool{}
	for _, step := range d.Steps {
		parent := step.Via
		if !inside[parent] { // the start, or the first of a later part
			parent = ""
		}
		children[parent], inside[step.Action.ID] = append(children[parent], step), true
	}
	var pending []branch
	push := func(parent, margin string) {
		steps := children[parent]
		for i := len(steps) - 1; i >= 0; i-- {
			switch {
			case len(steps) == 1 || len(margin) > deepestMargin:
				pending = append(pending, branch{steps[i], margin, margin})
			case i == len(steps)-1:
				pending = append(pending, branch{steps[i], margin + "└─", margin + "  "})
			default:
				pending = append(pending, branch{steps[i], margin + "├─", margin + "│ "})
			}
		}
	}
	for push("", ""); len(pending) > 0; {
		b := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		action, trunk := b.step.Action, "  "
		if len(children[action.ID]) > 0 {
			trunk = "│ "
		}
		line := fmt.Sprintf("%s● %d  %s  %s  %s", b.corner, b.step.Depth, export.Kind(action), action.ID, export.Author(action, true))
		if standing := export.Standing(b.step.State); standing != "" {
			line += "  [" + standing + "]"
		}
		if via := b.step.Via; via != "" && (!inside[via] || len(b.margin) > deepestMargin) {
			line += "  via " + via // the branches do not show it
		}
		out.linef("%s", line)
		c.text(out, b.margin+trunk+"   ", b.step.Record)
		push(action.ID, b.margin)
	}
}
