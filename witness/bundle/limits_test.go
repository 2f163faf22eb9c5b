package bundle_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// listing returns a zip whose table of contents has one empty folder, many times over.
func listing(t *testing.T, count int) []byte {
	file := files{}.zip(t, &zip.FileHeader{Name: "a/"})
	start, end := bytes.Index(file, []byte("PK\x01\x02")), bytes.Index(file, []byte("PK\x05\x06"))
	tail := file[end:]
	binary.LittleEndian.PutUint16(tail[8:], uint16(count))
	binary.LittleEndian.PutUint16(tail[10:], uint16(count))
	binary.LittleEndian.PutUint32(tail[12:], uint32(count*(end-start)))
	return slices.Concat(file[:start], bytes.Repeat(file[start:end], count), tail)
}

func TestABundlePastALimitIsRefusedInLittleMemory(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	f, _ := s.fetch(theRun)
	packet := []byte(`{"files":{"":""`)
	for i := range int64(3 * bundle.MaxEntries) {
		packet = append(strconv.AppendInt(append(packet, `,"`...), i, 36), `":""`...)
	}
	stating := func(name string, size uint64) []byte {
		return f.with(name, nil).zip(t, &zip.FileHeader{Name: name, UncompressedSize64: size})
	}
	for name, c := range map[string]struct {
		file   []byte
		member string
		limit  uint64
	}{
		"a large file":     {make([]byte, bundle.MaxZipSize+1), "", 1 << 20},
		"a large member":   {stating("evidence.jsonl", bundle.MaxSize), "evidence.jsonl", 1 << 20},
		"a large packet":   {stating("packet.json", 17<<20), "packet.json", 1 << 20},
		"too many entries": {f.with("evidence.jsonl", bytes.Repeat([]byte("\n"), 1<<20)).sealed(t, s.Authority).zip(t), "evidence.jsonl", 4 << 20},
		"too many members": {listing(t, 1_000_000), "", 40 << 20},
		"too many listed":  {f.with("packet.json", append(packet, "}}"...)).zip(t), "packet.json", 8 << 20},
	} {
		badinput.Within(t, name, c.limit, func() {
			_, err := bundle.Verify(c.file, s.Config.Policy)
			wantError(t, err, c.member, "limit")
		})
	}
	// There is room for each entry's content, and for the other members.
	_, err := bundle.Verify(listing(t, bundle.MaxEntries+20), s.Config.Policy)
	wantError(t, err, "packet.json", "missing")
}
