package main

import (
	"context"
	"io"
	"os"

	"github.com/pkg/browser"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
)

type exploreCmd struct{ address }

func (*exploreCmd) Help() string {
	return "It takes an admin token. The link works once, within an hour, and lets a browser " +
		"read actions and their content for a day, or until that token is revoked. " +
		"To give someone lasting access, create a token with the scopes read and content.\n\n" +
		example("poccd explore")
}

func (c *exploreCmd) Run(ctx context.Context, out *console) error {
	conn, err := c.connect(c.URL)
	if err != nil {
		return err
	}
	link, err := client.Decode[api.SignInLink](conn.Post(ctx, "v1/links", "application/json", nil))
	if err != nil {
		return advise(err)
	}
	return out.result(link, func() { out.linef("%s", link.Link) })
}

// offerSignIn shows a sign-in link to a person at a terminal. Anywhere else the output may be kept,
// and whoever reads a log is not meant to read the ledger, so no link is made.
func offerSignIn(out *console, server *httpapi.Server) {
	if !out.json && isTerminal(os.Stderr) {
		link, err := server.SignInLink()
		if err == nil {
			out.notef("Explore it with this link, which works once, within the hour:")
			out.notef("  %s", link.Link)
			return
		}
		out.notef("No sign-in link could be made: %v", err)
	}
	out.notef("For a link to the explorer, run `poccd explore` with an admin token.")
}

// openInBrowser tries to show a link of this program's own making to a person at a terminal.
func openInBrowser(link string) {
	if isTerminal(os.Stdout) {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		go func() { _ = browser.OpenURL(link) }() // the link has been printed too
	}
}
