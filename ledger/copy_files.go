package ledger

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

// A FileWatch notices that a file which a restore needs has been deleted, replaced or cut short
// while the ledger is open. The ledger itself would go on with the file that it has opened.
type FileWatch struct {
	ledger *Ledger
	// seen has each file that the ledger keeps open, as it was at the last check. None ever shrinks.
	seen map[string]os.FileInfo
}

// WatchFiles begins to watch the folder of a copy.
func (l *Ledger) WatchFiles() (*FileWatch, error) {
	w := &FileWatch{ledger: l, seen: map[string]os.FileInfo{}}
	return w, w.Check()
}

// Check names the first file that is lost, if any.
func (w *FileWatch) Check() error {
	folder := w.ledger.folder
	for _, name := range []string{logFile, contentFile, headFile} {
		now, err := os.Stat(folder.path(name))
		if err != nil {
			return err
		}
		before, seen := w.seen[name]
		if seen && (!os.SameFile(before, now) || now.Size() < before.Size()) {
			return fmt.Errorf("%s has been replaced or cut short", folder.path(name))
		}
		w.seen[name] = now
	}
	for _, name := range slices.AppendSeq([]string{formatFile, holdFile}, maps.Keys(w.ledger.purges.list())) {
		info, err := os.Stat(folder.path(name))
		if err != nil {
			return err
		}
		if info.Size() == 0 {
			return fmt.Errorf("%s is empty", folder.path(name))
		}
	}
	return nil
}
