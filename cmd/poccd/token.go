package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Create a token, and print it this once."`
	List   tokenListCmd   `cmd:"" help:"List the tokens, sign-in links, sessions and invitations."`
	Revoke tokenRevokeCmd `cmd:"" help:"Revoke a token, with its links, sessions and invitations, or one of those."`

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
	Credentials(context.Context) (api.Tokens, error)
	RevokeCredential(ctx context.Context, id string) (api.Revocation, error)
}

type folderTokens struct{ store *auth.Store }

func (f folderTokens) CreateToken(_ context.Context, grant api.Grant) (api.Token, error) {
	return f.store.Create(grant)
}
func (f folderTokens) Credentials(context.Context) (api.Tokens, error) {
	return f.store.ListAll(time.Now())
}
func (f folderTokens) RevokeCredential(_ context.Context, id string) (api.Revocation, error) {
	return f.store.Revoke(id)
}

// ProvideKeeper is how kong gives each subcommand its tokenKeeper.
func (c *tokenCmd) ProvideKeeper(parsed *kong.Context) (tokenKeeper, error) {
	// A --store that was typed wins over a token from the environment, as --data does.
	isStoreFlag := func(flag *kong.Flag) bool { return flag.Name == "store" }
	storeWins := wasTyped(parsed, isStoreFlag) && !wasTyped(parsed, isTokenFlag)
	if c.Store != "" && (storeWins || c.Token == "" && c.TokenFile == "") {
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
	all, err := keeper.Credentials(ctx)
	if err != nil {
		return err
	}
	return out.result(all, func() { showCredentials(out, all) })
}

func showCredentials(out *console, all api.Tokens) {
	const row = "%-12s  %-24s  %-21s  %s"
	out.linef(row, "ID", "CREATED", "SCOPES", "NAME")
	for _, token := range all.Items {
		if len(token.Agents) > 0 {
			token.Name += "  (only for " + strings.Join(token.Agents, ", ") + ")"
		}
		if token.Rate > 0 {
			token.Name += fmt.Sprintf("  (%d a second)", token.Rate)
		}
		token.Name += madeBy(token.CreatedBy, all.Items)
		out.linef(row, token.ID, token.CreatedAt, api.List(token.Scopes), token.Name)
	}
	for _, t := range all.Temporary {
		name := string(t.Kind)
		if t.Agent != "" {
			name += " for " + t.Agent
		}
		name += "  (until " + t.ExpiresAt.String() + ")" + madeBy(t.CreatedBy, all.Items)
		out.linef(row, t.ID, t.CreatedAt, "-", name)
	}
}

// madeBy names the maker of a credential, and says if that is no longer among the tokens.
func madeBy(id string, tokens []api.Token) string {
	switch {
	case id == "":
		return ""
	case slices.ContainsFunc(tokens, func(token api.Token) bool { return token.ID == id }):
		return "  (made by " + id + ")"
	}
	return "  (made by " + id + ", which is revoked)"
}

type tokenRevokeCmd struct {
	ID string `arg:"" help:"An id, as \"token list\" shows it."`
}

func (*tokenRevokeCmd) Help() string {
	return "A token's sign-in links, sessions and invitations end with it. The tokens that it made stay valid, " +
		"and are named, as are those whose maker is unknown.\n\n" + example("poccd token revoke 3f9a0c41d7be")
}

func (c *tokenRevokeCmd) Run(ctx context.Context, out *console, keeper tokenKeeper) error {
	revocation, err := keeper.RevokeCredential(ctx, c.ID)
	if err != nil {
		return err
	}
	if revocation.Kind == "" { // the server is of an earlier release, and has looked for no other token
		revocation.Kind, revocation.NotChecked = api.KindToken, "this server does not say"
	}
	err = out.result(revocation, func() { out.linef("Revoked the %s %s.", revocation.Kind, c.ID) })
	for _, token := range revocation.Descendants {
		warn(out, fmt.Sprintf("The token %s, %q, came from it and stays valid. After a theft, revoke that too.",
			token.ID, token.Name))
	}
	for _, token := range revocation.UnknownMaker {
		warn(out, fmt.Sprintf("The token %s, %q, may have come from it, since its maker is unknown, and stays valid. "+
			"After a theft, revoke that too unless you know it.", token.ID, token.Name))
	}
	if revocation.NotChecked != "" {
		warn(out, "It may have made other tokens: "+revocation.NotChecked)
	}
	return err
}
