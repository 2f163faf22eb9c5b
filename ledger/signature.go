package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/merkle"
)

// signatureFile keeps the last signed checkpoint, under which the log stays provable if its key is lost.
const signatureFile = "head.sig"

// packCheckpoint writes one of the log's checkpoints as its size, root and signature. All such
// records have one length, which fits a disk sector, and they sort by size.
func packCheckpoint(c merkle.Checkpoint) []byte {
	note := c.Bare()
	signature := note[strings.LastIndexByte(note, ' ')+1:]
	return fmt.Appendf(nil, "%020d %s %s", c.Size, c.Root, signature)
}

// unpackCheckpoint returns the note that a record stands for, unverified. It is empty if there is no record.
func unpackCheckpoint(origin string, record []byte) string {
	fields := strings.Fields(string(record))
	if len(fields) != 3 {
		return ""
	}
	size, err := strconv.ParseUint(fields[0], 10, 64)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s\n%d\n%s\n\n— %s %s\n", origin, size, fields[1], origin, fields[2])
}

// A signatureWriter overwrites a folder's [signatureFile] in place. It syncs only when it is closed, so
// it costs a commit one small write. A crash of the process loses nothing that was published; after a
// power cut the file may hold an earlier checkpoint.
type signatureWriter struct {
	dir  string
	file *os.File // nil until the first write
}

func (w *signatureWriter) write(c merkle.Checkpoint) error {
	record := packCheckpoint(c)
	if w.file == nil {
		if err := w.open(record); err != nil {
			return err
		}
	}
	_, err := w.file.WriteAt(record, 0)
	return err
}

// open first replaces a file that has not the length of a record, so that no later write changes that.
func (w *signatureWriter) open(record []byte) (err error) {
	path := filepath.Join(w.dir, signatureFile)
	if info, err := os.Stat(path); err != nil || info.Size() != int64(len(record)) {
		if err := shelf.Dir(w.dir).Write(signatureFile, record); err != nil {
			return err
		}
	}
	w.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	return err
}

func (w *signatureWriter) close() error {
	if w.file == nil {
		return nil
	}
	return errors.Join(w.file.Sync(), w.file.Close())
}
