package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// A job is a poccd that runs beside a script, such as a witness or a monitor.
type job struct {
	process *exec.Cmd
	ended   chan struct{}
}

type jobsKey struct{}

func jobs(ts *testscript.TestScript) map[string]*job { return ts.Value(jobsKey{}).(map[string]*job) }

// poll returns once a condition holds.
func poll(ts *testscript.TestScript, what []string, holds func() bool) {
	for tick, deadline := time.Tick(10*time.Millisecond), time.After(time.Minute); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			ts.Fatalf("gave up waiting for %q", what)
		}
	}
}

func init() {
	// spawn NAME ARG... starts poccd, with all its output in NAME.log.
	scriptCommands["spawn"] = func(ts *testscript.TestScript, _ bool, args []string) {
		log, err := os.Create(ts.MkAbs(args[0] + ".log"))
		ts.Check(err)
		defer log.Close()
		j := &job{process: exec.Command("poccd", args[1:]...), ended: make(chan struct{})}
		j.process.Dir, j.process.Stdout, j.process.Stderr = ts.MkAbs("."), log, log
		for _, name := range []string{"GORACE", "GOCOVERDIR", "POCC_URL", "POCC_TOKEN", "POCC_POLICY"} {
			j.process.Env = append(j.process.Env, name+"="+ts.Getenv(name))
		}
		ts.Check(j.process.Start())
		go func() { _ = j.process.Wait(); close(j.ended) }()
		ts.Defer(func() { _ = j.process.Process.Kill(); <-j.ended })
		jobs(ts)[args[0]] = j
	}
	// ends NAME STATUS [stop] expects a job to end with a status, by itself or at SIGTERM.
	scriptCommands["ends"] = func(ts *testscript.TestScript, _ bool, args []string) {
		j := jobs(ts)[args[0]]
		if len(args) > 2 {
			ts.Check(j.process.Process.Signal(syscall.SIGTERM))
		}
		select {
		case <-j.ended:
		case <-time.After(time.Minute):
			ts.Fatalf("it still runs:\n%s", ts.ReadFile(args[0]+".log"))
		}
		if state := j.process.ProcessState; strconv.Itoa(state.ExitCode()) != args[1] {
			ts.Fatalf("got %v:\n%s", state, ts.ReadFile(args[0]+".log"))
		}
	}
	// await FILE PATTERN [NAME...] waits for a match, and puts its groups in variables.
	scriptCommands["await"] = func(ts *testscript.TestScript, _ bool, args []string) {
		var text []byte
		var groups [][]byte
		defer func() { ts.Logf("%s", text) }()
		pattern := regexp.MustCompile("(?m)" + args[1])
		poll(ts, args, func() bool {
			var err error
			if text, err = os.ReadFile(ts.MkAbs(args[0])); !errors.Is(err, fs.ErrNotExist) {
				ts.Check(err)
			}
			groups = pattern.FindSubmatch(text)
			return groups != nil
		})
		for i, name := range args[2:] {
			ts.Setenv(name, string(groups[i+1]))
		}
	}
	// soon STATUS ARG... runs poccd until it exits with that status, which is not 0.
	scriptCommands["soon"] = func(ts *testscript.TestScript, _ bool, args []string) {
		poll(ts, args, func() bool {
			exit, ok := errors.AsType[*exec.ExitError](ts.Exec("poccd", args[1:]...))
			return ok && strconv.Itoa(exit.ExitCode()) == args[0]
		})
	}
}
