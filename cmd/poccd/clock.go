package main

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
)

type clockCmd struct {
	address
}

func (*clockCmd) Help() string {
	return "After a long gap or a jump, a ledger dates no statement of its own until another clock agrees. This offers it this machine's, so look at that first. It takes an admin token.\n\n" +
		example("poccd clock")
}

func (c *clockCmd) Run(ctx context.Context, out *console) error {
	conn, err := c.connect(c.URL)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(api.Clock{Time: api.Time{Time: time.Now()}}) // a time always encodes
	confirmed, err := client.Decode[api.Clock](conn.Post(ctx, "v1/clock", "application/json", body))
	if err != nil {
		return advise(err)
	}
	return out.result(confirmed, func() { out.linef("The ledger's clock agrees: it is %s.", confirmed.Time) })
}
