package query

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// challengesOf yields every challenge to an action, withdrawn or not.
func (r *Reader) challengesOf(target dag.Node) iter.Seq[dag.Node] {
	return func(yield func(dag.Node) bool) {
		for index := range dag.Under(r, dag.ChallengesTo(target.Index), 0) {
			if n := r.Node(index); n.IsChallenge() && !yield(n) {
				return
			}
		}
	}
}

func (p *Report) challengesTo(target dag.Node) {
	for challenge := range p.challengesOf(target) {
		p.challenge(challenge)
	}
}

// challenge lists what there is to say of a challenge. That comes at its target's place if it can, and so before the
// actions that the target taints.
func (p *Report) challenge(challenge dag.Node) {
	target := p.Node(challenge.Subject)
	resolution, _ := dag.ResolutionOf(p, challenge)
	var task dag.Node
	if target.IsStep() {
		task = p.Node(target.Subject)
	}
	if !p.isListedHere(task, target, challenge, resolution) {
		return
	}
	s, start := p.state(challenge), len(p.rows)
	if s.Status != dag.Withdrawn {
		detail := fmt.Sprintf("%s, against %s's %s", s.Status, target.Agent, target.Kind())
		if target.Statement == schema.ReceiptIssue {
			detail = fmt.Sprintf("%s, against the receipt for %s's work", s.Status, target.Party)
		}
		row := p.row(api.Challenged, challenge, s.Status, detail, target.ID)
		row.Complaint = challenge.Index
		p.add(row)
	}
	if s.Override {
		row := p.override(challenge, resolution, s)
		row.Cites, row.Complaint = append(row.Cites, target.ID), challenge.Index
		p.add(row)
	}
	p.changedByStolenKey(challenge, s)
	for i := start; i < len(p.rows); i++ {
		p.rows[i].Subject, p.rows[i].RunID = p.subject(target), cmp.Or(challenge.Run, target.Run, task.Run)
	}
}
