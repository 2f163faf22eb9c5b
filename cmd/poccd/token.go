package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Create a token, and print it this once."`
	List   tokenListCmd   `cmd:"" help:"List the tokens, without their secrets."`
	Revoke tokenRevokeCmd `cmd:"" help:"Revoke a token."`

	Data string `placeholder:"DIR" help:"Work on a ledger's folder, running or not, instead of over HTTP. With no token or URL either, it is $$POCC_DATA or ${data}."`
	storeFlag
	address
}

func (*tokenCmd) Help() string {
	return `A change takes effect on the next request. Over HTTP these commands take an admin token; on the ledger's own machine, --data or --store needs none.

Examples:

    poccd token create builder --scope append,read --agent "$(poccd key show builder.pem)"
    poccd token create guest --scope append --rate 100
    poccd token list --data pocc-data
    poccd token revoke 3f9a0c41d7be`
}

// A tokenKeeper is a ledger's folder, or its server.
type tokenKeeper interface {
	CreateToken(context.Context, api.Grant) (api.Token, error)
	Tokens(context.Context) ([]api.Token, error)
	RevokeToken(ctx context.Context, id string) error
}

type folderTokens struct{ store *auth.Store }

func (f folderTokens) CreateToken(_ context.Context, grant api.Grant) (api.Token, error) {
	return f.store.Create(grant)
}
func (f folderTokens) Tokens(context.Context) ([]api.Token, error)    { return f.store.List() }
func (f folderTokens) RevokeToken(_ context.Context, id string) error { return f.store.Revoke(id) }

// ProvideKeeper is how kong gives each subcommand its tokenKeeper.
func (c *tokenCmd) ProvideKeeper() (tokenKeeper, error) {
	if c.Store != "" && c.Token == "" && c.TokenFile == "" {
		db, err := pgstore.Open(c.Store) // it ends with the process
		if err == nil {
			_, err = db.State()
		}
		return folderTokens{auth.Shared(db)}, err
	}
	if c.Data == "" && (c.Token != "" || c.TokenFile != "" || c.URL != defaultURL) {
		return c.connect(c.URL)
	}
	dir := cmp.Or(c.Data, os.Getenv("POCC_DATA"), defaultData)
	if err := ledger.CheckFormat(dir); err != nil {
		return nil, err
	}
	if !ledger.Exists(dir) {
		return nil, fmt.Errorf("%s is not a ledger's folder; name one with --data, or give an admin's --token", dir)
	}
	if ledger.IsNode(dir) {
		return nil, fmt.Errorf("%s is a node's folder, and the tokens are in the database; name that with --store, and give no token", dir)
	}
	return folderTokens{auth.NewStore(dir)}, nil
}

type tokenCreateCmd struct {
	Name  string      `arg:"" help:"Who will hold it."`
	Scope []api.Scope `required:"" help:"What it allows: append, read, content, metrics or admin (everything). Give one or several."`
	Agent []agentID   `sep:"none" help:"Let it append only for this agent. Can be repeated."`
	Rate  int         `placeholder:"N" help:"Limit it to N requests a second. Each action of a batch counts as one."`
}

func (*tokenCreateCmd) Help() string {
	return example("poccd token create auditor --scope read > auditor.token")
}

func (c *tokenCreateCmd) Run(ctx context.Context, out *console, keeper tokenKeeper) error {
	token, err := keeper.CreateToken(ctx, api.Grant{Name: c.Name, Scopes: c.Scope, Agents: idsOf(c.Agent), Rate: c.Rate})
	if err != nil {
		return err
	}
	return out.result(token, func() {
		out.linef("%s", token.Secret)
		out.notef("Created the token with id %s. Only its hash is stored, so it cannot be shown again.", token.ID)
	})
}

type tokenListCmd struct{}

func (*tokenListCmd) Help() string { return example("poccd token list --data pocc-data") }

func (*tokenListCmd) Run(ctx context.Context, out *console, keeper tokenKeeper) error {
	tokens, err := keeper.Tokens(ctx)
	if err != nil {
		return err
	}
	return out.result(api.Tokens{Items: tokens}, func() {
		const row = "%-12s  %-24s  %-21s  %s"
		out.linef(row, "ID", "CREATED", "SCOPES", "NAME")
		for _, token := range tokens {
			if len(token.Agents) > 0 {
				token.Name += "  (only for " + strings.Join(token.Agents, ", ") + ")"
			}
			if token.Rate > 0 {
				token.Name += fmt.Sprintf("  (%d a second)", token.Rate)
			}
			out.linef(row, token.ID, token.CreatedAt, api.List(token.Scopes), token.Name)
		}
	})
}

type tokenRevokeCmd struct {
	ID string `arg:"" help:"The token's id, as \"token list\" shows it."`
}

func (*tokenRevokeCmd) Help() string { return example("poccd token revoke 3f9a0c41d7be") }

func (c *tokenRevokeCmd) Run(ctx context.Context, out *console, keeper tokenKeeper) error {
	if err := keeper.RevokeToken(ctx, c.ID); err != nil {
		return err
	}
	return out.result(map[string]string{"revoked": c.ID}, func() { out.linef("Revoked the token %s.", c.ID) })
}
