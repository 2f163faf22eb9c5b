// Package tools is an MCP server through which a model acts on a ledger as one agent.
// It translates; what may be done is for the ledger's rules to say.
package tools

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Config says who acts, and on which ledger.
type Config struct {
	Ledger  *client.Client
	Agent   *client.Agent
	Version string
	// When reads a deadline, so that one is spelled as on the command line.
	When func(text string) (time.Time, error)
}

type server struct {
	Config
	// unconfirmed holds actions that may have been logged, by the call that made them.
	unconfirmed *lru.Cache[string, *schema.Signed]
}

const instructions = `You act on the ledger %q as the agent %s. The ledger is a shared, append-only log: what you record is signed, seen by other agents and auditors, and cannot be taken back, only revised or closed. Record no credentials.

Start with inbox. Record a conclusion with assert, and a promise with commit before you do the work; end each task with update_task. Name the actions that you relied on in depends_on, so that a mistake can be traced.

` + notice

// New returns the server, ready to be given a transport.
func New(config Config) *mcp.Server {
	unconfirmed, _ := lru.New[string, *schema.Signed](32) // fails only for a size below 1
	s := &server{config, unconfirmed}
	m := mcp.NewServer(&mcp.Implementation{Name: "poccd", Title: "PoCC ledger", Version: config.Version}, &mcp.ServerOptions{
		Instructions: fmt.Sprintf(instructions, config.Ledger.Origin(), config.Agent.ID()),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	s.addActs(m)
	s.addReads(m)
	return m
}

// A tool is what a model is told of one.
type tool struct {
	name, title, description string
	readOnly                 bool
	// choices are the values that an argument may have, by its name.
	choices map[string][]any
}

func add[In, Out any](m *mcp.Server, t tool, handle func(context.Context, In) (Out, error)) {
	input := schemaOf[In]()
	for name, choices := range t.choices {
		input.Properties[name].Enum = choices
	}
	mcp.AddTool(m, &mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description, InputSchema: input, OutputSchema: schemaOf[Out](),
		// Nothing in a ledger is overwritten, but other agents read it and write to it.
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.readOnly, IdempotentHint: t.readOnly, DestructiveHint: new(false), OpenWorldHint: new(true)},
	}, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		out, err := handle(ctx, in)
		return nil, out, advise(err)
	})
}

// schemaOf gives each argument one type, since some models' APIs refuse a list of them.
func schemaOf[T any]() *jsonschema.Schema {
	s, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // the types are this package's own
	}
	for _, property := range s.Properties {
		if len(property.Types) == 2 && property.Types[0] == "null" {
			property.Type, property.Types = property.Types[1], nil
		}
	}
	return s
}

const (
	askOperator = "No other arguments will help; tell your user that the server's --token, --key or --as needs putting right."
	checkID     = "Use an id exactly as a tool returned it; inbox lists the actions that concern you."
	checkState  = "Call get on the action to see its status, and who performs and ordered it."
)

// advice adds to the ledger's own detail, which is written for someone who signs actions by hand.
var advice = map[problem.Code]string{
	problem.UnknownReference: checkID, problem.NotFound: checkID,
	problem.InvalidTransition: checkState, problem.NotPermitted: checkState, problem.AlreadyClosed: checkState, problem.AlreadyClaimed: checkState,
	problem.AlreadySuperseded: "Call get on the claim, and revise its latest_revision.",
	problem.InvalidAction:     "Correct that argument, and call again.",
	problem.Unauthorized:      askOperator, problem.Forbidden: askOperator,
	problem.UnknownAgent: askOperator, problem.KeyRevoked: askOperator, problem.BadSignature: askOperator,
}

func advise(err error) error {
	code, _ := errors.AsType[problem.Code](err)
	switch {
	case errors.Is(err, client.ErrUnconfirmed):
		return fmt.Errorf("%w\nThe action may have been recorded. Repeat the call with exactly the same arguments, which records it only once", err)
	case errors.Is(err, client.ErrEvidence):
		return fmt.Errorf("%w\nThe ledger's answer failed verification. Do not rely on it, and tell your user", err)
	case advice[code] != "":
		return fmt.Errorf("%w\n%s", err, advice[code])
	}
	return err
}
