package content

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// EndFile lies beside the data file, and repeats how long that is known to have been.
const EndFile = "content-end"

// An endMark exposes a data file that has been replaced by an older copy, in which newer content
// would read as never stored. It is written once the data is durable, and needs no sync: after a
// power cut it is behind or unreadable, and then shows nothing.
//
//	owner (8) | committed length (8) | CRC (4)
type endMark struct{ file *os.File }

// openEndMark refuses a data file, with the given header, that has been longer.
func openEndMark(dataPath string, h header) (*endMark, error) {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(dataPath), EndFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	m := &endMark{file}
	length, err := m.read(h.owner)
	switch {
	case err == nil && length > h.committed:
		err = fmt.Errorf("%s is an older copy, and lacks content that was acknowledged; put the newer one back, "+
			"or use `poccd restore`. To go on without that content, delete %s", dataPath, file.Name())
	case err == nil && length < h.committed:
		err = m.write(h)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return m, nil
}

// read returns 0 for a mark that is absent, torn or another ledger's.
func (m *endMark) read(owner uint64) (int64, error) {
	mark := make([]byte, 16+crcSize)
	if _, err := m.file.ReadAt(mark, 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if !intact(mark) || binary.BigEndian.Uint64(mark) != owner {
		return 0, nil
	}
	return int64(binary.BigEndian.Uint64(mark[8:])), nil
}

func (m *endMark) write(h header) error {
	mark := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, h.owner), uint64(h.committed))
	_, err := m.file.WriteAt(sealed(mark), 0)
	return err
}
