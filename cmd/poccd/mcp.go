package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/mcp/tools"
	"github.com/pocc-ledger/pocc/schema"
)

type mcpCmd struct {
	Serve  mcpServeCmd  `cmd:"" default:"withargs" help:"Let a model act on the ledger, as an MCP server. The word serve can be left out."`
	Record mcpRecordCmd `cmd:"" help:"Stand in front of an MCP server, and record its tool calls."`
}

func (*mcpCmd) Help() string {
	return `Both speak MCP on standard input and output, and are started by an MCP client.

Examples:

    poccd mcp --key analyst.pem
    poccd mcp record --key analyst.pem -- npx -y @modelcontextprotocol/server-filesystem notes`
}

// mcpAgent is the flags that say who acts in a session.
type mcpAgent struct {
	signing
	RunID string `name:"run" env:"POCC_RUN" placeholder:"ID" help:"The run that the actions belong to."`
	Label string `placeholder:"NAME" help:"A readable name for the agent. Nothing vouches for it."`
	remote
}

func (m *mcpAgent) join(ctx context.Context, out *console) (*client.Client, *client.Agent, error) {
	// A bad value shows now, and not as the failure of every call.
	for flag, value := range map[string]string{"--run": m.RunID, "--label": m.Label} {
		if err := schema.CheckMember("run_id", value); value != "" && err != nil {
			return nil, nil, fmt.Errorf("%s %w", flag, err)
		}
	}
	key, err := identity.ReadKey(m.Key)
	if err != nil {
		return nil, nil, err
	}
	ledger, err := m.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	agent := ledger.Named(cmp.Or(string(m.As), key.DID()), key, client.InRun(m.RunID), client.Label(m.Label))
	out.notef("Acting as %s on %s, and checking proofs against %s.", agent.ID(), ledger.Origin(), m.trusting())
	return ledger, agent, nil
}

type mcpServeCmd struct{ mcpAgent }

func (*mcpServeCmd) Help() string {
	return "The tools are assert, challenge, commit, delegate, update_task, inbox, get and trace.\n\n" +
		example("poccd mcp --key analyst.pem --token-file analyst.token --policy trust.policy --run q4-report")
}

func (c *mcpServeCmd) Run(ctx context.Context, out *console) error {
	ledger, agent, err := c.join(ctx, out)
	if err != nil {
		return err
	}
	config := tools.Config{Ledger: ledger, Agent: agent, Version: buildVersion(), When: func(text string) (time.Time, error) {
		var when moment
		err := when.UnmarshalText([]byte(text))
		return when.ahead(), err
	}}
	return tools.New(config).Run(ctx, &mcp.StdioTransport{})
}
