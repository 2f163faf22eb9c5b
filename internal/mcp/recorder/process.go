package recorder

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// grace is how long the recorder waits for something that may never come, once the server
// has ended. Clients kill a server about two seconds after they signal it.
const grace = time.Second

// Run starts a server, and relays between it and the client at in and out until it ends.
// It passes signals on, and returns the server's exit status as a shell would give it.
// The error says that the server did not start, or that actions are left unrecorded.
func Run(ctx context.Context, config Config, server *exec.Cmd, in io.Reader, out io.Writer, signals <-chan os.Signal) (status int, _ error) {
	toServer, fromServer, err := start(server)
	if err != nil {
		return 0, fmt.Errorf("starting the MCP server: %w; give its command after --", err)
	}
	defer fromServer.Close()
	ctx, hurry := context.WithCancel(ctx)
	defer hurry()

	s, exited := newSession(ctx, config, out, toServer), make(chan struct{})
	var pumps sync.WaitGroup
	pumps.Go(func() {
		pump(in, exited, s.fromClient)
		_ = toServer.Close()
	})
	pumps.Go(func() { pump(lastWords{fromServer, exited}, nil, s.fromServer) })
	go func() {
		_ = server.Wait() // ProcessState says how it ended
		close(exited)
		_ = fromServer.SetReadDeadline(time.Now().Add(grace))
	}()

	signalled := forward(signals, server.Process, exited)
	go func() {
		// A kill may follow a signal, so what the ledger is slow to take goes to the spool.
		if !signalled {
			select {
			case <-signals:
			case <-ctx.Done():
				return
			}
		}
		time.AfterFunc(grace, hurry)
	}()
	pumps.Wait()

	status = server.ProcessState.ExitCode()
	if wait, ok := server.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		status = 128 + int(wait.Signal())
	}
	return status, s.end(status == 0 || signalled, server.ProcessState.String())
}

// start makes its own pipe for the output, since Wait would close exec's with results unread.
func start(server *exec.Cmd) (to io.WriteCloser, from *os.File, _ error) {
	from, output, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer output.Close()
	server.Stdout = output
	if to, err = server.StdinPipe(); err == nil {
		err = server.Start()
	}
	if err != nil {
		_ = from.Close()
	}
	return to, from, err
}

// forward passes signals on until the server has exited, and reports whether there was one.
func forward(signals <-chan os.Signal, server *os.Process, exited <-chan struct{}) (signalled bool) {
	for {
		select {
		case signal := <-signals:
			_ = server.Signal(signal) // it may just have exited
			signalled = true
		case <-exited:
			return signalled
		}
	}
}

// lastWords is a server's output. Once the server has exited it ends at the first silence,
// since a process that the server left behind may hold the pipe open for ever.
type lastWords struct {
	pipe   *os.File
	exited <-chan struct{}
}

func (l lastWords) Read(p []byte) (int, error) {
	select {
	case <-l.exited:
		_ = l.pipe.SetReadDeadline(time.Now().Add(grace))
	default:
	}
	return l.pipe.Read(p)
}
