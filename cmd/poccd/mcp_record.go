package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/mcp/recorder"
)

// slowLedger is how long a message waits, beyond --retry, for a ledger that does not answer.
// It leaves most of the minute that clients commonly give a call.
const slowLedger = 15 * time.Second

type mcpRecordCmd struct {
	Command commandLine `arg:"" help:"The MCP server and its arguments, after --."`
	Spool   string      `placeholder:"DIR" help:"Where actions wait that the ledger has not confirmed. By default, pocc-unsent beside the key."`
	mcpAgent
}

// A commandLine is all the remaining arguments as they are, even empty ones.
type commandLine []string

func (c *commandLine) Decode(ctx *kong.DecodeContext) error { //nolint:unparam // it is a kong.MapperValue
	for !ctx.Scan.Peek().IsEOL() {
		*c = append(*c, ctx.Scan.Pop().String())
	}
	return nil
}

func (*mcpRecordCmd) Help() string {
	return `Each tool call is a COMMIT, which is durable before the server gets the call. Its result is a FULFILL, or a failed task. Credentials are masked. The session is a run, a new one unless --run names it, and the exit status is the server's. If the token can read, a run that something else began is not closed as succeeded.

` + example("poccd mcp record --key analyst.pem -- npx -y @modelcontextprotocol/server-filesystem notes")
}

func (c *mcpRecordCmd) Run(ctx context.Context, out *console) error {
	if len(c.Command) == 0 {
		return errors.New("give the MCP server's command after --")
	}
	newRun := c.RunID == ""
	c.RunID = cmp.Or(c.RunID, "mcp-"+client.NewID())
	ledger, agent, err := c.join(ctx, out)
	if err != nil {
		return err
	}
	out.notef("Tool calls are recorded in the run %s.", c.RunID)
	server := exec.Command(c.Command[0], c.Command[1:]...)
	server.Stderr, server.Env = os.Stderr, withoutLedger(os.Environ(), c.Token)

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	// Or a client that has gone would end this process with results unrecorded. Ignore
	// would be inherited by the server.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	status, err := recorder.Run(ctx, recorder.Config{
		Ledger: ledger, Agent: agent, RunID: c.RunID, NewRun: newRun, Patience: c.Retry + slowLedger,
		Spool: cmp.Or(c.Spool, filepath.Join(filepath.Dir(c.Key), "pocc-unsent")),
		Warn:  out.aside,
	}, server, os.Stdin, os.Stdout, signals)
	if status == 0 {
		return err
	}
	if err != nil {
		out.fail(err)
	}
	os.Exit(status)
	return nil
}

// withoutLedger leaves out this command's variables, and any other that holds its token.
func withoutLedger(environment []string, token string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "POCC_") || token != "" && strings.Contains(variable, token)
	})
}
