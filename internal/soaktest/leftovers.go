package soaktest

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
)

// CutShort reports what the index of a dead server shows that it was doing. A fold or a merge
// shows only once it has written part of its segment, so this misses some.
func CutShort(t testing.TB, dir string) (fold, merge bool) {
	db := must.Get(bbolt.Open(filepath.Join(dir, "index.db"), 0, &bbolt.Options{ReadOnly: true}))(t)
	defer db.Close()
	must.Do(t, db.View(func(tx *bbolt.Tx) error {
		watermark := binary.BigEndian.Uint64(tx.Bucket([]byte("meta")).Get([]byte("segments of " + dag.Layout)))
		var covered uint64
		err := tx.ForEach(func(name []byte, _ *bbolt.Bucket) (err error) {
			var start, end uint64
			if strings.HasPrefix(string(name), "topics") {
				_, err = fmt.Sscanf(string(name), "topics %d to %d", &start, &end)
			}
			if end > watermark {
				fold = true
			} else {
				covered += end - start
			}
			return err
		})
		merge = covered > watermark
		return err
	}))
	return fold, merge
}
