package main

import (
	"context"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pocc-ledger/pocc/client"
)

func init() {
	// lacks FILE TEXT waits until a file does not hold the text.
	scriptCommands["lacks"] = func(ts *testscript.TestScript, _ bool, args []string) {
		poll(ts, args, func() bool { return !strings.Contains(ts.ReadFile(args[0]), args[1]) })
	}
	// backedup URL tells a server of a backup, as a job that dumps a database would.
	scriptCommands["backedup"] = func(ts *testscript.TestScript, _ bool, args []string) {
		conn, err := client.NewConn(client.Config{URL: args[0], Token: ts.Getenv("POCC_TOKEN")})
		ts.Check(err)
		_, err = conn.Post(context.Background(), "v1/backups", "", nil)
		ts.Check(err)
	}
	// metrics puts the server's metrics on standard output.
	scriptCommands["metrics"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		conn, err := client.NewConn(client.Config{URL: ts.Getenv("POCC_URL"), Token: ts.Getenv("POCC_TOKEN")})
		ts.Check(err)
		text, err := conn.Fetch(context.Background(), "metrics")
		ts.Check(err)
		_, err = ts.Stdout().Write(text)
		ts.Check(err)
	}
}
