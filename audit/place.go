package audit

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	placeFile   = "place.json"
	journalFile = "journal"
	lockFile    = "lock"
)

// A place is a monitor's folder. Its checkpoint is what the log is held to. Its journal
// spares the next start a replay, and is only a cache: each entry's leaf hash, and what
// the rules remember of it.
type place struct {
	dir     string
	lock    *flock.Flock
	file    *os.File
	journal *bufio.Writer
	// unsaved says that the journal has grown past the checkpoint.
	unsaved bool
	saved
}

// saved is the content of placeFile.
type saved struct {
	Checkpoint string         `json:"checkpoint"`
	Genesis    *schema.Signed `json:"genesis"`
	// The journal's first Length bytes have the checksum CRC, and reach the checkpoint.
	Layout string `json:"journal_layout"`
	Length int64  `json:"journal_length"`
	CRC    uint32 `json:"journal_crc32"`
}

func openPlace(dir string) (_ *place, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	// A monitor makes its lock first, so a journal without one is somebody's own file.
	if begun := has(lockFile) && (len(entries) == 1 || has(journalFile)); len(entries) > 0 && !begun && !has(placeFile) {
		return nil, fmt.Errorf("%s is not empty, and is not a monitor's folder; name a new one", dir)
	}
	p := &place{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := p.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is in use by another monitor; give each its own folder", dir)
	}
	if err == nil {
		p.saved, err = textfile.Load(filepath.Join(dir, placeFile), 1<<20, readSaved)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		p.file, err = os.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, p.lock.Close())
	}
	p.journal = bufio.NewWriter(p.file)
	return p, nil
}

func readSaved(file []byte) (s saved, _ error) {
	if err := json.Unmarshal([]byte(textfile.Trim(file)), &s); err != nil || s.Genesis == nil || s.Checkpoint == "" {
		return s, errors.New("damaged; restore it, since a monitor that starts anew cannot see what was rewritten before")
	}
	return s, nil
}

// add writes an entry to the journal. It counts only once [place.save] has followed.
func (p *place) add(record *dag.Record, leaf merkle.Hash) {
	packed := record.Pack()
	item := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(make([]byte, 0, 512), uint16(len(packed))), uint16(len(record.Topics)))
	item = append(append(item, leaf[:]...), packed...)
	for _, topic := range record.Topics {
		item = append(item, topic[:]...)
	}
	_, _ = p.journal.Write(item) // save reports the error
	p.unsaved = true
	p.Length, p.CRC = p.Length+int64(len(item)), crc32.Update(p.CRC, crc32.IEEETable, item)
}

// load passes on what the journal holds, unless it is damaged or of another release.
func (p *place) load(add func(*dag.Record, merkle.Hash)) error {
	sum := crc32.NewIEEE()
	if n, err := io.Copy(sum, io.NewSectionReader(p.file, 0, p.Length)); err != nil || n != p.Length || sum.Sum32() != p.CRC || p.Layout != dag.Layout {
		return p.forget()
	}
	r := bufio.NewReaderSize(io.NewSectionReader(p.file, 0, p.Length), 1<<20)
	for index := uint64(0); ; index++ {
		var head [4 + merkle.HashSize]byte
		if _, err := io.ReadFull(r, head[:]); errors.Is(err, io.EOF) {
			return p.file.Truncate(p.Length)
		}
		size, topics := int(binary.BigEndian.Uint16(head[0:])), int(binary.BigEndian.Uint16(head[2:]))
		item := make([]byte, size+topics*dag.TopicSize)
		if _, err := io.ReadFull(r, item); err != nil {
			return err
		}
		record := &dag.Record{Node: dag.Unpack(index, string(item[:size]))}
		for rest := item[size:]; len(rest) > 0; rest = rest[dag.TopicSize:] {
			record.Topics = append(record.Topics, dag.Topic(rest))
		}
		add(record, merkle.Hash(head[4:]))
	}
}

// forget empties the journal.
func (p *place) forget() error {
	p.Length, p.CRC = 0, 0
	return p.file.Truncate(0)
}

// save notes that the journal has reached a checkpoint.
func (p *place) save(checkpoint merkle.Checkpoint, genesis *schema.Signed) error {
	p.Checkpoint, p.Genesis, p.Layout = checkpoint.Note, genesis, dag.Layout
	file, err := json.Marshal(p.saved)
	if err = errors.Join(err, p.journal.Flush(), p.file.Sync()); err != nil {
		return err
	}
	err = durable.Replace(filepath.Join(p.dir, placeFile), 0o600, durable.Bytes(file))
	p.unsaved = err != nil
	return err
}

func (p *place) close() error { return errors.Join(p.file.Close(), p.lock.Close()) }
