package bench_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

var built sync.Map

// build builds the main package at a path of the module in dir, once, into the repository's bin.
func build(b *testing.B, name, dir, path string) string {
	program := must.Get(filepath.Abs(filepath.Join("..", "bin", name)))(b)
	if _, done := built.LoadOrStore(name, true); !done {
		command := exec.Command("go", "build", "-o", program, path)
		command.Dir, command.Stderr = dir, os.Stderr
		must.Do(b, command.Run())
	}
	return program
}

// A process is a server that runs until it is stopped, or its test ends.
type process struct {
	*exec.Cmd
	// match is that of the pattern which showed it to be ready.
	match []string
}

// start returns once the program's log matches a pattern.
func start(t testing.TB, pattern, program string, args ...string) process {
	p := process{Cmd: exec.Command(program, args...)}
	log := must.Get(p.StderrPipe())(t)
	must.Do(t, p.Start())
	t.Cleanup(func() { p.stop(os.Kill) })
	var said string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said += lines.Text() + "\n"
		if p.match = regexp.MustCompile(pattern).FindStringSubmatch(said); p.match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return p
		}
	}
	t.Fatalf("%s did not start:\n%s", program, said)
	return p
}

func (p process) stop(signal os.Signal) {
	if p.ProcessState == nil {
		_ = p.Process.Signal(signal) // it may have ended, and how it ends is of no interest
		_ = p.Wait()
	}
}

// A poccd is a running server.
type poccd struct {
	client.Config
	process
	data string
}

// serve runs poccd with its default settings in a process of its own, on a new ledger.
func serve(b *testing.B) poccd { return serveIn(b, b.TempDir()) }

// serveIn is serve on the ledger in a folder.
func serveIn(b *testing.B, data string, flags ...string) poccd {
	p := start(b, `msg=serving url=(\S+)`, build(b, "poccd", "..", "./cmd/poccd"),
		append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--origin", origin}, flags...)...)
	b.Cleanup(func() { p.stop(os.Interrupt) })
	return poccd{process: p, data: data, Config: client.Config{
		URL:    p.match[1],
		Token:  strings.TrimSpace(string(must.Get(os.ReadFile(filepath.Join(data, auth.AdminFile)))(b))),
		Policy: must.Get(merkle.ReadPolicy(filepath.Join(data, ledger.PolicyFile)))(b),
	}}
}

// command runs the program as a user of this ledger, and returns its output.
func (p poccd) command(b *testing.B, args ...string) []byte {
	command := exec.Command(p.Path, args...)
	command.Env = p.environment()
	output, err := command.Output()
	if failure, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output does not wrap it
		err = fmt.Errorf("%v: %s", args, failure.Stderr)
	}
	must.Do(b, err)
	return output
}

func (p poccd) environment() []string {
	return append(os.Environ(), "POCC_URL="+p.URL, "POCC_TOKEN="+p.Token, "POCC_POLICY="+filepath.Join(p.data, ledger.PolicyFile))
}
