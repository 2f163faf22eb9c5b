package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

// mcpLedger starts a ledger, and returns the environment of an agent of it.
func mcpLedger(t *testing.T) (*ledgertest.Ledger, []string) {
	l, key := ledgertest.Start(t, httpapi.Options{}), filepath.Join(t.TempDir(), "agent.pem")
	must.Do(t, exec.Command("poccd", "key", "new", key).Run())
	return l, []string{
		"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"),
		"POCC_URL=" + l.Config.URL, "POCC_TOKEN=" + l.Config.Token, "POCC_POLICY=" + filepath.Join(l.Dir, ledger.PolicyFile), "POCC_KEY=" + key,
	}
}

// mcpRun returns the kinds of the actions in the run "r", and all their content.
func mcpRun(t *testing.T, l *ledgertest.Ledger) (kinds, content string) {
	for record, err := range l.Dial().List(t.Context(), api.Filter{Run: "r"}) {
		must.Do(t, err)
		kinds += " " + export.Kind(record.Action)
		content += string(must.Get(record.Data())(t)) + "\n"
	}
	return strings.TrimSpace(kinds), content
}

func mustHold(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.1000s", part, text)
		}
	}
}

const (
	toolCall   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t"}}` + "\n"
	toolResult = `echo '{"jsonrpc":"2.0","id":1,"result":{}}'`
)

// recordShell is the recorder in front of a shell script.
func recordShell(t *testing.T, env []string, script string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), "poccd", append([]string{"mcp", "record", "--run", "r", "--", "sh", "-c", script, "sh"}, args...)...)
	command.Env = env
	return command
}

func TestMCPRecordPassesOnAllButTheLedgersSecrets(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	command := recordShell(t, append(env, "KEPT=yes", "COPY=Bearer "+l.Config.Token), `read call; env >&2; printf '<%s>' "$@" >&2; exit 7`, "", "--key", "a,b", "--", "--help")
	command.Stdin = strings.NewReader(toolCall)
	said, _ := command.CombinedOutput()
	mustHold(t, string(said), "KEPT=yes", "<><--key><a,b><--><--help>")
	if status := command.ProcessState.ExitCode(); status != 7 || strings.Contains(string(said), "POCC_") || strings.Contains(string(said), l.Config.Token) {
		t.Errorf("the status is %d, or the server saw the ledger's variables", status)
	}
	kinds, content := mcpRun(t, l)
	mustHold(t, kinds+content, "COMMIT task.close run.close", "exit status 7")
}

func TestMCPRecordPassesOnASignal(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	command := recordShell(t, env, "read call; echo working; read never")
	in, out := must.Get(command.StdinPipe())(t), must.Get(command.StdoutPipe())(t)
	must.Do(t, command.Start())
	must.Get(io.WriteString(in, toolCall))(t)
	must.Get(bufio.NewReader(out).ReadString('\n'))(t)
	must.Do(t, command.Process.Signal(syscall.SIGTERM))
	if err := command.Wait(); command.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		t.Errorf("it ended with %v", err)
	}
	kinds, content := mcpRun(t, l)
	mustHold(t, kinds+content, "COMMIT task.close run.close", "terminated")
}

func TestMCPRecordOutlastsItsClientAndNotItsServer(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	// What the server leaves behind holds its output open until the test ends.
	command := recordShell(t, append(env, "HELD="+heldPipe(t)), `cat "$HELD" 2>&- & read call; `+toolResult)
	in, out := must.Get(command.StdinPipe())(t), must.Get(command.StdoutPipe())(t)
	must.Do(t, command.Start())
	must.Do(t, out.Close())
	must.Get(io.WriteString(in, toolCall))(t)
	must.Do(t, command.Wait())
	if kinds, _ := mcpRun(t, l); kinds != "COMMIT FULFILL run.close" {
		t.Errorf("the run is %s", kinds)
	}
}

// heldPipe returns a named pipe whose readers wait until the test ends.
func heldPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	must.Do(t, exec.Command("mkfifo", path).Run())
	pipe := must.Get(os.OpenFile(path, os.O_RDWR, 0))(t)
	t.Cleanup(func() { _ = pipe.Close() })
	return path
}

func TestMCPSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	_, env := mcpLedger(t)
	for args, want := range map[string]string{
		"record":                         "<command>",
		"record -- no-such-server":       "give its command after --",
		"record --run .. -- echo served": "--run must be",
		"--key absent.pem":               "absent.pem",
	} {
		command := exec.CommandContext(t.Context(), "poccd", strings.Fields("mcp "+args)...)
		command.Env = env
		said, _ := command.CombinedOutput()
		if mustHold(t, string(said), want); command.ProcessState.ExitCode() != exitTrouble {
			t.Errorf("%s: %v", args, command.ProcessState)
		}
	}
}

// The Go SDK speaks a later version of the protocol than the TypeScript client, with no initialize.
func TestMCPRecordBetweenGoClientAndServer(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	command := recordShell(t, env, `cd "$2" && poccd mcp --url "$1" --token-file `+auth.AdminFile+" --key "+ledger.AuthorityKeyFile, l.Config.URL, l.Dir)
	session := must.Get(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil))(t)
	must.Get(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "inbox"}))(t)
	must.Do(t, session.Close())
	if kinds, _ := mcpRun(t, l); kinds != "COMMIT FULFILL run.close" || session.InitializeResult().ProtocolVersion < "2026" {
		t.Errorf("under version %s, the run is %s", session.InitializeResult().ProtocolVersion, kinds)
	}
}

func TestMCPRecordClosesItsOwnRunUnderAnyToken(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	create := exec.CommandContext(t.Context(), "poccd", "token", "create", "recorder", "--scope", "append")
	create.Env = env
	appendOnly := strings.TrimSpace(string(must.Get(create.Output())(t)))
	for _, session := range []struct {
		flags, token string
		closings     int
	}{
		{"--run r", l.Config.Token, 1},
		{"--run r", l.Config.Token, 2}, // an earlier session began it
		{"--run r", appendOnly, 3},
		{"", appendOnly, 4},
	} {
		args := append(strings.Fields("mcp record "+session.flags), "--", "sh", "-c", "read call; "+toolResult)
		command := exec.CommandContext(t.Context(), "poccd", args...)
		command.Env, command.Stdin = append(slices.Clone(env), "POCC_TOKEN="+session.token), strings.NewReader(toolCall)
		must.Do(t, command.Run())
		closings := 0
		for _, err := range l.Dial().List(t.Context(), api.Filter{Statement: schema.RunClose}) {
			must.Do(t, err)
			closings++
		}
		if closings != session.closings {
			t.Errorf("after %q there are %d closings, want %d", session.flags, closings, session.closings)
		}
	}
}
