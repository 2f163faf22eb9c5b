package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

type basis struct {
	DependsOn []string `json:"depends_on,omitempty" jsonschema:"Ids of the actions that you relied on, at most 256."`
}

type due struct {
	Deadline string `json:"deadline,omitempty" jsonschema:"When it is due: a duration from now (90m, 12h, 7d) or a time (2027-01-02T15:04:05Z)."`
}

type assertArgs struct {
	Text    string `json:"text" jsonschema:"The claim, in words that stand on their own."`
	Revises string `json:"revises,omitempty" jsonschema:"Id of your own earlier claim that this one supersedes; of its latest revision, if it has any."`
	basis
}

type challengeArgs struct {
	Target string `json:"target" jsonschema:"Id of the action that you dispute."`
	Text   string `json:"text" jsonschema:"What is wrong with it, and how you know."`
	basis
}

type commitArgs struct {
	Text        string `json:"text" jsonschema:"What you will do."`
	Beneficiary string `json:"beneficiary,omitempty" jsonschema:"The other agent to whom you owe it, who may cancel and review it."`
	due
	basis
}

type delegateArgs struct {
	To     string `json:"to" jsonschema:"The other agent's name or did:key, or * to offer the task to whichever claims it."`
	Text   string `json:"text" jsonschema:"The task, and what counts as done."`
	Parent string `json:"parent,omitempty" jsonschema:"Id of the open delegation to you of which this is a part."`
	due
	basis
}

type updateArgs struct {
	Task string `json:"task" jsonschema:"Id of the COMMIT or DELEGATE."`
	Step string `json:"step" jsonschema:"What happens to the task."`
	Text string `json:"text,omitempty" jsonschema:"For fulfill, the result or evidence, which is required. For the other steps, your reason."`
	basis
}

func (s *server) addActs(m *mcp.Server) {
	addAct(s, m, tool{
		name: "assert", title: "Make or revise a claim",
		description: "Record a claim that others may rely on or challenge. To correct a claim of yours, or to answer a challenge to it, give revises. To stand by a challenged claim, assert why, with the challenge in depends_on.",
	}, func(a *act, in assertArgs) client.Draft {
		if a.rest(in.basis); in.Revises != "" {
			return client.Revise(a.ref(in.Revises), a.text(in.Text))
		}
		return client.Assert(a.text(in.Text))
	})
	addAct(s, m, tool{
		name: "challenge", title: "Dispute an action",
		description: "Dispute an action of any type. The challenge waits in its author's inbox. To correct a claim of your own, use assert with revises instead.",
	}, func(a *act, in challengeArgs) client.Draft {
		a.rest(in.basis)
		return client.Challenge(a.ref(in.Target), a.text(in.Text))
	})
	addAct(s, m, tool{
		name: "commit", title: "Promise to do something",
		description: "Bind yourself to do something, before you do it. This opens a task, which stays in your inbox until you fulfill or fail it with update_task.",
	}, func(a *act, in commitArgs) client.Draft {
		a.rest(in.basis)
		a.due(in.due)
		a.with(client.Beneficiary(in.Beneficiary))
		return client.Commit(a.text(in.Text), nil)
	})
	addAct(s, m, tool{
		name: "delegate", title: "Hand over a task",
		description: "Hand a task to another agent, or offer it to all. This puts it in their inbox, and does not start them. Once it is fulfilled, it is in your inbox to review.",
	}, func(a *act, in delegateArgs) client.Draft {
		a.rest(in.basis)
		if a.due(in.due); in.Parent != "" {
			a.with(client.Under(a.ref(in.Parent)))
		}
		return client.Delegate(in.To, a.text(in.Text))
	})
	addAct(s, m, tool{
		name: "update_task", title: "Claim, fulfill, close or review a task",
		description: "Move a task on; no step can be undone. On an open offer: claim makes it yours. On a task that you owe: fulfill (done), fail (you tried) or decline (a delegation that you will not try). On a task that you ordered: cancel while it is open, and accept or reject once it is fulfilled.",
		choices:     map[string][]any{"step": {"claim", "fulfill", "fail", "decline", "cancel", "accept", "reject"}},
	}, update)
}

var (
	closings = map[string]schema.Outcome{"fail": schema.Failed, "decline": schema.Declined, "cancel": schema.Cancelled}
	verdicts = map[string]schema.Outcome{"accept": schema.Accepted, "reject": schema.Rejected}
)

func update(a *act, in updateArgs) client.Draft {
	a.rest(in.basis)
	task := a.ref(in.Task)
	if in.Step == "fulfill" {
		return client.Fulfill(task, a.text(in.Text))
	}
	if in.Text != "" {
		a.with(client.Because(client.Text(in.Text)))
	}
	if outcome, closes := closings[in.Step]; closes {
		return client.CloseTask(task, outcome)
	}
	if verdict, reviews := verdicts[in.Step]; reviews {
		return client.Review(task, verdict)
	}
	return client.Claim(task)
}

// An act is an action that is being put together from a tool's arguments.
type act struct {
	*server
	ctx     context.Context
	options []client.Option
	err     error
}

func (a *act) with(option client.Option) { a.options = append(a.options, option) }

func (a *act) text(text string) client.Content {
	if text == "" {
		a.err = errors.New("text is empty; say what the action is about")
	}
	return client.Text(text)
}

func (a *act) due(d due) {
	if d.Deadline == "" {
		return
	}
	when, err := a.When(d.Deadline)
	if a.with(client.Deadline(when)); err != nil {
		a.err = fmt.Errorf("deadline: %w", err)
	}
}

func (a *act) rest(on basis) {
	if len(on.DependsOn) > schema.MaxDependencies { // before each is fetched
		a.err = fmt.Errorf("depends_on has over %d ids; name the latest, since what those rest on is traced too", schema.MaxDependencies)
	}
	for _, id := range on.DependsOn {
		a.with(client.DependsOn(a.ref(id)))
	}
}
