package backup_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

var (
	quiet = ledger.Options{Logger: slog.New(slog.DiscardHandler)}
	alice = identity.KeyFromSeed([32]byte{1})
)

// A site is a running ledger, and the folder of its backup.
type site struct {
	*ledgertest.Ledger
	t      *testing.T
	backup string
}

func serve(t *testing.T, dir string) site {
	return site{ledgertest.StartIn(t, dir, httpapi.Options{}), t, filepath.Join(t.TempDir(), "backup")}
}

// say records n actions, whose ids are a word and a number, and whose texts say the same.
func (s site) say(word string, n int) {
	s.t.Helper()
	c := s.Dial()
	var batch []*schema.Signed
	for i := range n {
		id := fmt.Sprint(word, i)
		batch = append(batch, must.Get(c.Agent(alice).Sign(client.Assert(client.Text("text of "+id+".")), client.WithID(id)))(s.t))
	}
	must.Get(c.AppendBatch(s.t.Context(), batch))(s.t)
}

func (s site) erase(id string) {
	s.t.Helper()
	must.Get(s.Dial().Authority().Record(s.t.Context(), client.State(schema.Statement{Type: schema.ContentErase, TargetID: id})))(s.t)
}

func (s site) live() backup.Source {
	return backup.Source{Log: must.Get(client.NewConn(s.Config))(s.t), Dir: s.Dir}
}

func (s site) tryBackUp(dir string) error {
	to, err := backup.Open(s.t.Context(), dir, s.live(), quiet)
	if err != nil {
		return err
	}
	defer func() { must.Do(s.t, to.Close()) }()
	return to.Update(s.t.Context(), s.live())
}

func (s site) backUp() {
	s.t.Helper()
	must.Do(s.t, s.tryBackUp(s.backup))
}

func (s site) export() string {
	dir := s.t.TempDir()
	must.Do(s.t, audit.Copy(s.t.Context(), audit.Folder(dir), s.Dial(), s.Server.Ledger.Checkpoint(), func(uint64, uint64) {}))
	return dir
}

func (s site) note() string { return s.Server.Ledger.Checkpoint().Note }

// source opens a folder until the test ends.
func source(t *testing.T, dir string) *backup.Source {
	s := must.Get(backup.OpenSource(dir, quiet))(t)
	t.Cleanup(func() { must.Do(t, s.Close()) })
	return &s
}

func (s site) restore() string {
	s.t.Helper()
	dir, from := s.t.TempDir(), must.Get(backup.OpenSource(s.backup, quiet))(s.t)
	must.Get(backup.Restorer{Dir: dir, Options: quiet}.Run(s.t.Context(), from))(s.t)
	must.Do(s.t, from.Close())
	return dir
}

// copyByHand copies the folder of a ledger that it stops for that.
func (s site) copyByHand() string {
	dir := s.t.TempDir()
	s.Stop()
	must.Do(s.t, os.CopyFS(dir, os.DirFS(s.Dir)))
	s.Restart()
	return dir
}

func holdsText(t *testing.T, dir, id string) bool {
	return bytes.Contains(must.Get(os.ReadFile(filepath.Join(dir, "content.dat")))(t), []byte("text of "+id+"."))
}

func (s site) tryAppend() error {
	_, err := s.Dial().Agent(alice).Record(s.t.Context(), client.Assert(client.Text("one more")))
	return err
}
