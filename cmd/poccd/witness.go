package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

type witnessCmd struct {
	Serve witnessServeCmd `cmd:"" default:"withargs" help:"Run a witness, and create it if need be. The word serve can be left out."`
	Add   witnessAddCmd   `cmd:"" help:"Put a witness in a ledger's policy."`
}

func (*witnessCmd) Help() string {
	return `A witness cosigns a log's checkpoints for as long as each extends the last. With a quorum of them in the policy, the operator can no longer rewrite the log, or show two.

Examples:

    poccd witness --log trust.policy     # on the witness's side; it prints the next line
    poccd witness add VKEY URL           # on the ledger's side`
}

type witnessServeCmd struct {
	Log    []string `required:"" sep:"none" placeholder:"POLICY|VKEY" help:"A log to witness: its trust.policy, or its verifier key. If its origin is not the key's name, write \"ORIGIN VKEY\". Can be repeated."`
	Data   string   `default:"witness-data" help:"The witness's folder. An absent or empty one gets a new key."`
	Listen string   `default:"127.0.0.1:8421" help:"Address to listen on."`
	Name   string   `placeholder:"NAME" help:"The witness's permanent name, such as witness.example.com/1. A new witness without one gets a random name."`
	listening
}

func (*witnessServeCmd) Help() string {
	return "It serves any C2SP log, and sees only checkpoints.\n\n" + example("poccd witness --log trust.policy --name witness.example.com/1 --listen :8421 --insecure-http")
}

func (c *witnessServeCmd) Run(ctx context.Context, out *console) error {
	logs := make([]*merkle.Policy, len(c.Log))
	for i, log := range c.Log {
		var err error
		if logs[i], err = readLog(log); err != nil {
			return err
		}
	}
	socket, err := c.listen(c.Listen)
	if err != nil {
		return err
	}
	defer socket.Close()
	folder, err := witness.OpenFolder(c.Data, c.Name)
	if err != nil {
		return err
	}
	logger := c.logger(out)
	w, err := witness.New(folder.Cosigner, folder, logger, logs...)
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", c.Data, err), folder.Close())
	}
	ctx = untilSignal(ctx)
	out.notef("Keep %s on a safe disk, and never restore an older copy. To use this witness, a ledger's operator runs:", c.Data)
	out.notef("  poccd witness add %s %s", shellWord(folder.Cosigner.Key), shellWord(socket.publicURL))
	logger.Info("serving", "url", socket.url, "key", folder.Cosigner.Key, "logs", strings.Join(merkle.Logs(logs...).Origins(), ", "))
	return httpapi.Run(ctx, w.Handler(), socket, socket.tls, logger, folder.Close)
}

// readLog reads a policy file, or else a key with perhaps an origin before it.
func readLog(arg string) (*merkle.Policy, error) {
	if _, err := os.Stat(arg); err == nil || strings.Count(arg, "+") < 2 {
		return merkle.ReadPolicy(arg)
	}
	arg = strings.TrimSpace(arg)
	space := strings.LastIndexByte(arg, ' ')
	policy, err := merkle.LogPolicy(arg[:max(space, 0)], arg[space+1:])
	if err != nil {
		return nil, fmt.Errorf("--log names no file, and %w", err)
	}
	return policy, nil
}

type witnessAddCmd struct {
	Key    string `arg:"" name:"vkey" help:"The witness's verifier key, from its operator."`
	URL    string `arg:"" help:"Where it takes checkpoints."`
	Data   string `env:"POCC_DATA" default:"${data}" help:"The ledger's folder."`
	Name   string `placeholder:"NAME" help:"What verifiers call it. By default, the name in its key."`
	Quorum string `placeholder:"N|any|all" help:"How many of the policy's witnesses must cosign. By default a new witness makes it a majority, unless it was any or all."`
}

func (*witnessAddCmd) Help() string {
	return "It edits the ledger's trust.policy. Run it again with the same key to change the URL or the quorum, or with the same URL to change the key.\n\n" +
		example("poccd witness add 'witness.example.com/1+8a3d02f1+BOn2…' https://witness.example.com")
}

func (c *witnessAddCmd) Run(out *console) error {
	url, err := outbound.Base(c.URL)
	if err = cmp.Or(err, ledger.CheckFormat(c.Data)); err != nil {
		return err
	}
	path, key := filepath.Join(c.Data, ledger.PolicyFile), strings.TrimSpace(c.Key)
	name, _, _ := strings.Cut(key, "+")
	file, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no %s; name the ledger's folder with --data", path)
	}
	if err == nil {
		file, err = merkle.AddWitness(file, cmp.Or(c.Name, name), key, url, c.Quorum)
	}
	if err != nil {
		return fmt.Errorf("%s is left as it is: %w", path, err)
	}
	if err := durable.Replace(path, 0o644, durable.Bytes(file)); err != nil {
		return err
	}
	policy, _ := merkle.ParsePolicy(file) // AddWitness has parsed it
	cautionSplit(out, policy)
	return out.result(map[string]string{"policy": string(file)}, func() {
		out.text(string(file))
		out.notef("Saved as %s. Restart the ledger, and give its verifiers this new policy.", path)
	})
}
