package bench_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A poccd is a running server, and the program behind it.
type poccd struct {
	client.Config
	program, data string
}

// command runs the program as a user of this ledger, and returns its output.
func (p poccd) command(b *testing.B, args ...string) []byte {
	command := exec.Command(p.program, args...)
	command.Env = append(os.Environ(), "POCC_URL="+p.URL, "POCC_TOKEN="+p.Token, "POCC_POLICY="+filepath.Join(p.data, ledger.PolicyFile))
	command.Stderr = os.Stderr
	return must.Get(command.Output())(b)
}

// serve builds poccd, and runs it with its default settings in a process of its
// own, on a new ledger.
func serve(b *testing.B) poccd { return serveIn(b, b.TempDir()) }

// serveIn is serve on the ledger in a folder.
func serveIn(b *testing.B, data string) poccd {
	program := filepath.Join(b.TempDir(), "poccd")
	build := exec.Command("go", "build", "-o", program, "./cmd/poccd")
	build.Dir, build.Stderr = "..", os.Stderr
	must.Do(b, build.Run())

	server := exec.Command(program, "serve", "--data", data, "--listen", "127.0.0.1:0", "--origin", origin)
	log := must.Get(server.StderrPipe())(b)
	must.Do(b, server.Start())
	b.Cleanup(func() {
		must.Do(b, server.Process.Signal(os.Interrupt))
		must.Do(b, server.Wait())
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := regexp.MustCompile(`msg=serving url=(\S+)`).FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return poccd{program: program, data: data, Config: client.Config{
				URL:    match[1],
				Token:  strings.TrimSpace(string(must.Get(os.ReadFile(filepath.Join(data, auth.AdminFile)))(b))),
				Policy: must.Get(merkle.ReadPolicy(filepath.Join(data, ledger.PolicyFile)))(b),
			}}
		}
	}
	b.Fatal("the server did not start")
	return poccd{}
}
