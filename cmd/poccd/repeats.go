package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// BeforeResolve is the hook by which kong lets us refuse a flag that was given twice. Left to
// itself, kong keeps the last value and drops the others.
func (*commands) BeforeResolve(parsed *kong.Context) error {
	given := map[*kong.Flag]bool{}
	for _, step := range parsed.Path {
		flag := step.Flag
		if flag == nil {
			continue
		}
		if given[flag] && !mayRepeat(flag, parsed.Args) {
			return fmt.Errorf("--%s was given more than once, but takes one value; "+
				"give it once, or run the command once for each value", flag.Name)
		}
		given[flag] = true
	}
	return nil
}

// mayRepeat reports whether nothing is lost when a flag is repeated. A list keeps every value,
// and a switch says the same each time, unless it is given a value as in --json=false.
func mayRepeat(flag *kong.Flag, args []string) bool {
	hasValue := func(arg string) bool { return strings.HasPrefix(arg, "--"+flag.Name+"=") }
	return flag.IsCumulative() || flag.IsBool() && !slices.ContainsFunc(args, hasValue)
}
