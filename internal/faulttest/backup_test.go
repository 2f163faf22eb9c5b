//go:build linux && (amd64 || arm64)

package faulttest

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
)

// backingUp follows a ledger on a sound disk. What that has promised binds the backup from
// its next update.
func backingUp(r *run) judge {
	source := ledgertest.StartIn(r.t, scratch(r.t), httpapi.Options{})
	s := &story{promises: promises[reopened]{disk: r.disk}, t: r.t, client: source.Dial()}
	s.step = func(do func() error) { must.Do(r.t, do()) }
	r.start = func() error {
		_, err := r.child.tell(order{Do: "backup", Dir: r.dir(), Source: source.Dir, URL: source.Config.URL, Token: source.Config.Token})
		return err
	}
	update := func() error {
		_, err := r.child.tell(order{Do: "update"})
		if err == nil {
			s.settle()
		}
		return err
	}
	// A backup that follows tries again without a restart. It may fail, but not pretend.
	r.afterFailure = func(call) {
		r.disk.mend()
		if update() == nil {
			r.recovered = r.disk.now()
		}
	}

	s.say(1500, "a", "b", "c")
	s.erase("a")
	token := s.grant("revoked")
	r.step(r.launch)
	r.step(update)
	s.sayInTwo("d")
	s.erase("b")
	s.grant("kept")
	r.step(update)
	r.restart()
	s.revoke(token)
	s.say(70<<10, "e")
	r.step(update)

	return func(t *testing.T, point int, folder func() string) {
		if binding := s.at(point); binding != nil {
			judgeBackup(t, folder(), binding)
		}
		dir, from := folder(), backup.Source{Log: s.client, Dir: source.Dir}
		to := must.Get(backup.Open(ctx, dir, from, options))(t)
		must.Do(t, errors.Join(to.Update(ctx, from), to.Close()))
		judgeBackup(t, dir, s.at(math.MaxInt))
	}
}

// judgeBackup lifts the hold, which must be there, since under it no content is served.
func judgeBackup(t *testing.T, dir string, binding []*promise[reopened]) {
	must.Do(t, os.Remove(filepath.Join(dir, "hold")))
	judgeLedger(t, dir, binding)
}
