package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/pocc-ledger/pocc/dag"
)

// release is set by the linker, in "make release".
var release string

func buildVersion() string {
	var module string
	if build, ok := debug.ReadBuildInfo(); ok {
		module = build.Main.Version
	}
	return cmp.Or(release, module, "(devel)")
}

type versionCmd struct{}

func (*versionCmd) Help() string { return example("poccd version --json") }

func (*versionCmd) Run(out *console) error {
	version := buildVersion()
	return out.result(map[string]any{"version": version, "rules": dag.RulesVersion, "go": runtime.Version()}, func() {
		out.linef("poccd %s, rules version %d, %s %s/%s", version, dag.RulesVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	})
}
