// Replay records multi-agent conversations on a running ledger, as the agents
// would have if they had used one.
//
//	go run ./examples/replay [-traces FILE]
//
// The ledger is the one named by POCC_URL, POCC_TOKEN and POCC_POLICY. The file
// has one run a line, in the format of the Who&When data set
// (github.com/ag2ai/Agents_Failure_Attribution, ICML 2025), whose authors marked
// the step at which each run went wrong. Without one it uses a small made-up
// sample.
package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
)

//go:embed sample.jsonl
var sample []byte

const defaultTraces = "../shared/data/traces/who_and_when_subset.jsonl"

func main() {
	log.SetFlags(0)
	traces := flag.String("traces", defaultTraces, "the runs, as JSON Lines")
	url := flag.String("url", cmp.Or(os.Getenv("POCC_URL"), "http://127.0.0.1:8420"), "the ledger's address ($POCC_URL)")
	token := flag.String("token", "", "a token with the append scope ($POCC_TOKEN)")
	policy := flag.String("policy", os.Getenv("POCC_POLICY"), "the ledger's trust.policy ($POCC_POLICY)")
	flag.Parse()
	config := client.Config{URL: *url, Token: cmp.Or(*token, os.Getenv("POCC_TOKEN")), RetryFor: 3 * time.Second}
	if err := run(context.Background(), config, *policy, *traces, os.Stdout); err != nil {
		log.Fatal("replay: ", err)
	}
}

func run(ctx context.Context, config client.Config, policy, traces string, out io.Writer) error {
	file, err := os.ReadFile(traces)
	if errors.Is(err, fs.ErrNotExist) && traces == defaultTraces {
		fmt.Fprintln(out, "Using the made-up sample; give real runs with -traces.")
		file, err = sample, nil
	}
	if err != nil {
		return err
	}
	runs, err := parseRuns(bytes.NewReader(file))
	if err != nil {
		return fmt.Errorf("%s: %w", traces, err)
	}
	if config.TrustOnFirstUse = policy == ""; !config.TrustOnFirstUse {
		if config.Policy, err = merkle.ReadPolicy(policy); err != nil {
			return err
		}
	}
	ledger, err := client.Dial(ctx, config)
	if err != nil {
		return err
	}
	r := &recorder{ledger: ledger, agents: map[string]*client.Agent{}}
	for _, run := range runs {
		if err := r.record(ctx, run); err != nil {
			return fmt.Errorf("run %q: %w", run.Name, err)
		}
	}
	fmt.Fprintf(out, "Recorded %d runs as %d actions by %d agents, and challenged the mistake in each.\n", len(runs), r.actions, len(r.agents))
	if r.mistake != nil {
		fmt.Fprintf(out, "Try:\n\n    poccd report --kind challenge\n    poccd impact %s --full\n    poccd audit\n", r.mistake.Action.ID)
	}
	return nil
}
