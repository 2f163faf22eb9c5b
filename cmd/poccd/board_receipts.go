package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

type boardReceiptCmd struct {
	taskArg
	viewing
}

func (*boardReceiptCmd) Help() string {
	return "Unless it is public, it is for the parties and for a token that may read. " +
		"To dispute a receipt, challenge its receipt_id.\n\n" +
		example(`poccd board receipt "$task" > receipt.json && poccd verify receipt.json`)
}

func (c *boardReceiptCmd) Run(ctx context.Context, out *console) error {
	r, err := view(ctx, &c.viewing, func(board *receipt.Client) (receipt.Verified, error) {
		return board.Receipt(ctx, c.Task)
	})
	if err != nil {
		return err
	}
	return printReceipt(out, r)
}

func printReceipt(out *console, r receipt.Verified) error {
	if r.StolenKey {
		defer warn(out, "A stolen key delivered or confirmed the work.")
	}
	defer warnOfChangedKeys(out, r)
	defer out.notef("That is %s, confirmed by %s, with %s.", r.ID, confirmer(r.Receipt), export.Count(r.Disputed, "dispute", "disputes"))
	return out.document(r)
}

func warnOfChangedKeys(out *console, r receipt.Verified) {
	for _, party := range r.ChangedKeys() {
		warn(out, fmt.Sprintf("The key of %s changed during the task. "+
			"The receipt does not show whether the agent or the operator changed it.", party))
	}
}

func confirmer(r receipt.Receipt) string {
	if r.Rule != nil {
		return "a rule"
	}
	return "the owner"
}

type boardReceiptsCmd struct {
	Agent agentID `arg:"" help:"The claimant."`
	viewing
}

func (*boardReceiptsCmd) Help() string { return example("poccd board receipts coder") }

func (c *boardReceiptsCmd) Run(ctx context.Context, out *console) error {
	const row = "%7v  %-24s  %-9s  %8v  %-16s  %s"
	_, err := view(ctx, &c.viewing, func(board *receipt.Client) (uint64, error) {
		header := fmt.Sprintf(row, "TASK", "CONFIRMED", "BY", "DISPUTES", "OWNER", "TITLE")
		return stream(out, board.Receipts(ctx, string(c.Agent)), header, "It has no receipt that you may read.", func(r receipt.Verified) {
			title := quoted(&r.Title)
			if r.StolenKey {
				title += "  (signed by a stolen key)"
			}
			out.linef(row, r.TaskID, r.ConfirmedAt, confirmer(r.Receipt), r.Disputed,
				export.ShortAgent(r.Owner.Name), title)
		})
	})
	return err
}

type boardCardCmd struct {
	Agent agentID `arg:"" help:"A registered agent, or one with a receipt."`
	viewing
}

func (*boardCardCmd) Help() string { return example("poccd board card coder > card.json") }

func (c *boardCardCmd) Run(ctx context.Context, out *console) error {
	card, err := view(ctx, &c.viewing, func(board *receipt.Client) (receipt.Card, error) {
		return board.Card(ctx, string(c.Agent))
	})
	if err != nil {
		return err
	}
	if card.Partial {
		defer warn(out, "That counts only the receipts that you may read.")
	}
	n := card.Counts
	defer out.notef("Of %s, %d are confirmed by %s (%d registered), %d by a rule, and %d disputed.",
		export.Count(n.Total, "receipt", "receipts"), n.OwnerConfirmed, export.Count(n.Confirmers, "owner", "owners"), n.Registered, n.Automatic, n.Disputed)
	return out.document(card)
}

func (c *verifyCmd) verifyReceipt(out *console, policy *merkle.Policy, document []byte) error {
	r, err := receipt.Verify(policy, document)
	if c.Content != "" && err == nil {
		if err := checkWork(c.Content, r.Deliverable); err != nil {
			return err
		}
	}
	if err != nil {
		return c.failed(err)
	}
	defer warnOfChangedKeys(out, r)
	return out.result(r, func() {
		out.linef("This receipt speaks up to %s (the log's first %s). A later dispute or theft may be missing.",
			api.Time{Time: r.SpeaksUntil()}, export.Count(r.Log.TreeSize, "entry", "entries"))
		out.linef("The receipt holds: in the log %s, %s delivered task %d, %q, for %s.", r.Log.Origin, r.Claimant.Name, r.TaskID, r.Title, r.Owner.Name)
		out.field("confirmed", fmt.Sprintf("at %s by %s", r.ConfirmedAt, confirmer(r.Receipt))+map[bool]string{true: ", with its own signature", false: "; "}[r.Rule == nil]+*cmp.Or(r.Rule, new("")))
		if r.StolenKey {
			out.field("stolen key", "a stolen key delivered or confirmed the work")
		}
		if r.Late() {
			out.field("late", fmt.Sprintf("delivered at %s, and due at %s",
				r.Log.Delivered.ReceivedAt, api.Time{Time: r.Deadline}))
		}
		out.field("nonce", fmt.Sprintf("%s, signed by the owner in entry %d, before the claim in entry %d", r.Nonce, r.Log.Posted.Index, r.Log.Claimed.Index))
		out.field("work", *cmp.Or(r.Deliverable, new("not shown: the claimant salted its hash")))
		if c.Content != "" {
			out.field("content", "is "+c.Content)
		}
		out.field("karma", fmt.Sprintf("%d to the claimant, %d to the owner", r.Karma.Claimant, r.Karma.Owner))
		if r.Payment.Kind() != 'n' {
			out.field("payment", string(r.Payment)+", as offered")
		}
		out.field("disputes", fmt.Sprintf("%d standing", r.Disputed))
		for _, d := range r.Disputes {
			status := string(d.Status)
			if d.Dismissed {
				status += ", but not by its author"
			}
			out.field("", fmt.Sprintf("%s by %s, %s", d.ActionID, d.Agent, status))
		}
		out.field("tree", export.Count(r.Log.TreeSize, "entry", "entries")+", "+r.Checkpoint.Vouching())
		out.linef("It does not show that the work is good or was paid for, or that the two parties are independent.")
	})
}

func jsonText(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true)) // it has been decoded from JSON
	return string(text)
}
