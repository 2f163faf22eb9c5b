// Poccd runs an append-only ledger of signed AI-agent actions, records actions
// on it, and verifies it. Run "poccd --help" for the commands.
package main

import (
	"context"
	"errors"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

type commands struct {
	JSON bool `help:"Write JSON for programs: results on standard output, an error on standard error."`

	Demo    demoCmd    `cmd:"" group:"Operate" help:"Show a ledger at work, with no set-up."`
	Serve   serveCmd   `cmd:"" group:"Operate" help:"Run a ledger, and create it if need be."`
	Token   tokenCmd   `cmd:"" group:"Operate" help:"Create, list and revoke access tokens."`
	Agent   agentCmd   `cmd:"" group:"Operate" help:"Register agents under names, rotate or revoke their keys, and report them."`
	Witness witnessCmd `cmd:"" group:"Operate" help:"Run a witness, or add one to a ledger."`
	Erase   eraseCmd   `cmd:"" group:"Operate" help:"Erase stored content, by action, run, agent or age."`
	Purge   purgeCmd   `cmd:"" group:"Operate" help:"Destroy content in a ledger that is retired or on hold, without logging it."`
	Backup  backupCmd  `cmd:"" group:"Operate" help:"Back a ledger up, while it runs or not."`
	Restore restoreCmd `cmd:"" group:"Operate" help:"Make a ledger's folder from a backup."`
	Migrate migrateCmd `cmd:"" group:"Operate" help:"Move a ledger from its folder to PostgreSQL."`
	Resume  resumeCmd  `cmd:"" group:"Operate" help:"Let a ledger that is on hold sign again, if that is safe."`
	Check   checkCmd   `cmd:"" group:"Operate" help:"Look for damage in a ledger's folder, and mend it."`
	Clock   clockCmd   `cmd:"" group:"Operate" help:"Confirm a ledger's clock after a long gap or a jump."`

	Key    keyCmd    `cmd:"" group:"Record" help:"Make or show an agent's key."`
	Act    actCmd    `cmd:"" group:"Record" help:"Sign and record one action."`
	Sign   signCmd   `cmd:"" group:"Record" help:"Sign actions that are written as JSON."`
	Append appendCmd `cmd:"" group:"Record" help:"Record actions that are signed already."`
	MCP    mcpCmd    `cmd:"" name:"mcp" group:"Record" help:"Serve the ledger to a model over MCP, or record the tool calls of any MCP server."`

	Explore exploreCmd `cmd:"" group:"Read" help:"Print a link that opens the ledger in a browser."`
	Get     getCmd     `cmd:"" group:"Read" help:"Show an action and its state."`
	List    listCmd    `cmd:"" group:"Read" help:"List actions, in log order."`
	Tail    tailCmd    `cmd:"" group:"Read" help:"Show actions as they are logged."`
	Content contentCmd `cmd:"" group:"Read" help:"Fetch an action's content, or send it later."`
	Export  exportCmd  `cmd:"" group:"Read" help:"Write the log as tiles, JSON Lines or CSV."`

	State    stateCmd    `cmd:"" group:"Ask" help:"What became of an action: revisions, challenges, delivery."`
	Lineage  lineageCmd  `cmd:"" group:"Ask" help:"What an action rests on."`
	Impact   impactCmd   `cmd:"" group:"Ask" help:"What rests on an action."`
	Inbox    inboxCmd    `cmd:"" group:"Ask" help:"What an agent owes, must answer and may review."`
	Runs     runsCmd     `cmd:"" group:"Ask" help:"List the runs."`
	Timeline timelineCmd `cmd:"" name:"run" group:"Ask" help:"One run, as a timeline."`
	Report   reportCmd   `cmd:"" group:"Ask" help:"The exceptions in a run, of an agent or in a period."`

	Prove    proveCmd    `cmd:"" group:"Check" help:"Fetch the proof that an action is in the log."`
	Bundle   bundleCmd   `cmd:"" group:"Check" help:"Fetch the evidence about an action, a run or an agent, as one zip."`
	Verify   verifyCmd   `cmd:"" group:"Check" help:"Check a proof, a bundle, a record, a receipt or a fork, offline."`
	Audit    auditCmd    `cmd:"" group:"Check" help:"Check a whole log: every hash, signature and rule. Once, or as it grows."`
	Register registerCmd `cmd:"" group:"Check" help:"Anchor bundles in public records, and look those up."`

	Handshake handshakeCmd `cmd:"" group:"Trust" help:"Demand proof of another agent, or give it."`
	Stamp     stampCmd     `cmd:"" group:"Trust" help:"Vouch for an agent, as the operator."`
	Passport  passportCmd  `cmd:"" group:"Trust" help:"Get and check passports, and talk in private."`
	Board     boardCmd     `cmd:"" group:"Trust" help:"Post, claim, deliver and confirm tasks, with receipts."`

	Completion completionCmd `cmd:"" help:"Print the script that completes commands in bash, zsh or fish."`
	Version    versionCmd    `cmd:"" help:"Show the version."`
}

const description = `An append-only ledger of signed AI-agent actions.

Start with "poccd demo". Each command's --help has examples, and names the environment variable of each flag.

The exit status is 0 on success, 1 when the ledger refuses an action, evidence fails or a gate finds exceptions, and 2 when the command could not do its work.`

const (
	defaultData   = "pocc-data"
	defaultListen = "127.0.0.1:8420"
	defaultURL    = "http://" + defaultListen

	exitRefused = 1
	exitTrouble = 2
)

// Go collects garbage each time the heap has doubled, which with a small one is all the time.
// This much counts as heap, but is never touched, so it takes no memory itself.
const ballastSize = 64 << 20

func newParser(cli *commands, getenv func(string) string) *kong.Kong {
	parser := kong.Must(cli,
		kong.Name("poccd"), kong.Description(description), kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeText)),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.BindTo(context.Background(), (*context.Context)(nil)),
		kong.Vars{"data": defaultData, "listen": defaultListen, "url": defaultURL},
		kong.Resolvers(fromEnvironment(getenv)), kong.ValueFormatter(helpWithVariable),
	)
	nameVariables(parser.Model.Node, "POCC_")
	return parser
}

