package soaktest

import (
	"bufio"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
)

// A Process is a poccd that runs until it is killed.
type Process struct {
	// URL gets the address of a server once that serves, and is closed when the process has ended.
	URL   chan string
	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
	said  strings.Builder
}

var (
	servingLine = regexp.MustCompile(`msg=serving url=(\S+)`)
	// A kill is no damage, so nothing should have to be repaired after one.
	complaint = regexp.MustCompile(`level=(WARN|ERROR)|damaged|DATA RACE`)
	expected  = regexp.MustCompile(`because it is a backup|the node cannot serve|cannot use its database`)
)

// Run starts the poccd on the path, in a folder.
func Run(t testing.TB, dir string, args ...string) *Process {
	p := &Process{URL: make(chan string, 1), t: t, cmd: exec.CommandContext(t.Context(), "poccd", args...), ended: make(chan struct{})}
	p.cmd.Dir = dir
	log := must.Get(p.cmd.StderrPipe())(t)
	must.Do(t, p.cmd.Start())
	go func() {
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
				p.URL <- match[1]
			}
			if !expected.MatchString(lines.Text()) {
				p.said.WriteString(lines.Text() + "\n")
			}
		}
		_ = p.cmd.Wait() // Wait looks at how it ended
		close(p.URL)
		close(p.ended)
	}()
	t.Cleanup(func() { <-p.ended })
	return p
}

// Signal does nothing to a process that has ended, which [Process.Wait] then judges.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait reports whether the process ended by SIGKILL. The test fails if it ended in any
// other way than that or with status 0, or if it complained.
func (p *Process) Wait() (killed bool) {
	p.t.Helper()
	<-p.ended
	state := p.cmd.ProcessState
	killed = state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	if !killed && !state.Success() || complaint.MatchString(p.said.String()) {
		p.t.Fatalf("%s: %v:\n%s", p.cmd, state, p.said.String())
	}
	return killed
}

// Command runs the poccd on the path to its end, and returns what it has said.
func Command(t testing.TB, dir string, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), "poccd", args...)
	command.Dir = dir
	said, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v:\n%s", command, err, said)
	}
	return said
}
