package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

func TestMain(m *testing.M) {
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or each command would take a second to exit
	testscript.Main(m, map[string]func(){"poccd": main})
}

// A server is a "poccd serve" process.
type server struct {
	process *exec.Cmd
	config  client.Config
	policy  string
}

var servingLine = regexp.MustCompile(`msg=serving url=(\S+)`)

// startServer returns once the server has said where it listens.
func startServer(dir, data string, flags ...string) (*server, error) {
	if !slices.Contains(flags, "--listen") {
		flags = append([]string{"--listen", "127.0.0.1:0"}, flags...)
	}
	process := exec.Command("poccd", append([]string{"serve", "--data", data}, flags...)...)
	process.Dir = dir
	log, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	s, said := &server{process: process, policy: filepath.Join(dir, data, ledger.PolicyFile)}, ""
	for lines := bufio.NewScanner(log); s.config.URL == ""; said += lines.Text() + "\n" {
		if !lines.Scan() {
			return nil, fmt.Errorf("serve ended with %w:\n%s", process.Wait(), said)
		}
		if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
			s.config.URL = match[1]
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	token, err := os.ReadFile(filepath.Join(dir, data, auth.AdminFile))
	if s.config.Token = strings.TrimSpace(string(token)); err == nil {
		s.config.Policy, err = merkle.ReadPolicy(s.policy)
	}
	return s, err
}

func (s *server) stop(signal syscall.Signal) error {
	if err := s.process.Process.Signal(signal); err != nil {
		return err
	}
	return s.process.Wait()
}

type serverKey struct{}

func running(ts *testscript.TestScript) *server { return ts.Value(serverKey{}).(*server) }

// scriptCommands are what the scripts in testdata can use besides the usual.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// serve DIR [FLAG...] starts a ledger, and points the environment at it.
	"serve": func(ts *testscript.TestScript, _ bool, args []string) {
		s, err := startServer(ts.MkAbs("."), args[0], args[1:]...)
		ts.Check(err)
		ts.Defer(func() { _ = s.stop(syscall.SIGKILL) })
		*running(ts) = *s
		ts.Setenv("POCC_URL", s.config.URL)
		ts.Setenv("POCC_TOKEN", s.config.Token)
		ts.Setenv("POCC_POLICY", s.policy)
	},
	// shutdown stops it with SIGTERM, and expects a clean exit.
	"shutdown": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(running(ts).stop(syscall.SIGTERM)) },
	// capture NAME ARG... runs poccd, and puts its output in a variable.
	"capture": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Exec("poccd", args[1:]...))
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
	},
	// match NAME FILE PATTERN puts the pattern's first group in a variable.
	"match": func(ts *testscript.TestScript, _ bool, args []string) {
		groups := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
		if groups == nil {
			ts.Fatalf("%s does not match %s", args[1], args[2])
		}
		ts.Setenv(args[0], groups[1])
	},
	// exits STATUS ARG... runs poccd, and expects that exit status.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		err := ts.Exec("poccd", args[1:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
			ts.Fatalf("got %v, want exit status %s", err, args[0])
		}
	},
	// harmless ARG... runs poccd, and expects it to show the word "owned" but none of
	// the characters that came with it.
	"harmless": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Exec("poccd", args...))
		if said := ts.ReadFile("stdout"); !strings.Contains(said, "owned") || strings.ContainsAny(said, "\x1b\r\u009b\u202e") || strings.Contains(said, "\npoccd:") {
			ts.Fatalf("it wrote %q", said)
		}
	},
	// replace FILE OLD NEW changes the first OLD in a file; NEW may hold Go escapes.
	"replace": func(ts *testscript.TestScript, _ bool, args []string) {
		text := ts.ReadFile(args[0])
		replacement, err := strconv.Unquote(`"` + strings.ReplaceAll(args[2], `"`, `\"`) + `"`)
		if ts.Check(err); !strings.Contains(text, args[1]) {
			ts.Fatalf("%s does not hold %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], replacement, 1)), 0o600))
	},
	// notepad FILE... saves files with a byte-order mark, CRLF and no last newline.
	"notepad": func(ts *testscript.TestScript, _ bool, args []string) {
		for _, name := range args {
			text := "\ufeff\r\n" + strings.ReplaceAll(strings.TrimSpace(ts.ReadFile(name)), "\n", "\r\n")
			ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
		}
	},
	// repeat FILE N LINE writes a line N times.
	"repeat": func(ts *testscript.TestScript, _ bool, args []string) {
		n, err := strconv.Atoi(args[1])
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Repeat(args[2]+"\n", n)), 0o600))
	},
	// website DIR serves a folder as any web server would, at $WEBSITE.
	"website": func(ts *testscript.TestScript, _ bool, args []string) {
		site := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
		ts.Defer(site.Close)
		ts.Setenv("WEBSITE", site.URL)
	},
	// holds DIR NAME... expects a folder to hold just these names.
	"holds": func(ts *testscript.TestScript, _ bool, args []string) {
		names, err := fs.Glob(os.DirFS(ts.MkAbs(args[0])), "*")
		if ts.Check(err); !slices.Equal(names, args[1:]) {
			ts.Fatalf("%s holds %q", args[0], names)
		}
	},
	// copydir FROM TO copies a folder.
	"copydir": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
	},
}

func setUpScript(env *testscript.Env) error {
	env.Values[serverKey{}], env.Values[jobsKey{}] = &server{}, map[string]*job{}
	env.Setenv("GORACE", os.Getenv("GORACE"))
	env.Setenv("HOSTILE", "owned\u202e")
	env.Setenv("HASH", strings.Repeat("ab", 32))
	return nil
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands, Setup: setUpScript})
}
