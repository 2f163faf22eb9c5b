package bench_test

import (
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/nginxtest"
)

func TestFsckAcceptsAMirrorBehindNginx(t *testing.T) {
	dir, url := nginxtest.Start(t, "")
	l := ledgertest.Start(t, httpapi.Options{})
	mirror := must.Get(audit.OpenMirror(audit.Folder(dir)))(t)
	defer mirror.Close()
	mirror.Keep = 0
	for _, size := range []uint64{2, 255, 256, 257, 600, 601} {
		growLog(t, l, size)
		must.Do(t, mirror.Update(t.Context(), l.Dial(), l.Ledger.Checkpoint()))
		if err := runFsck(t, l, url); err != nil {
			t.Errorf("size %d: %v", size, err)
		}
	}
}
