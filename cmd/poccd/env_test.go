package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/internal/must"
)

// sharedVariables are all that more than one command reads, each with its flag.
var sharedVariables = map[string]string{
	"POCC_URL": "url", "POCC_TOKEN": "token", "POCC_TOKEN_FILE": "token-file", "POCC_CA_CERT": "ca-cert", "POCC_RETRY": "retry",
	"POCC_POLICY": "policy", "POCC_TIME_ROOTS": "time-roots", "POCC_DATA": "data", "POCC_STORE": "store", "POCC_KEY": "key", "POCC_AGENT": "as", "POCC_RUN": "run",
}

func eachCommand(command *kong.Node, visit func(*kong.Node)) {
	visit(command)
	for _, child := range command.Children {
		eachCommand(child, visit)
	}
}

func TestEveryFlagHasAVariableOfItsOwn(t *testing.T) {
	t.Parallel()
	parser, owners := newParser(&commands{}, func(string) string { return "" }), map[string]string{}
	eachCommand(parser.Model.Node, func(command *kong.Node) {
		var help bytes.Buffer
		parser.Stdout = &help
		must.Do(t, must.Get(kong.Trace(parser, strings.Fields(command.FullPath())[1:]))(t).PrintUsage(false))
		for _, flag := range command.Flags {
			where := command.FullPath() + " --" + flag.Name
			if flag.Hidden || flag.Name == "help" {
				continue
			}
			if len(flag.Envs) != 1 || !regexp.MustCompile(`^POCC(_[A-Z0-9]+)+$`).MatchString(flag.Envs[0]) {
				t.Errorf("%s has the variables %q", where, flag.Envs)
				continue
			}
			name := flag.Envs[0]
			if shared, ok := sharedVariables[name]; ok && shared != flag.Name || !ok && owners[name] != "" {
				t.Errorf("%s takes %s, which is that of %s", where, name, owners[name])
			}
			if owners[name] = where; !strings.Contains(help.String(), "($"+name+")") {
				t.Errorf("the help of %s does not name %s", where, name)
			}
		}
	})
	for _, name := range regexp.MustCompile(`POCC_[A-Z_]+[A-Z]\b`).FindAllString(deployText(t), -1) {
		if owners[name] == "" {
			t.Errorf("deploy or its page has %s, which no flag reads", name)
		}
	}
}

func deployText(t *testing.T) (text string) {
	for _, name := range []string{"docs/deploy.md", "deploy/Dockerfile", "deploy/compose.yml", "deploy/poccd.service", "deploy/poccd-backup.service", "deploy/poccd-witness.service"} {
		text += string(must.Get(os.ReadFile("../../" + name))(t))
	}
	return text
}

// parsing returns a function that parses a command line, and runs nothing. It keeps one
// parser, which is slow to make.
func parsing() func(line string, variables ...string) (commands, error) {
	var cli commands
	environment := map[string]string{}
	parser := newParser(&cli, func(name string) string { return environment[name] })
	return func(line string, variables ...string) (commands, error) {
		clear(environment)
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			environment[name] = value
		}
		eachCommand(parser.Model.Node, func(command *kong.Node) {
			for _, value := range command.Values() {
				value.Set = false
			}
		})
		_, err := parser.Parse(strings.Fields(line))
		if usage, ok := errors.AsType[*kong.ParseError](err); ok {
			err = blameVariables(err, usage.Context)
		}
		return cli, err
	}
}

