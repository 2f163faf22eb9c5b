package bench_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

func TestLitewitnessCosignsTheLog(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	vkey, address := startLitewitness(t, l.Ledger.Info().Origin, l.Ledger.Info().LogKey)
	path := filepath.Join(l.Dir, ledger.PolicyFile)
	policy := must.Get(merkle.AddWitness(must.Get(os.ReadFile(path))(t), "lite", vkey, address, ""))(t)
	must.Do(t, os.WriteFile(path, policy, 0o644))
	// After a restart, the ledger learns from a 409 where the witness stands.
	for _, sizes := range [][]uint64{{2, 3, 4, 7}, {256, 300}} {
		l.Restart()
		for _, size := range sizes {
			growLog(t, l, size)
			file := must.Get(l.Dial().Prove(t.Context(), fmt.Sprint("claim-", size-1)))(t).Proof().Marshal()
			if got := must.Get(client.VerifyProof(l.Config.Policy, file))(t).Checkpoint; got.Size != size || len(got.Witnesses) != 1 {
				t.Errorf("at %d, the checkpoint of %d is %s", size, got.Size, got.Vouching())
			}
		}
	}
}

func TestLitewitnessPausesAnOldSnapshot(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	vkey, address := startLitewitness(t, l.Ledger.Info().Origin, l.Ledger.Info().LogKey)
	l.Stop()
	old, rival := t.TempDir(), t.TempDir()
	must.Do(t, os.CopyFS(rival, os.DirFS(l.Dir)))
	forked := ledgertest.StartIn(t, rival, httpapi.Options{})
	growLog(t, forked, 5)
	forked.Stop()
	policy := must.Get(os.ReadFile(filepath.Join(l.Dir, ledger.PolicyFile)))(t)
	policy = must.Get(merkle.AddWitness(policy, "lite", vkey, address, ""))(t)
	for _, dir := range []string{l.Dir, rival} {
		must.Do(t, os.WriteFile(filepath.Join(dir, ledger.PolicyFile), policy, 0o644))
	}
	must.Do(t, os.CopyFS(old, os.DirFS(l.Dir)))
	l.Restart()
	growLog(t, l, 5)
	must.Get(l.Witnesses.Await(t.Context(), 5))(t)
	l.Restart()
	must.Do(t, l.Ledger.Health())

	for name, dir := range map[string]string{"an old snapshot": old, "another history of the same size": rival} {
		stray := ledgertest.StartIn(t, dir, httpapi.Options{})
		if hold := stray.Ledger.Hold(); hold == nil || hold.Why != ledger.Paused {
			t.Fatalf("%s has the hold %+v", name, hold)
		}
		stray.Stop()
		if _, err := backup.Resume(t.Context(), dir, backup.Evidence{}, ledger.Options{}); !errors.Is(err, backup.ErrRefused) {
			t.Fatalf("resuming %s: %v", name, err)
		}
		must.Get(backup.Resume(t.Context(), dir, backup.Evidence{None: true}, ledger.Options{}))(t)
		stray.Restart()
		must.Do(t, stray.Ledger.Health())
	}
}

// startLitewitness builds and runs litewitness for one log, and returns its key and URL.
func startLitewitness(t *testing.T, origin, logKey string) (vkey, address string) {
	dir := must.Get(os.MkdirTemp("", "lite"))(t) // the path of a socket must be short
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	db, socket := filepath.Join(dir, "db"), filepath.Join(dir, "agent")
	for _, args := range [][]string{
		{"go", "build", "-o", dir, "filippo.io/torchwood/cmd/litewitness", "filippo.io/torchwood/cmd/witnessctl"},
		{filepath.Join(dir, "witnessctl"), "add-log", "-db", db, "-origin", origin},
		{filepath.Join(dir, "witnessctl"), "add-key", "-db", db, "-origin", origin, "-key", logKey},
	} {
		if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
	}
	// It cannot report a port that it was left to choose.
	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	must.Do(t, free.Close())
	vkey = start(t, `vkey=(\S+)[\s\S]*msg=listening`, filepath.Join(dir, "litewitness"),
		"-db", db, "-name", "example.com/lite", "-ssh-agent", socket, "-key", serveSSHAgent(t, socket), "-listen", free.Addr().String()).match[1]
	return vkey, "http://" + free.Addr().String()
}

// serveSSHAgent holds a key for one caller, and returns its fingerprint.
func serveSSHAgent(t *testing.T, socket string) string {
	key, keys := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), agent.NewKeyring()
	must.Do(t, keys.Add(agent.AddedKey{PrivateKey: key}))
	listener := must.Get(net.Listen("unix", socket))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_ = agent.ServeAgent(keys, conn) // it ends when the caller does
		}
	}()
	return ssh.FingerprintSHA256(must.Get(ssh.NewPublicKey(key.Public()))(t))
}

func TestTheWitnessCosignsATesseraLog(t *testing.T) {
	const name = "example.com/tessera"
	skey, vkey, err := note.GenerateKey(nil, name)
	must.Do(t, err)
	folder := must.Get(witness.OpenFolder(t.TempDir(), "example.com/ours"))(t)
	defer folder.Close()
	ours := must.Get(witness.New(folder.Cosigner, folder, slog.Default(), must.Get(merkle.LogPolicy("", vkey))(t)))(t)
	server := httptest.NewServer(ours.Handler())
	defer server.Close()
	policy := must.Get(merkle.ParsePolicy(must.Get(merkle.AddWitness(merkle.PolicyFile(vkey), "ours", folder.Cosigner.Key, server.URL, ""))(t)))(t)
	quorum := tessera.NewWitnessGroup(1, must.Get(tessera.NewWitness(folder.Cosigner.Key, must.Get(url.Parse(server.URL))(t)))(t))

	// After a restart, Tessera learns from a 409 where the witness stands.
	dir, size := t.TempDir(), uint64(0)
	for _, sizes := range [][]uint64{{1, 4, 7}, {300}} {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		log, shutdown, reader, err := tessera.NewAppender(ctx, must.Get(posix.New(ctx, posix.Config{Path: dir}))(t), tessera.NewAppendOptions().
			WithCheckpointSigner(must.Get(note.NewSigner(skey))(t)).WithWitnesses(quorum, nil).
			WithCheckpointInterval(100*time.Millisecond).WithBatching(256, time.Millisecond))
		must.Do(t, err)
		published := tessera.NewPublicationAwaiter(ctx, reader.ReadCheckpoint, 10*time.Millisecond)
		for _, want := range sizes {
			var added []tessera.IndexFuture
			for ; size < want; size++ {
				added = append(added, log.Add(ctx, tessera.NewEntry(fmt.Append(nil, size))))
			}
			for _, entry := range added {
				_, _, err = published.Await(ctx, entry)
				must.Do(t, err)
			}
			signed := must.Get(reader.ReadCheckpoint(ctx))(t)
			shown := must.Get(must.Get(witness.Remotes(policy))(t)[0].Newest(ctx, name))(t)
			theirs := must.Get(policy.Open(string(signed)))(t)
			if !quorum.Satisfied(signed) || theirs.Size != want || must.Get(policy.Open(shown))(t).Head != theirs.Head {
				t.Errorf("at %d, the log has published\n%sand the witness shows\n%s", want, signed, shown)
			}
		}
		must.Do(t, shutdown(ctx))
		stop()
	}
}
