package main

import "context"

type proveCmd struct {
	ID     string `arg:"" help:"The action's id."`
	Output string `short:"o" placeholder:"FILE" help:"Save it to a file instead of printing it."`
	remote
}

func (*proveCmd) Help() string {
	return "The proof is a C2SP tlog-proof file. It holds the action, and \"poccd verify\" checks it with no network.\n\n" +
		example(`poccd prove "$claim" -o claim.tlog-proof`)
}

func (c *proveCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	record, err := ledger.Prove(ctx, c.ID)
	if err != nil {
		return err
	}
	proof := record.Proof().Marshal()
	if c.Output != "" {
		if err := saveEvidence(c.Output, proof); err != nil {
			return err
		}
	}
	return out.result(map[string]any{"action_id": c.ID, "index": record.Index, "proof": string(proof)}, func() {
		if c.Output == "" {
			out.text(string(proof))
		} else {
			out.notef("Saved the proof of entry %d in %s, and checked it against %s.", record.Index, c.Output, c.trusting())
			noteWitnesses(out, record.Checkpoint)
		}
	})
}
