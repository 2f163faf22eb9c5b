package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/internal/must"
)

// sampleValues holds a pair of values for each kind of flag.
var sampleValues = [][2]string{
	{"1", "2"}, {"1d", "2d"}, {"1s", "2s"}, {"a", "b"}, {"a=1", "b=2"}, {"{}", `{"a":1}`}, {"true", "false"},
	{"10.0.0.0/8", "11.0.0.0/8"}, {"info", "warn"}, {"1MiB", "2MiB"},
}

// valuesFor returns two values that a flag takes.
func valuesFor(t *testing.T, flag *kong.Flag) [2]string {
	takes := func(value string) bool {
		trial, target := *flag.Value, reflect.New(flag.Target.Type()).Elem()
		return trial.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), target) == nil
	}
	for _, pair := range sampleValues {
		if takes(pair[0]) && takes(pair[1]) {
			return pair
		}
	}
	t.Fatalf("--%s takes none of sampleValues; add a pair for it", flag.Name)
	return [2]string{}
}

func TestNoCommandDropsARepeatedFlag(t *testing.T) {
	t.Parallel()
	var cli commands
	parser := newParser(&cli, func(string) string { return "" })
	eachCommand(parser.Model.Node, func(command *kong.Node) {
		if len(command.Children) > 0 {
			return
		}
		words := strings.Fields(command.FullPath())[1:]
		// A flag of a parent is given before the subcommand, and again after it.
		for owner, depth := command, len(words); owner != nil; owner, depth = owner.Parent, depth-1 {
			for _, flag := range owner.Flags {
				if flag.Name == "help" {
					continue
				}
				values := valuesFor(t, flag)
				args := append(append([]string{}, words[:depth]...), "--"+flag.Name+"="+values[0])
				args = append(append(args, words[depth:]...), "--"+flag.Name+"="+values[1])
				parsed := must.Get(kong.Trace(parser, args))(t)
				must.Do(t, parsed.Error)
				err := cli.BeforeResolve(parsed)
				keepsBoth := flag.IsCumulative() && reflect.ValueOf(parsed.FlagValue(flag)).Len() == 2
				if refused := err != nil && strings.Contains(err.Error(), "--"+flag.Name+" "); refused == keepsBoth {
					t.Errorf("%q: got %v, and both values kept: %t", args, err, keepsBoth)
				}
			}
		}
	})
}

func TestRepeatsOnTheCommandLineAndInVariables(t *testing.T) {
	t.Parallel()
	parseWith := parsing()
	for _, c := range []struct{ line, variable, want string }{
		{"erase --run a --run b", "", "--run was given more than once"},
		{"prove x -o a --output b", "", "--output was given more than once"},
		{"token --data a list --data b", "", "--data was given more than once"},
		{"--json version --json=false", "", "--json was given more than once"},
		{"erase", "POCC_ERASE_RUN=a\nb", "$POCC_ERASE_RUN has 2 lines"},
		{"list", "POCC_POLICY=a\r\nb", "$POCC_POLICY has 2 lines"},
	} {
		if _, err := parseWith(c.line, c.variable); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %q: got %v, want %q", c.line, c.variable, err, c.want)
		}
	}
	for _, c := range []struct{ line, variable, means string }{
		{"--json version --json", "", "version --json"},
		{"erase", "POCC_ERASE_RUN=a\r\n", "erase --run a"},
		{"serve", "POCC_ATTEST=a,b\nc", "serve --attest a --attest b --attest c"},
	} {
		got, err := parseWith(c.line, c.variable)
		if want := must.Get(parseWith(c.means))(t); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q with %q is not %q: %v", c.line, c.variable, c.means, err)
		}
	}
	cli := must.Get(parseWith("act assert --key k", "POCC_ACT_TEXT=two\nlines\n"))(t)
	if got := *cli.Act.Text; got != "two\nlines\n" {
		t.Errorf("a text of several lines became %q", got)
	}
}
