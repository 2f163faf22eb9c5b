package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// An agent makes a claim, corrects it, and saves a proof for an auditor.
func Example() {
	ctx := context.Background()
	policy, err := merkle.ReadPolicy("trust.policy")
	if err != nil {
		log.Fatal(err)
	}
	ledger, err := client.Dial(ctx, client.Config{URL: os.Getenv("POCC_URL"), Token: os.Getenv("POCC_TOKEN"), Policy: policy})
	if err != nil {
		log.Fatal(err)
	}
	key, err := identity.ReadKey("builder.key")
	if err != nil {
		log.Fatal(err)
	}
	builder := ledger.Agent(key, client.InRun("nightly-7"))

	claim, err := builder.Record(ctx, client.Assert(client.Text("the build is green")))
	if err != nil {
		log.Fatal(err)
	}
	revision, err := builder.Record(ctx, client.Revise(claim, client.Text("one test was skipped")))
	var refusal *problem.Error
	switch {
	case errors.Is(err, problem.AlreadySuperseded) && errors.As(err, &refusal):
		fmt.Println(refusal.Winner, "revised it first")
	case err != nil:
		log.Fatal(err)
	default:
		if err := os.WriteFile("revision.tlog-proof", revision.Proof().Marshal(), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
