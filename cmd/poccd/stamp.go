package main

import (
	"context"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

type stampCmd struct {
	Issue  stampIssueCmd  `cmd:"" help:"Vouch for an agent's key, and print the stamp's token."`
	Get    stampGetCmd    `cmd:"" help:"Show a stamp."`
	Revoke stampRevokeCmd `cmd:"" help:"Revoke a stamp for good."`
}

func (*stampCmd) Help() string {
	return "A stamp is the operator's word for an agent, by criteria of its own. Requesters that trust this operator take it for T3.\n\n" +
		example(`poccd stamp issue coder --criteria "Passed the sandbox review" > coder.stamp`)
}

type stampIssueCmd struct {
	Agent    agentID `arg:"" help:"The agent's name or did:key."`
	Criteria string  `required:"" placeholder:"TEXT" help:"What you have checked. It is public, and cannot be erased."`
	DID      string  `name:"did" placeholder:"DID" help:"The key of a name in another ledger."`
	ValidFor period  `placeholder:"DURATION" help:"How long it lasts: 90d by default."`
	remote
}

func (*stampIssueCmd) Help() string {
	return "It takes an admin token.\n\n" + example(`poccd stamp issue coder --criteria "Passed the sandbox review" > coder.stamp`)
}

func (c *stampIssueCmd) Run(ctx context.Context, out *console) error {
	stamp, err := with(&c.remote, handshake.NewStampClient, func(issuer *handshake.StampClient) (handshake.Stamp, error) {
		return issuer.Issue(ctx, handshake.StampRequest{Agent: string(c.Agent), Key: c.DID, Criteria: c.Criteria, ValidSeconds: book.Seconds(time.Duration(c.ValidFor))})
	})
	if err != nil {
		return err
	}
	return out.result(stamp, func() {
		out.linef("%s", stamp.Token)
		out.notef("Issued %s, until %s.", stamp.ID, stamp.ExpiresAt)
	})
}

type stampGetCmd struct {
	ID string `arg:"" help:"The stamp's id, such as PS-2027-00001."`
	remote
}

func (*stampGetCmd) Help() string { return example("poccd stamp get PS-2027-00001") }

func (c *stampGetCmd) Run(ctx context.Context, out *console) error {
	return showStamp(out, &c.remote, func(issuer *handshake.StampClient) (handshake.Stamp, error) {
		return issuer.Get(ctx, strings.ToUpper(c.ID))
	})
}

type stampRevokeCmd struct {
	ID string `arg:"" help:"The stamp's id."`
	revoking
	remote
}

func (*stampRevokeCmd) Help() string {
	return `It takes an admin token. The agent's other stamps are suspended until "poccd agent clear".` + "\n\n" +
		example(`poccd stamp revoke PS-2027-00001 --reason "It has left its sandbox"`)
}

func (c *stampRevokeCmd) Run(ctx context.Context, out *console) error {
	return showStamp(out, &c.remote, func(issuer *handshake.StampClient) (handshake.Stamp, error) {
		if c.Only {
			return issuer.RevokeOnly(ctx, strings.ToUpper(c.ID), c.Reason)
		}
		return issuer.Revoke(ctx, strings.ToUpper(c.ID), c.Reason)
	})
}

func showStamp(out *console, r *remote, call func(*handshake.StampClient) (handshake.Stamp, error)) error {
	s, err := with(r, handshake.NewStampClient, call)
	if err != nil {
		return err
	}
	return out.result(s, func() {
		out.field("stamp", s.ID+", by "+s.Issuer)
		showStanding(out, s.Standing)
		if !time.Now().Before(s.ExpiresAt.Time) {
			out.field("expired", "yes")
		}
		out.field("agent", s.Agent)
		out.field("key", s.Key)
		out.field("criteria", quoted(&s.Criteria))
		out.field("valid", "from "+s.IssuedAt.String()+" to "+s.ExpiresAt.String())
		out.field("token", s.Token)
	})
}
