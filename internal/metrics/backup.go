package metrics

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pocc-ledger/pocc/ledger"
)

// backedUpFile holds, in a database, the time of its last backup in Unix seconds.
const backedUpFile = "backed-up"

// lastBackup is when a backup last reported a pass. Nodes keep that in their database, since a job
// tells only one of them, and a node may restart between two dumps.
type lastBackup struct {
	ledger *ledger.Ledger
	// unix is 0 until there has been one.
	unix atomic.Int64
}

func (b *lastBackup) set(now time.Time) error {
	if files, shared := b.ledger.Files(); shared {
		if err := files.Write(backedUpFile, strconv.AppendInt(nil, now.Unix(), 10)); err != nil {
			return err
		}
	}
	b.unix.Store(now.Unix())
	return nil
}

// get returns the last time that it has seen if the database does not answer.
func (b *lastBackup) get() float64 {
	if files, shared := b.ledger.Files(); shared && !b.ledger.Stats().CutOff {
		file, _ := files.Read(backedUpFile) // one that cannot be read holds no number
		if unix, err := strconv.ParseInt(string(file), 10, 64); err == nil {
			b.unix.Store(unix)
		}
	}
	return float64(b.unix.Load())
}
