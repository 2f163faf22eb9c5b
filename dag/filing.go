package dag

import (
	"cmp"
	"slices"

	"github.com/pocc-ledger/pocc/schema"
)

// FileForQueries adds to the record of an accepted action what only queries need:
// its run, its links and their topics. The record is not in h yet.
func (r *Record) FileForQueries(h History, a *schema.Signed) {
	r.Run = a.RunID
	r.Topics = append(slices.Grow(r.Topics, 8+len(r.referred)), ByAgent(a.Agent), OfType(a.Type))
	r.fileReferences(a.References())
	if a.RunID != "" {
		run := InRun(a.RunID)
		if _, begun := h.Last(run, r.Index); !begun {
			r.Topics = append(r.Topics, RunStarts)
		}
		r.Topics = append(r.Topics, run)
	}
	r.fileUnder(InTrace, a.TraceID)
	r.fileUnder(WithHash, *a.Content())
	if a.Statement != nil {
		r.Topics = append(r.Topics, OfStatement(r.Statement), WithHash(a.ContentHash))
		r.fileSubjects(h, a.Statement)
		r.fileUnder(Judging, BearsOn(h, r.Node))
	}
	posting, posted := a.Posting()
	r.filePublic(h, posting)
	if posted {
		r.Topics = append(r.Topics, OnBoard)
	} else if (r.Type == schema.Fulfill || r.Statement == schema.TaskReview) && h.Node(r.Subject).Party == schema.Offer && IsOnBoard(h, r.Subject) {
		r.Topics = append(r.Topics, BoardEvents)
	}
	switch {
	case r.Statement == schema.Dispute:
		r.Topics = append(r.Topics, OfType(schema.Challenge), Accusing(r.Party))
	case r.Type == schema.Challenge:
		r.Topics = append(r.Topics, Accusing(r.Party))
	case r.Type == schema.Commit:
		r.Topics = append(r.Topics, PerformedBy(r.Agent))
		r.fileUnder(OrderedBy, r.Party)
	case r.Type == schema.Delegate:
		r.Topics = append(r.Topics, PerformedBy(r.Party), OrderedBy(r.Agent))
	}
}

func (r *Record) fileUnder(topic func(string) Topic, text string) {
	if text != "" {
		r.Topics = append(r.Topics, topic(text))
	}
}

func (r *Record) fileSubjects(h History, s *schema.Statement) {
	file := func(member, value string) {
		if value != "" {
			r.Topics = append(r.Topics, WithSubject(s.Type, member, value))
		}
	}
	switch series := s.Type.Series(); {
	case s.Type == schema.AgentProfile:
		file("agent_id", r.Agent)
	case s.Type == schema.ReceiptIssue:
		if IsOnBoard(h, r.Subject) {
			file("agent_id", r.Party)
		}
	case series != nil:
		file("key", s.Key)
		for _, member := range series.Indexed {
			file(member, s.BodyText(member))
		}
		fallthrough
	default:
		file("agent_id", s.Agent)
		file("category", string(s.Category))
	}
}

func (r *Record) fileReferences(refs []schema.Reference) {
	// An action that opposes another names it first, and does not rely on it even
	// if it also lists it as a dependency.
	opposes := r.IsChallenge() || r.Type == schema.Revise || r.Statement == schema.ContentErase
	links := make([]Link, len(refs))
	for i, index := range r.referred {
		links[i] = Link{Index: index, Relies: true}
		if refs[i].IsDependency() {
			r.Topics = append(r.Topics, DependantsOf(index))
		} else if !slices.Contains(r.referred[:i], index) {
			r.Topics = append(r.Topics, About(index))
		}
		if opposes && !refs[i].IsDependency() {
			links[i].Relies = false
		}
	}
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(a.Index, b.Index) })
	r.links = packLinks(r.Index, slices.CompactFunc(links, func(a, b Link) bool { return a.Index == b.Index }))
}
