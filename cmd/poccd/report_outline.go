package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

const (
	reportRow    = "%-17s  %7v  %-36s  %s"
	reportMargin = "    "
	// taintedShown is how many tainted actions are listed under a cause, unless all are asked for.
	taintedShown = 3
)

// A reportOutline arranges a report for people: each cause once, and below it the actions that it taints.
type reportOutline struct {
	allTainted bool
	sections   []*reportSection
	// byCause holds the sections by the id of the action in doubt.
	byCause map[string]*reportSection
}

// A reportSection is one exception, or else all that a report says of one action in doubt.
type reportSection struct {
	rows []api.Exception
	// cause is nil unless something is tainted. Of those actions, the first few are kept.
	cause    *api.Cause
	tainted  []api.Exception
	nTainted int
}

func newReportOutline(allTainted bool) *reportOutline {
	return &reportOutline{allTainted: allTainted, byCause: map[string]*reportSection{}}
}

func (o *reportOutline) add(e api.Exception) {
	doubted := actionInDoubt(e)
	section := o.byCause[doubted]
	if section == nil {
		section = &reportSection{}
		o.sections = append(o.sections, section)
	}
	if doubted != "" {
		o.byCause[doubted] = section
	}
	if e.Cause == nil {
		section.rows = append(section.rows, e)
		return
	}
	section.cause = e.Cause
	section.nTainted++
	if o.allTainted || len(section.tainted) < taintedShown {
		section.tainted = append(section.tainted, e)
	}
}

// actionInDoubt returns the id of the action that a row casts doubt on, or that taints the row's action, or else "".
func actionInDoubt(e api.Exception) string {
	switch {
	case e.Cause != nil:
		return e.Cause.ActionID
	case (e.Kind == api.Challenged || e.Kind == api.RejectedTask) && len(e.Cites) > 0:
		return e.Cites[0]
	case e.Kind == api.OperatorOverride && len(e.Cites) > 1:
		return e.Cites[1]
	case e.Kind == api.StolenKey:
		return e.ActionID
	}
	return ""
}

func (o *reportOutline) write(out *console) {
	if len(o.sections) > 0 {
		out.linef(reportRow, "KIND", "ENTRY", "ACTION", "WHY")
	}
	for _, section := range o.sections {
		section.write(out)
	}
}

func (s *reportSection) write(out *console) {
	for _, e := range s.rows {
		writeException(out, e)
	}
	if s.cause == nil {
		return
	}
	if len(s.rows) == 0 { // it is superseded, or lies outside the report
		why := fmt.Sprintf("%s's action, which %s", export.ShortAgent(s.cause.Agent), s.cause.Why.Predicate())
		out.linef(reportRow, "cause of taint", s.cause.Index, s.cause.ActionID, why)
		writeParticulars(out, s.cause.RunID, s.cause.Gist, "")
	}
	out.linef("%sIt taints %s:", reportMargin, export.Count(s.nTainted, "action", "actions"))
	for _, e := range s.tainted {
		about := describeGist(e.Gist, 80)
		if e.RunID != "" && e.RunID != s.cause.RunID {
			about = strings.TrimSpace(about + " in run " + e.RunID)
		}
		out.linef(reportRow, reportMargin+string(e.Kind), e.Index, e.ActionID, about)
	}
	if more := s.nTainted - len(s.tainted); more > 0 {
		out.linef("%sand %d more, which --full lists", reportMargin, more)
	}
}

// anyDID matches an agent's key within the ledger's words, where all of it would crowd out the rest.
var anyDID = regexp.MustCompile(`did:key:z6Mk\w{44}`)

func writeException(out *console, e api.Exception) {
	kind, why, cites := string(e.Kind), e.Detail, e.Cites
	if e.Kind != api.ClosedByOther { // whose reader may need the whole key, for --closer
		why = anyDID.ReplaceAllStringFunc(why, export.ShortAgent)
	}
	if e.RecoveredBy != "" {
		kind, cites = "recovered", append(slices.Clone(cites), e.RecoveredBy)
	}
	if len(cites) > 0 {
		why += "; see " + strings.Join(cites, " and ")
	}
	out.linef(reportRow, kind, e.Index, e.ActionID, why)
	writeParticulars(out, e.RunID, e.Gist, e.Error)
}

func writeParticulars(out *console, run string, gist api.Gist, complaint string) {
	if complaint != "" {
		complaint = "“" + complaint + "”"
	}
	for _, field := range [...]struct{ label, value string }{{"run", run}, {"about", describeGist(gist, 110)}, {"error", complaint}} {
		if field.value != "" {
			out.linef("%s%-5s  %s", reportMargin, field.label, field.value)
		}
	}
}

func describeGist(gist api.Gist, width int) string {
	var parts []string
	if gist.Tool != "" {
		parts = append(parts, fmt.Sprintf("tool %q", gist.Tool))
	}
	if gist.Text != "" {
		parts = append(parts, "“"+textfile.Excerpt(gist.Text, width)+"”")
	}
	return strings.Join(parts, " ")
}
