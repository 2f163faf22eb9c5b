package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func init() {
	// overhear FILE stands in front of the ledger at $OVERHEARD, and writes each request to a file.
	scriptCommands["overhear"] = func(ts *testscript.TestScript, _ bool, args []string) {
		target, err := url.Parse(running(ts).config.URL)
		ts.Check(err)
		heard, err := os.Create(ts.MkAbs(args[0]))
		ts.Check(err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(heard, r.Method, r.URL, r.Header)
			proxy.ServeHTTP(w, r)
		}))
		ts.Defer(func() { site.Close(); heard.Close() })
		ts.Setenv("OVERHEARD", site.URL)
	}
	// demand TIER serves a page at $DEMANDING that takes that tier, and echoes the request.
	scriptCommands["demand"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ledger, err := client.Dial(context.Background(), running(ts).config)
		ts.Check(err)
		register, err := anchor.NewClient(running(ts).config)
		ts.Check(err)
		site := httptest.NewUnstartedServer(nil)
		ts.Defer(site.Close)
		address := "http://" + site.Listener.Addr().String()
		requester, err := handshake.NewRequester(handshake.Config{Agent: ledger.Agent(identity.GenerateKey()), Audience: address, Registers: []*anchor.Client{register}})
		ts.Check(err)
		site.Config.Handler = requester.Require(handshake.Tier(args[0]), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			result, _ := handshake.ResultOf(r.Context())
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s [%s] %s", result.Agent, r.Method, r.Header.Get("Content-Type"), body)
		}))
		site.Start()
		ts.Setenv("DEMANDING", address)
	}
}
