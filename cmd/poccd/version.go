package main

import (
	"runtime"
	"runtime/debug"

	"github.com/pocc-ledger/pocc/dag"
)

type versionCmd struct{}

func (*versionCmd) Help() string { return example("poccd version --json") }

func (*versionCmd) Run(out *console) error {
	version := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		version = build.Main.Version
	}
	return out.result(map[string]any{"version": version, "rules": dag.RulesVersion, "go": runtime.Version()}, func() {
		out.linef("poccd %s, rules version %d, %s %s/%s", version, dag.RulesVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	})
}
