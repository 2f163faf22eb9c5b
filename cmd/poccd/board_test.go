package main

import "github.com/rogpeppe/go-internal/testscript"

func init() {
	// until ARG... runs poccd until it succeeds.
	scriptCommands["until"] = func(ts *testscript.TestScript, _ bool, args []string) {
		poll(ts, args, func() bool { return ts.Exec("poccd", args...) == nil })
	}
}
