package main

import (
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
)

type retireCmd struct {
	Origin    string `arg:"" help:"The origin of the ledger to retire, as a safeguard."`
	Successor string `placeholder:"ORIGIN" help:"The ledger that takes over."`
	Yes       bool   `help:"Do not ask. On a terminal it asks if content may still be stored."`
}

func (*retireCmd) Help() string {
	return "The ledger can still be read and audited, but never takes another action, not even an erasure. " +
		"So it warns first of the content that is still stored, which takes an admin token to count.\n\n" +
		example(`poccd act retire example.com/2027 --key pocc-data/authority.key --successor example.com/2028`)
}

func (c *retireCmd) Run(a *actor) error {
	if origin := a.ledger.Origin(); origin != c.Origin {
		return fmt.Errorf("the ledger at %s is %q, not %q; nothing was retired", a.flags.URL, origin, c.Origin)
	}
	if warning := storedWarning(a); warning != "" {
		warn(a.out, warning+" A retired ledger logs no erasure, and --retain stops; "+
			"only `poccd purge` can destroy content.")
		if !c.Yes && canAsk() {
			if err := confirm(a.out, "Retire "+c.Origin+" for good?"); err != nil {
				return err
			}
		}
	}
	return a.state(client.Retire(c.Successor))
}

// storedWarning returns "" only if the ledger is known to store no content.
func storedWarning(a *actor) string {
	stored, err := a.ledger.StoredContent(a.ctx, api.Selection{})
	switch {
	case err != nil:
		return fmt.Sprintf("The ledger may still store content, which could not be counted (%v).", err)
	case stored.Pieces > 0:
		return describeStored("The ledger still stores", stored)[0]
	}
	return ""
}
