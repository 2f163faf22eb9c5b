// Trust is the whole story of two agents that have never met. They check each other, order
// and deliver work over an encrypted channel, and a third party verifies the receipt offline.
//
// It needs a running ledger, as "poccd serve" prints it:
//
//	export POCC_URL=… POCC_TOKEN=… POCC_POLICY=…
//	go run ./examples/trust
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func main() {
	policy, err := merkle.ReadPolicy(cmp.Or(os.Getenv("POCC_POLICY"), "pocc-data/trust.policy"))
	if err == nil {
		admin := client.Config{URL: cmp.Or(os.Getenv("POCC_URL"), "http://127.0.0.1:8420"), Token: os.Getenv("POCC_TOKEN"), Policy: policy}
		err = run(context.Background(), admin, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, admin client.Config, out io.Writer) error {
	suffix := "-" + strings.ToLower(rand.Text()[:6]) // a name is registered once
	planner, err := join(ctx, admin, "planner"+suffix)
	if err != nil {
		return err
	}
	coder, err := join(ctx, admin, "coder"+suffix)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "1. %s and %s register by invitation. Each gets a record, a stamp and a passport.\n", planner.name, coder.name)

	for _, pair := range [][2]*agent{{planner, coder}, {coder, planner}} {
		result, err := pair[0].demandProof(ctx, pair[1])
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "2. %s passes %s at %s, with %s and %s.\n", result.Agent, result.Tier, pair[0].name, result.Record, result.Stamp)
	}

	work, document, err := trade(ctx, planner, coder)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "3. Over the encrypted channel, the task is ordered and delivered: %q.\n", work)

	// The third party has the receipt, the work and the policy, and no connection.
	r, err := receipt.Verify(admin.Policy, document)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "4. A third party verifies offline that %s did %q, confirmed by its %s, and that the work has the SHA-256 %s.\n",
		r.Claimant.Name, r.Title, r.ConfirmedBy, *r.Deliverable)
	return nil
}
