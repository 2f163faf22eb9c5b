// Package nginxtest runs a real nginx on loopback for a test, with deploy/nginx.conf.
package nginxtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
)

const frame = `daemon off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {
        listen %s;
        root %q;
        include %q;
        %s
    }
}
`

// Start serves a new, empty folder, with more directives for the server. If the test runs
// as root, nginx reads the folder as another user.
func Start(t testing.TB, directives string) (dir, url string) {
	t.Helper()
	program := find(t)
	prefix := must.Get(os.MkdirTemp("", "nginx"))(t) // that user could not enter t.TempDir
	t.Cleanup(func() { must.Do(t, os.RemoveAll(prefix)) })
	dir = filepath.Join(prefix, "mirror")
	must.Do(t, os.Mkdir(dir, 0o755))
	must.Do(t, os.Chmod(dir, 0o755))
	must.Do(t, os.Chmod(prefix, 0o755))

	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	address := free.Addr().String()
	_, source, _, _ := runtime.Caller(0)
	config := filepath.Join(prefix, "frame.conf")
	must.Do(t, os.WriteFile(config, fmt.Appendf(nil, frame, address, dir, filepath.Join(source, "../../../deploy/nginx.conf"), directives), 0o600))
	must.Do(t, free.Close())

	process, ended := exec.Command(program, "-p", prefix, "-c", config), make(chan struct{})
	process.Stderr = t.Output()
	must.Do(t, process.Start())
	go func() { _ = process.Wait(); close(ended) }()
	t.Cleanup(func() { _ = process.Process.Signal(syscall.SIGTERM); <-ended })
	for { // it writes the file once it listens
		if _, err := os.Stat(filepath.Join(prefix, "nginx.pid")); err == nil {
			return dir, "http://" + address
		}
		select {
		case <-ended:
			t.Fatal("nginx did not start")
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func find(t testing.TB) string {
	for _, name := range []string{"nginx", "/usr/sbin/nginx"} {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	skip := t.Skip
	if os.Getenv("CI") == "true" {
		skip = t.Fatal
	}
	skip("this test needs nginx, on the PATH or in /usr/sbin")
	return ""
}
