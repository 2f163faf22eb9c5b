package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
)

// selectionFlags say whose content a command destroys.
type selectionFlags struct {
	Action string  `xor:"what" required:"" placeholder:"ID" help:"The content of this action."`
	RunID  string  `xor:"what" required:"" name:"run" placeholder:"ID" help:"That of this run's actions so far."`
	Agent  agentID `xor:"what" required:"" placeholder:"AGENT" help:"That of this agent's actions so far."`
	Before cutoff  `xor:"what" required:"" placeholder:"WHEN" help:"That of all received before a time, a date, or a duration ago."`
	DryRun bool    `help:"Only say how much content would go, of which period, agents and runs."`
	Yes    bool    `help:"Do not ask. On a terminal it asks, unless one action or one run is named."`
}

func (f *selectionFlags) selection() api.Selection {
	return api.Selection{Action: f.Action, Run: f.RunID, Agent: string(f.Agent), Before: f.Before.at}
}

func (f *selectionFlags) mustAsk() bool { return !f.Yes && f.Action == "" && f.RunID == "" && canAsk() }

// canAsk reports whether a person is there to answer a question.
func canAsk() bool { return isTerminal(os.Stdin) }

var errDeclined = errors.New("the answer was not yes, so nothing was changed")

// confirm returns nil only if the person at the terminal answers yes.
func confirm(out *console, question string) error {
	out.aside(question + " [y/N]")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errDeclined
	}
	return nil
}

// A contentCounter is a ledger, or a client of one.
type contentCounter interface {
	StoredContent(context.Context, api.Selection) (api.StoredContent, error)
}

// preview does the dry run, or shows a person what is about to be destroyed and asks. It reports
// whether the command should go on to destroy it.
func (f *selectionFlags) preview(
	ctx context.Context, out *console, verb, origin string, ledger contentCounter,
) (goOn bool, _ error) {
	if !f.DryRun && !f.mustAsk() {
		return true, nil
	}
	stored, err := ledger.StoredContent(ctx, f.selection())
	if err != nil {
		return false, err
	}
	if f.DryRun {
		return false, showStored(out, "Would "+verb, stored)
	}
	for _, line := range describeStored("This will "+verb, stored) {
		out.aside(line)
	}
	err = confirm(out, fmt.Sprintf("It cannot be undone. Really %s them in %s?", verb, origin))
	return err == nil, err
}

func showStored(out *console, lead string, stored api.StoredContent) error {
	return out.result(stored, func() {
		for _, line := range describeStored(lead, stored) {
			out.linef("%s", line)
		}
	})
}

// describeStored returns lines of which the first begins with lead.
func describeStored(lead string, stored api.StoredContent) []string {
	pieces := lead + " " + export.Count(stored.Pieces, "piece", "pieces") + " of content"
	if stored.Pieces == 0 {
		return []string{pieces + "."}
	}
	lines := []string{
		fmt.Sprintf("%s, received from %s to %s.", pieces, stored.Oldest, stored.Newest),
		describeNames(stored.Agents, "agent", "agents"),
	}
	if stored.Runs.Count > 0 {
		lines = append(lines, describeNames(stored.Runs, "run", "runs"))
	}
	return lines
}

func describeNames(names api.NameSample, one, many string) string {
	var shown []string
	for _, name := range names.First {
		shown = append(shown, strconv.Quote(name))
	}
	if names.More {
		return fmt.Sprintf("  over %s: %s, and more", export.Count(names.Count, one, many), strings.Join(shown, ", "))
	}
	if more := names.Count - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("  %s: %s", export.Count(names.Count, one, many), strings.Join(shown, ", "))
}