func main() {
	ballast := make([]byte, ballastSize)
	var cli commands
	args := os.Args[1:]
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args[0] = "version"
	}
	parsed, err := newParser(&cli, os.Getenv).Parse(args)
	if usage, ok := errors.AsType[*kong.ParseError](err); ok {
		out := newConsole(os.Stdout, os.Stderr, wantsJSON(args))
		if out.fail(blameVariables(err, usage.Context)); usage.Context.Selected() != nil {
			out.notef("Run \"%s --help\" for its flags and examples.", usage.Context.Selected().FullPath())
		}
		os.Exit(exitTrouble)
	}
	out := newConsole(os.Stdout, os.Stderr, cli.JSON)
	remarkOnAccess(out, parsed, os.Getenv)
	err = errors.Join(parsed.Run(out), out.flush())
	if runtime.KeepAlive(ballast); err != nil {
		out.fail(err)
		os.Exit(exitStatus(err))
	}
}

// wantsJSON reads --json from a command line that kong has refused.
func wantsJSON(args []string) bool {
	return slices.Contains(args, "--json") ||
		slices.Contains([]string{"true", "1", "yes"}, strings.ToLower(os.Getenv("POCC_JSON"))) && !slices.Contains(args, "--json=false")
}

func exitStatus(err error) int {
	_, unsound := errors.AsType[*bundle.Error](err)
	if _, fault := errors.AsType[*audit.Fault](err); fault || unsound || errors.Is(err, client.ErrEvidence) || errors.Is(err, errExceptions) {
		return exitRefused
	}
	switch code, _ := errors.AsType[problem.Code](err); code {
	case "", problem.BadRequest, problem.Unauthorized, problem.Forbidden, problem.NotFound, problem.MethodNotAllowed, problem.Internal, problem.Unavailable,
		problem.RateLimited, problem.ContentErased, problem.ContentNotStored:
		return exitTrouble
	}
	return exitRefused
}

// example is the end of a command's help.
func example(command string) string { return "Example:\n\n    " + command }
