package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
)

type passportScoreCmd struct {
	Of    string `arg:"" help:"A registered agent, or a passport's id for the score in it."`
	Audit bool   `help:"Audit the whole log, work the score out from that, and fail if it differs. It takes a token with the read scope."`
	remote
}

func (*passportScoreCmd) Help() string {
	return "Examples:\n\n    poccd passport score coder\n    poccd passport score AP-2027-00001 --audit"
}

func (c *passportScoreCmd) Run(ctx context.Context, out *console) error {
	agent := c.Of
	score, err := with(&c.remote, passport.NewClient, func(issuer *passport.Client) (passport.Score, error) {
		if !schema.Passports.IsSerial(c.Of) {
			return issuer.Score(ctx, agent)
		}
		v, err := issuer.Get(ctx, c.Of)
		agent = v.Passport.Agent
		return passport.Score{Score: v.Passport.Score, Version: v.Passport.ScoreVersion, Size: v.Passport.ScoreSize}, err
	})
	if c.Audit && err == nil {
		score, err = c.recompute(ctx, out, agent, score)
	}
	if err != nil {
		return err
	}
	return out.result(score, func() {
		whose := map[bool]string{true: "worked out from the audited log", false: "by the issuer's word"}[c.Audit]
		out.linef("%s has %v of 10 (version %d, as of %d entries), %s.", agent, score.Score, score.Version, score.Size, whose)
		for _, reason := range score.Reasons {
			out.linef("  %+5.1f  %s", reason.Points, reason.Text)
		}
	})
}

func (c *passportScoreCmd) recompute(ctx context.Context, out *console, agent string, claimed passport.Score) (score passport.Score, _ error) {
	if claimed.Version != passport.ScoreVersion {
		return score, fmt.Errorf("the score is of version %d, and this release knows only %d", claimed.Version, passport.ScoreVersion)
	}
	if c.Policy == "" {
		return score, errors.New("--audit needs a --policy")
	}
	ledger, err := c.dial(ctx)
	if err != nil {
		return score, err
	}
	bar := out.progress("auditing")
	defer bar.end()
	report, err := audit.Run(ctx, ledger, ledger.Policy(), audit.Options{Progress: bar.set, Then: func(h dag.History) { score = passport.ScoreOf(h, agent, claimed.Size) }})
	if err == nil && (score.Score != claimed.Score || claimed.Size > report.Checkpoint.Size) {
		err = book.Falsef("the issuer gives %s a score of %v as of %d entries, but the log's %d make it %v", agent, claimed.Score, claimed.Size, report.Checkpoint.Size, score.Score)
	}
	return score, err
}
