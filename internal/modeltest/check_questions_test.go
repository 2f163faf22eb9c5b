package modeltest

import (
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// questions each ask something at random. They aim by the present, so what they
// name may not have existed at the moment.
var questions = []func(*world, moment){
	anyList, anyList, anyList, anyList, anyWalk, anyWalk, anyReport, anyReport,
	func(w *world, at moment) { w.checkStory(at, w.g.sample(w.model, hasChanged).ID) },
	func(w *world, at moment) { w.checkInbox(at, w.g.pastAgent(w.model)) },
	func(w *world, at moment) { w.checkRuns(at, w.g.period(w.model)) },
	func(w *world, at moment) { w.checkTimeline(at, w.g.pastRun(w.model)) },
	func(w *world, at moment) { w.checkAgents(at, w.g.pastAgent(w.model)) },
}

func anyList(w *world, at moment) { w.checkList(at, w.g.filter(w.model)) }

func anyReport(w *world, at moment) { w.checkReport(at, w.g.scope(w.model)) }

func anyWalk(w *world, at moment) {
	w.checkWalk(at, w.g.sample(w.model, hasChanged).ID, oneOf(w.g, dag.Lineage, dag.Impact), oneOf[uint64](w.g, 0, 0, 1, 2, 3))
}

// checkEverything asks the widest questions, and many others, of a ledger that no longer changes.
func (w *world) checkEverything() {
	present := w.present()
	if len(present.log) > 2*256 {
		w.seen.note("a log of three blocks")
	}
	for _, at := range []moment{present, w.atSize(len(present.log) * 2 / 3), w.atTime(present.log[0].receivedAt.Add(-1))} {
		w.checkList(at, api.Filter{})
		for _, status := range dag.Statuses {
			w.checkList(at, api.Filter{Status: status})
		}
		for range 20 {
			oneOf(w.g, questions...)(w, at)
		}
		for _, agent := range w.g.agents {
			w.checkInbox(at, agent)
			w.checkReport(at, api.Query{Filter: api.Filter{Agent: agent}, Kind: api.TaskLeftOpen})
		}
		for _, run := range at.runs(api.Filter{}, nil) {
			w.checkTimeline(at, run.ID)
			w.checkReport(at, api.Query{Filter: api.Filter{Run: run.ID}})
		}
		w.checkRuns(at, api.Filter{})
		w.checkReport(at, api.Query{})
		w.checkAgents(at, names[0])
	}
}

func (w *world) listing(at moment, f api.Filter) *pager[api.Item] {
	want := at.list(f)
	return newPager(w, at, "/v1/actions", api.Query{Filter: f}, len(want), func(i int, item api.Item) { w.checkItem(item, at, want[i]) })
}

func (w *world) checkList(at moment, f api.Filter) {
	listing := w.listing(at, f)
	listing.read()
	if f.AsOf = at.asOf; listing.length > 0 {
		for parameter := range (api.Query{Filter: f}).Values() {
			w.seen.note("found by %s", parameter)
		}
	}
}

// A part is a page within a larger answer, and the listing that it begins.
type part struct {
	first  api.Page
	filter api.Filter
}

// checkParts checks every first page before it follows any, since the ledger moves
// on between pages.
func (w *world) checkParts(at moment, limit int, parts ...part) {
	listings := make([]*pager[api.Item], len(parts))
	for i, p := range parts {
		listings[i] = w.listing(at, p.filter)
		listings[i].query.Limit = limit
		listings[i].take(p.first)
	}
	for _, listing := range listings {
		listing.finish()
	}
}

func (w *world) checkStory(at moment, id string) {
	limit, e := 1+w.g.IntN(3), at.find(id)
	single, whole := at.url(actionPath(id), api.Query{}), at.url(actionPath(id)+"/state", api.Query{Limit: limit})
	if e == nil {
		w.getNothing(single)
		w.getNothing(whole)
		return
	}
	var found api.Found
	var story api.Story
	w.get(single, &found)
	w.get(whole, &story)
	taints := at.taints()
	w.checkTracedItem(found.Item, at, e, taints)
	w.checkTracedItem(story.Item, at, e, taints)
	chain := at.chain(e)
	w.same("the number of delegations above "+id, len(story.Delegations.Items), len(chain)-1)
	for i, item := range story.Delegations.Items {
		w.checkItem(item, at, chain[i])
		w.seen.note("delegations above")
	}
	w.checkParts(at, limit, part{story.Revisions, api.Filter{Chain: id}},
		part{story.Challenges, api.Filter{About: id, Type: schema.Challenge}}, part{story.Responses, api.Filter{About: id}})
}

func (w *world) checkInbox(at moment, agent string) {
	limit := 2 + w.g.IntN(8)
	var inbox api.Inbox
	w.get(at.url("/v1/agents/"+agent+"/inbox", api.Query{Limit: limit}), &inbox)
	w.checkParts(at, limit, part{inbox.Owes, api.Filter{Performer: agent, Status: dag.Open}},
		part{inbox.Challenges, api.Filter{Accused: agent, Status: dag.Open}}, part{inbox.Reviews, api.Filter{Orderer: agent, Unreviewed: true}})
}

func (w *world) checkWalk(at moment, id string, direction dag.Direction, limit uint64) {
	route, q := actionPath(id)+"/"+string(direction), api.Query{Depth: limit}
	if at.find(id) == nil {
		w.getNothing(at.url(route, q))
		return
	}
	leads := at.edgesOf(direction)
	depths := leads.depths(id)
	missing := maps.Clone(depths)
	maps.DeleteFunc(missing, func(_ string, depth uint64) bool { return limit > 0 && depth > limit })
	deeper, before := len(missing) < len(depths), uint64(0)
	last := newPager(w, at, route, q, len(missing), func(_ int, step api.Step) {
		e := &at.log[step.Index]
		w.checkItem(step.Item, at, e)
		depth, due := missing[e.ID]
		viaDepth, reached := depths[step.Via]
		rightWay := e.ID == id && step.Via == "" || reached && viaDepth+1 == depth && slices.Contains(leads[step.Via], e.ID)
		if !due || step.Depth != depth || depth < before || !rightWay {
			w.t.Fatalf("%s: %q at depth %d via %q; the model has yet to see %v", at.url(route, q), e.ID, step.Depth, step.Via, missing)
		}
		delete(missing, e.ID)
		before = depth
	}).read()
	if w.same("deeper, in "+at.url(route, q), last.Deeper, deeper); deeper {
		w.seen.note("a walk cut short")
	}
}

func (w *world) checkRuns(at moment, period api.Filter) {
	q := api.Query{Filter: period, Closers: w.g.closers(w.model)}
	want := at.runs(period, q.Closers)
	newPager(w, at, "/v1/runs", q, len(want), func(i int, run api.Run) {
		w.same("a run", run, want[i])
		w.seen.note("a run that is %s", run.Outcome)
	}).read()
}

func (w *world) checkTimeline(at moment, id string) {
	q := api.Query{Closers: w.g.closers(w.model)}
	route, run, want := "/v1/runs/"+url.PathEscape(id), at.run(id, q.Closers), at.list(api.Filter{Run: id})
	if want == nil {
		w.getNothing(at.url(route, api.Query{}))
		return
	}
	covered, uncovered, taints := at.covered(run), 0, at.taints()
	last := newPager(w, at, route, q, len(want), func(i int, item api.RunItem) {
		w.checkTracedItem(item.Item, at, want[i], taints)
		_, isCovered := covered[want[i].ID]
		if w.same("whether a closing covers "+want[i].ID, item.Covered, isCovered); isCovered {
			w.seen.note("covered")
		} else {
			w.seen.note("uncovered")
			uncovered++
		}
	}).read()
	w.same("a run, and how much of it is uncovered", []any{last.Run, last.Uncovered}, []any{run, uncovered})
}

func (w *world) checkReport(at moment, q api.Query) {
	asked := at.url("/v1/report", q)
	if q.From.After(at.now.Add(maxSkew)) || !q.To.IsZero() && !q.To.After(at.log[0].receivedAt) {
		status, _ := w.request(http.MethodGet, asked, nil, new(any))
		w.same("the status of "+asked, status, http.StatusBadRequest)
		w.seen.note("a period in which nothing could happen")
		return
	}
	if !at.knows(q.Filter) {
		w.getNothing(asked)
		return
	}
	missing, taints := map[string]bool{}, at.taints()
	for _, row := range at.report(q, at.now) {
		missing[string(canonical(row))] = true
	}
	newPager(w, at, "/v1/report", q, len(missing), func(_ int, row api.Exception) {
		if row.Kind == api.Tainted {
			w.checkTaint(at, row.ActionID, row.Cause.Why, row.Cause.ActionID, taints)
			w.same("what a tainted row cites", row.Cites, []string{row.Cause.ActionID})
			row.Cites, row.Cause = nil, nil
		}
		if row.Kind == api.FailedTask {
			w.checkRecovery(at, row)
			row.RecoveredBy = ""
		}
		detail := row.Detail
		row.Detail, row.Gist, row.Error = "", api.Gist{}, ""
		text := string(canonical(row))
		if !missing[text] || detail == "" {
			w.t.Fatalf("%s: the model has no row %s (%q), or no second one", asked, text, detail)
		}
		delete(missing, text)
		w.noteRow(at, q, row)
	}).read()
}

// checkRecovery compares content as it is now, since what is erased is so at every moment.
func (w *world) checkRecovery(at moment, row api.Exception) {
	failed := w.model.find(row.ActionID)
	var recoveries []string
	declared, later := at.retries(at.find(row.ActionID))
	for i, retry := range slices.Concat(declared, later) {
		if now := w.model.find(retry.ID); failed.isSameCall(now) || i < len(declared) && failed.isSameWork(now) {
			recoveries = append(recoveries, retry.ID)
		} else {
			w.seen.note("a failure followed by other work")
		}
	}
	if row.RecoveredBy != "" {
		w.seen.note("a failure recovered")
	}
	if row.Tool != failed.tool() || (row.RecoveredBy != "" || recoveries != nil) && !slices.Contains(recoveries, row.RecoveredBy) {
		w.t.Fatalf("%+v, but its tool is %q, and %q recover it", row, failed.tool(), recoveries)
	}
}

func (w *world) noteRow(at moment, q api.Query, row api.Exception) {
	w.seen.note("reported %s", row.Kind)
	w.seen.note("reported %s of a %s", row.Kind, at.log[row.Index].kind())
	for parameter := range q.Values() {
		w.seen.note("reported by %s", parameter)
	}
	if e := &at.log[row.Index]; !e.inScope(q.Filter) {
		if e.ParentID != "" && q.Filter == (api.Filter{Run: at.find(e.ParentID).RunID}) {
			w.seen.note("reported a part from outside the run")
		}
		w.seen.note("reported %s from outside the scope", row.Kind)
	}
}

// checkAgents reads one agent, and then all the names.
func (w *world) checkAgents(at moment, id string) {
	if asked, want := at.url("/v1/agents/"+id, api.Query{}), at.agent(id); want.Keys == nil {
		w.getNothing(asked)
	} else {
		var got api.Agent
		w.get(asked, &got)
		w.same(asked, got, want)
	}
	want := at.namedAgents()
	newPager(w, at, "/v1/agents", api.Query{}, len(want), func(i int, agent api.Agent) { w.same("an agent", agent, want[i]) }).read()
}