func TestVariablesStandForFlags(t *testing.T) {
	t.Parallel()
	parseWith := parsing()
	ledger := []string{"POCC_DATA=d", "POCC_LISTEN=:1", "POCC_TLS_CERT=c", "POCC_TLS_KEY=k", "POCC_ORIGIN=o", "POCC_PUBLIC_URL=u", "POCC_LOG_LEVEL=warn"}
	agent := []string{"POCC_KEY=k", "POCC_AGENT=a", "POCC_RUN=r"}
	for _, c := range []struct {
		line      string
		variables []string
		means     string
	}{
		{"serve", ledger, "serve --data d --listen :1 --tls-cert c --tls-key k --origin o --public-url u --log-level warn"},
		{"serve", []string{"POCC_RETAIN=90d", "POCC_PUBLIC_READ=1", "POCC_JSON=true", "POCC_ATTEST=a,b"}, "serve --retain 90d --public-read --json --attest a --attest b"},
		{"serve", []string{"POCC_REGISTER_FOR=a,b\r\nc\n"}, "serve --register-for a,b --register-for c"},
		{"serve", []string{"POCC_DATA=", "POCC_PUBLIC_READ=false"}, "serve"},
		{"serve", []string{"POCC_TRUSTED_PROXY=10.0.0.0/8,::1/128", "POCC_MAX_CONNECTIONS=99"}, "serve --trusted-proxy 10.0.0.0/8,::1/128 --max-connections 99"},
		{"witness", []string{"POCC_WITNESS_LOG=l", "POCC_WITNESS_DATA=w"}, "witness serve --log l --data w"},
		{"backup b", []string{"POCC_DATA=d", "POCC_BACKUP_FOLLOW=yes", "POCC_TOKEN_FILE=f"}, "backup b --data d --follow --token-file f"},
		{"act assert", append(agent, "POCC_ACT_LABEL=l", "POCC_ACT_TEXT=-t"), "act assert --key k --as a --run r --label l --text=-t"},
		{"mcp record s", append(agent, "POCC_MCP_RECORD_SPOOL=d", "POCC_MCP_LABEL=l"), "mcp record --key k --as a --run r --spool d s"},
		{"passport talk h --key k --passport p", []string{"POCC_PASSPORT_TALK_ISSUER=u=p\nv=q"}, "passport talk h --key k --passport p --issuer u=p --issuer v=q"},
		{"erase", []string{"POCC_ERASE_RUN=r"}, "erase --run r"},

		// One command's variables are not another's.
		{"witness --log l", ledger, "witness --log l"},
		{"token list", ledger, "token list"},
		{"sign --key k", ledger, "sign --key k"},
		{"handshake call u --key k", ledger, "handshake call u --key k"},
		{"list", agent, "list"},
		{"report", agent, "report"},
		{"bundle b.zip --action x", agent, "bundle b.zip --action x"},
		{"agent revoke b", agent, "agent revoke b"},
		{"resume", []string{"POCC_CHECK_FROM=b"}, "resume"},
		{"verify p --policy f", []string{"POCC_ACT_UNWITNESSED=1", "POCC_UNWITNESSED=1"}, "verify p --policy f"},
		{"version", []string{"POCC_RETAIN=soon", "POCC_RETRY=never"}, "version"},

		// The command line wins, even over another flag of its group.
		{"serve --retain 1d --public-read=false", []string{"POCC_RETAIN=soon", "POCC_PUBLIC_READ=1"}, "serve --retain 1d"},
		{"serve --register-for a", []string{"POCC_REGISTER_FOR=b"}, "serve --register-for a"},
		{"serve --tls-cert c", []string{"POCC_TLS_KEY=k"}, "serve --tls-cert c --tls-key k"},
		{"erase --action x", []string{"POCC_ERASE_RUN=r", "POCC_ERASE_BEFORE=1d"}, "erase --action x"},
		{"list --token t", []string{"POCC_TOKEN_FILE=f"}, "list --token t"},
		{"list", []string{"POCC_LIST_UNWITNESSED=false", "POCC_LIST_MAX_AGE=1h"}, "list --max-age 1h"},
	} {
		got, err := parseWith(c.line, c.variables...)
		if want := must.Get(parseWith(c.means))(t); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q with %q is not %q: %v", c.line, c.variables, c.means, err)
		}
	}
	if cli := must.Get(parseWith("serve", "POCC_RETAIN=1d"))(t); cli.Serve.Retain != retention(24*time.Hour) {
		t.Errorf("POCC_RETAIN=1d gives %v", cli.Serve.Retain)
	}
}

func TestAnErrorNamesItsVariable(t *testing.T) {
	t.Parallel()
	parseWith := parsing()
	for _, c := range []struct {
		line      string
		variables []string
		want      string
	}{
		{"erase", []string{"POCC_RUN=r", "POCC_AGENT=a"}, "missing flags: --action"},
		{"erase", []string{"POCC_ERASE_RUN=r", "POCC_ERASE_AGENT=a"}, "can't be used together; $POCC_ERASE_RUN sets --run; $POCC_ERASE_AGENT sets --agent"},
		{"serve", []string{"POCC_TLS_CERT=c"}, "must be used together; $POCC_TLS_CERT sets --tls-cert"},
		{"serve", []string{"POCC_RETAIN=soon"}, `--retain: $POCC_RETAIN: "soon" is not a duration`},
		{"serve", []string{"POCC_PUBLIC_READ=on"}, "$POCC_PUBLIC_READ: bool value must be"},
		{"lineage x", []string{"POCC_LINEAGE_FORMAT=png"}, "$POCC_LINEAGE_FORMAT sets --format"},
		{"witness", []string{"POCC_WITNESS_LOG=\n"}, "missing flags: --log"},
		{"token create ci --scope append", []string{"POCC_TOKEN_CREATE_AGENT=a\nb.pem"}, "$POCC_TOKEN_CREATE_AGENT: "},
	} {
		if _, err := parseWith(c.line, c.variables...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %q: got %v, want %q", c.line, c.variables, err, c.want)
		}
	}
}

func TestTheCommandReadsItsEnvironment(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{"version": `{"`, "version --wrong": `{"error"`, "version --json=false": "poccd ", "completion bash": "complete "} {
		command := exec.Command("poccd", strings.Fields(line)...)
		command.Env = append(os.Environ(), "POCC_JSON=true")
		said, _ := command.CombinedOutput()
		if !slices.ContainsFunc(strings.Split(string(said), "\n"), func(l string) bool { return strings.HasPrefix(l, want) }) {
			t.Errorf("%s wrote %q, want %q", line, said, want)
		}
	}
}
