//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/nginxtest"
	"github.com/pocc-ledger/pocc/ledger"
)

func TestMirrorBehindNginx(t *testing.T) {
	t.Parallel()
	dir, url := nginxtest.Start(t, "")
	l := ledgertest.Start(t, httpapi.Options{})
	l.AddWitnesses(1, "all", nil)
	policy := filepath.Join(l.Dir, ledger.PolicyFile)
	follow := func() *exec.Cmd {
		process := exec.CommandContext(t.Context(), "sh", "-c", `umask 077 && exec poccd "$@"`, "sh",
			"export", dir, "--follow", "--every", "50ms", "--policy", policy, "--url", l.Config.URL, "--token", l.Config.Token)
		process.Stderr = t.Output()
		must.Do(t, process.Start())
		t.Cleanup(func() { _ = process.Wait() })
		return process
	}
	auditMirror := func(flags ...string) {
		t.Helper()
		said, err := exec.Command("poccd", append([]string{"audit", url, "--policy", policy, "--token", ""}, flags...)...).CombinedOutput()
		if err != nil || !bytes.Contains(said, []byte("what is known to w1")) {
			t.Fatalf("%v: %s", err, said)
		}
	}
	exporter, seen := follow(), filepath.Join(t.TempDir(), "seen")
	awaitSize(t, dir, 1)
	auditMirror("--save", seen)

	ctx, stop := context.WithCancel(t.Context())
	var writers errgroup.Group
	defer func() { stop(); _ = writers.Wait() }()
	agent := l.Dial().Agent(identity.KeyFromSeed([32]byte{1}))
	writers.Go(func() (err error) {
		for i := 0; err == nil && ctx.Err() == nil; i++ {
			_, err = agent.Record(t.Context(), client.Assert(client.Text(fmt.Sprint("claim ", i))))
		}
		return err
	})
	for _, size := range []uint64{50, 150, 260} {
		awaitSize(t, dir, size)
		auditMirror("--since", seen, "--save", seen)
		must.Do(t, exporter.Process.Kill())
		_ = exporter.Wait()
		must.Get(audit.Run(t.Context(), audit.Folder(dir), l.Config.Policy, audit.Options{}))(t)
		exporter = follow()
	}
	stop()
	must.Do(t, writers.Wait())
	must.Get(agent.Record(t.Context(), client.Assert(client.Text("the last"))))(t)
	awaitSize(t, dir, l.Ledger.Checkpoint().Size)
	must.Do(t, exporter.Process.Signal(syscall.SIGINT))
	must.Do(t, exporter.Wait())
	l.Stop()
	auditMirror("--since", seen)

	said, _ := exec.Command("poccd", "audit", url, "--policy", policy, "--follow", "--state", t.TempDir(), "--max-age", "1ms").CombinedOutput()
	if !bytes.Contains(said, []byte("a mirror lags")) {
		t.Errorf("a monitor of the mirror said: %s", said)
	}
}

func awaitSize(t *testing.T, dir string, size uint64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); must.Get(audit.Folder(dir).Claim())(t).Size < size; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %d entries", size)
		}
	}
}

func TestNginxServesOnlyTheLog(t *testing.T) {
	t.Parallel()
	dir, url := nginxtest.Start(t, `if ($http_authorization != "Bearer secret") { return 401; }`) // as in docs/mirror.md
	get := func(path, token string) string {
		request := must.Get(http.NewRequest(http.MethodGet, url+"/"+path, nil))(t)
		request.Header.Set("Authorization", "Bearer "+token)
		answer, err := http.DefaultClient.Do(request)
		must.Do(t, err)
		defer answer.Body.Close()
		must.Get(io.Copy(io.Discard, answer.Body))(t)
		if answer.StatusCode != http.StatusOK {
			return fmt.Sprint(answer.StatusCode, " ", answer.Header.Get("Cache-Control"))
		}
		return fmt.Sprintf("%s | %s | gzip %t", answer.Header.Get("Content-Type"), answer.Header.Get("Cache-Control"), answer.Uncompressed)
	}
	const tile, missing = "application/octet-stream | max-age=31536000, immutable | gzip ", "404 no-store"
	if got := get("checkpoint", "secret"); got != missing {
		t.Errorf("before the first export: %s", got)
	}
	for path, want := range map[string]string{
		"checkpoint":                        "text/plain; charset=utf-8 | no-store | gzip false",
		"tile/0/000":                        tile + "false",
		"tile/1/x001/234.p/5":               tile + "false",
		"tile/entries/x001/x234/067":        tile + "true",
		"tile/entries/000.p/255":            tile + "true",
		".lock":                             missing,
		"index.html":                        missing,
		"checkpoint.ABCDEFGH.partial":       missing,
		"tile/0/001.ABCDEFGH.partial":       missing,
		"tile/entries/001.ABCDEFGH.partial": missing,
	} {
		must.Do(t, audit.Folder(dir).Write(path, make([]byte, 100)))
		if got := get(path, "secret"); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
		if got := get(path, "wrong"); got != "401 " {
			t.Errorf("%s with a wrong token: %s", path, got)
		}
	}
	for _, path := range []string{"", "tile", "tile/0/", "tile/entries/000.p/", "tile/0/001", "tile/entries/001", "v1/ledger"} {
		if got := get(path, "secret"); got != missing {
			t.Errorf("/%s: got %s, want %s", path, got, missing)
		}
	}
}
