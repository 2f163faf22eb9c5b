package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pocc-ledger/pocc/internal/must"
)

func TestServePrintsALinkToATerminal(t *testing.T) {
	t.Parallel()
	screen := must.Get(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))(t)
	defer screen.Close()
	must.Do(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number := must.Get(unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN))(t)
	terminal := must.Get(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))(t)

	process := exec.Command("poccd", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	process.Stderr = terminal
	must.Do(t, process.Start())
	defer func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}()
	must.Do(t, terminal.Close())

	said := ""
	for lines := bufio.NewScanner(screen); !servingLine.MatchString(said) && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	if !strings.Contains(said, "/explorer/#/signin?code=") {
		t.Errorf("it said:\n%s", said)
	}
}
