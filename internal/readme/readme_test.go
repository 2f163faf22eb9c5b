//go:build unix

package readme

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
)

const root = "../.."

// A command that serves gets a terminal of its own, and any free port. The address is in the
// log of "serve", and in the link of "demo --serve".
const prelude = `set -eu
export GOBIN="$PWD/bin" PATH="$PWD/bin:$PATH" POCC_LISTEN=127.0.0.1:0 npm_config_prefer_offline=true npm_config_audit=false
serving() {
  log=$(mktemp ./log.XXXXXX)
  "$@" >"$log" 2>&1 &
  until url=$(grep -o -m1 'url=http://[^ ]*\|http://[^ ]*/explorer/' "$log"); do kill -0 $! || { cat "$log"; exit 1; }; sleep 0.1; done
  url=${url#url=}
  export POCC_URL="${url%/explorer/}"
}
`

const goProgram = `package main
import ("context"; "os"; "github.com/pocc-ledger/pocc/client"; "github.com/pocc-ledger/pocc/identity"; "github.com/pocc-ledger/pocc/merkle")
func main() {
	ctx, key := context.Background(), identity.GenerateKey()
	%s
	if err != nil { panic(err) }
	println(claim.Index)
}
`

var (
	block = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	// A program's first line names its file.
	fileName = regexp.MustCompile(`^(?:#|//) (\S+)\n`)
	serves   = regexp.MustCompile(`(?m)^.*\bserve\b`)
)

func read(t *testing.T, path string) string {
	return string(must.Get(os.ReadFile(filepath.Join(root, path)))(t))
}

// clone copies the sources, and nothing that was built or installed.
func clone(t *testing.T) string {
	dir := t.TempDir()
	must.Do(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", ".venv", "node_modules", "bin", "build", "dist", "pocc-data", "keys", "my-agent"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, path), 0o700)
		case filepath.Dir(path) == "." && !strings.HasPrefix(path, "go."):
			return nil
		}
		return os.WriteFile(filepath.Join(dir, path), []byte(read(t, path)), 0o600)
	}))
	return dir
}

func TestEveryCommandAndSnippetWorks(t *testing.T) {
	script := prelude
	quickStart, _, _ := strings.Cut(read(t, "docs/mcp.md"), "## The tools")
	for _, match := range block.FindAllStringSubmatch(read(t, "README.md")+quickStart, -1) {
		switch language, code := match[1], match[2]; language {
		case "sh":
			script += serves.ReplaceAllString(strings.NewReplacer("make test\n", "", "=http://127.0.0.1:8420", "=$POCC_URL").Replace(code), "serving $0")
		case "go":
			script += fmt.Sprintf("mkdir snippet\ncat >snippet/main.go <<'END'\n"+goProgram+"END\ngo run ./snippet\n", code)
		case "json":
			script += fmt.Sprintf("node -e 'JSON.parse(fs.readFileSync(0))' <<'END'\n%sEND\n", code)
		default:
			script += fmt.Sprintf("cat >%s <<'END'\n%sEND\n", fileName.FindStringSubmatch(code)[1], code)
		}
	}
	shell := exec.Command("bash", "-c", script+"poccd list --full\n")
	shell.Dir, shell.SysProcAttr = clone(t), &syscall.SysProcAttr{Setpgid: true}
	shell.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "POCC_") }), "TMPDIR="+t.TempDir())
	output, err := shell.CombinedOutput()
	if shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // the servers
	}
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, want := range []string{"It is 7 °C in Oslo", "Your seat is 12A", `"api_key":"[masked]"`, "The audit passed"} {
		if !strings.Contains(string(output), want) {
			t.Errorf("the output lacks %q", want)
		}
	}
}
