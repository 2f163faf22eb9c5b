package main

import (
	"fmt"

	"github.com/pocc-ledger/pocc/client"
)

type retireCmd struct {
	Origin    string `arg:"" help:"The origin of the ledger to retire, as a safeguard."`
	Successor string `placeholder:"ORIGIN" help:"The ledger that takes over."`
}

func (*retireCmd) Help() string {
	return "The ledger can still be read and audited, but never takes another action.\n\n" +
		example(`poccd act retire example.com/2027 --key pocc-data/authority.key --successor example.com/2028`)
}

func (c *retireCmd) Run(a *actor) error {
	if origin := a.ledger.Origin(); origin != c.Origin {
		return fmt.Errorf("the ledger at %s is %q, not %q; nothing was retired", a.flags.URL, origin, c.Origin)
	}
	return a.state(client.Retire(c.Successor))
}
