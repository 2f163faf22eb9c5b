package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

// filesOf returns the mode and a checksum of all that a folder holds.
func filesOf(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must.Do(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if must.Do(t, err); !entry.IsDir() {
			files[path] = fmt.Sprint(crc32.ChecksumIEEE(must.Get(os.ReadFile(path))(t)))
		}
		files[path] += must.Get(entry.Info())(t).Mode().String()
		return nil
	}))
	return files
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	const newer = "poccd data folder, format 2"
	dir := t.TempDir()
	run := func(line string, variables ...string) (string, int) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a server that wrongly starts
		defer cancel()
		command := exec.CommandContext(ctx, "poccd", strings.Fields(line)...)
		command.Dir, command.Env = dir, append(os.Environ(), variables...)
		said, _ := command.CombinedOutput()
		return string(said), command.ProcessState.ExitCode()
	}
	must.Do(t, must.Get(httpapi.Open(filepath.Join(dir, "sound"), httpapi.Options{Ledger: ledger.Options{Logger: slog.New(slog.DiscardHandler)}}))(t).Close())
	if said, status := run("backup backup --data sound"); status != 0 {
		t.Fatal(said)
	}
	url, key := ledgertest.Start(t, httpapi.Options{}).Config.URL, must.Get(merkle.NewCosigner("w", identity.GenerateKey()))(t).Key

	lines := []string{
		"serve --data DIR --listen 127.0.0.1:0",
		"check --data DIR", "check --data DIR --repair", "check --data sound --from DIR",
		"resume --data DIR --no-evidence", "resume --data sound --from DIR",
		"backup new --data DIR", "backup DIR --data sound",
		"restore DIR --data new", "restore backup --data DIR",
		"backup backup --data DIR --follow",
		"token create ci --scope read --data DIR", "token list --data DIR", "token revoke 3f9a0c41d7be --data DIR",
		"witness add " + key + " " + url + " --data DIR",
	}
	// Nothing but the file "format" need mean the same in a later format.
	for name, lay := range map[string]func(path string) error{
		"like-ours": func(path string) error { return os.CopyFS(path, os.DirFS(filepath.Join(dir, "sound"))) },
		"unlike-ours": func(path string) error {
			return os.CopyFS(path, fstest.MapFS{"ledger.v2": {Data: []byte("entries")}, "creation-unfinished": {}})
		},
	} {
		path := filepath.Join(dir, name)
		must.Do(t, lay(path))
		must.Do(t, os.WriteFile(filepath.Join(path, "format"), []byte(newer+"\n"), 0o600))
		for _, line := range lines {
			line, before := strings.ReplaceAll(line, " DIR", " "+name), filesOf(t, path)
			if said, status := run(line, "POCC_URL="+url); status != exitTrouble || !strings.Contains(said, newer) {
				t.Errorf("%s exits with %d, and says %q", line, status, said)
			}
			if !maps.Equal(before, filesOf(t, path)) {
				t.Errorf("%s has changed the folder", line)
			}
		}
	}
	path := filepath.Join(dir, "witness")
	must.Do(t, must.Get(witness.OpenFolder(path, ""))(t).Close())
	must.Do(t, os.WriteFile(filepath.Join(path, "format"), []byte(newer), 0o600))
	before := filesOf(t, path)
	if said, status := run("witness --data witness --log sound/trust.policy --listen 127.0.0.1:0"); status != exitTrouble || !strings.Contains(said, newer) || !maps.Equal(before, filesOf(t, path)) {
		t.Errorf("a witness exits with %d, and says %q", status, said)
	}
	if _, err := os.Stat(filepath.Join(dir, "new")); err == nil {
		t.Error("a copy was begun")
	}
}
