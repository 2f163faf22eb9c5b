package bundle

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/problem"
)

// members are the files of a bundle, by name.
type members map[string][]byte

// IsZip reports whether a file begins as a bundle does.
func IsZip(start []byte) bool { return bytes.HasPrefix(start, []byte("PK")) }

// CheckArrived returns an error that matches [client.ErrUnreadable] for a file that was damaged in transit,
// such as a zip that was cut short. Such a file shows nothing about the ledger.
func CheckArrived(file []byte) error {
	// The record that ends a zip has 22 bytes, and a comment of up to 65,535.
	const endRecord, endSize, maxComment = "PK\x05\x06", 22, 0xffff
	end := file[max(0, len(file)-endSize-maxComment):]
	at := bytes.LastIndex(end, []byte(endRecord))
	if IsZip(file) && (at < 0 || len(end)-at < endSize) {
		return fmt.Errorf("%w: the zip is cut short; fetch it again", client.ErrUnreadable)
	}
	return client.CheckArrived(file)
}

var errTooLarge = problem.New(problem.TooLarge,
	"a bundle takes up to %d MiB, or %d MiB unpacked, and this one would take more; leave content out, or choose a shorter period", MaxZipSize>>20, MaxSize>>20)

func (m members) zip(modified time.Time) ([]byte, error) {
	var file bytes.Buffer
	w, size := zip.NewWriter(&file), 0
	packer, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	w.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		packer.Reset(out)
		return packer, nil
	})
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if size += len(m[name]); size > MaxSize || file.Len() > MaxZipSize {
			return nil, errTooLarge
		}
		member, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified})
		if err == nil {
			_, err = member.Write(m[name])
		}
		if err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil || file.Len() <= MaxZipSize {
		return file.Bytes(), err
	}
	return nil, errTooLarge
}

// earlyLimits are for the members that are unpacked before the policy has vouched for anything.
var earlyLimits = map[string]uint64{packetFile: 16 << 20, signatureFile: 1 << 10, checkpointFile: 1 << 20}

// An archive is a zip whose table of contents is within the limits.
type archive map[string]*zip.File

// maxMembers has room for each entry's content, and for what is counted twice or in error.
const maxMembers = MaxEntries + 2000

var errTooManyMembers = fmt.Errorf("it lists more members than %d entries can have, which is the limit", MaxEntries)

// A headerLimit stops package zip, which has no limit of its own, in a table of contents that
// is too long. That takes five times its size in memory.
type headerLimit struct {
	file   io.ReaderAt
	left   int
	opened bool
}

func (h *headerLimit) ReadAt(p []byte, offset int64) (int, error) {
	n, err := h.file.ReadAt(p, offset)
	if !h.opened {
		if h.left -= bytes.Count(p[:n], []byte("PK\x01\x02")); h.left < 0 {
			return 0, errTooManyMembers
		}
	}
	return n, err
}

// openArchive unpacks nothing. Package zip holds each member to the size that it states.
func openArchive(file []byte) (archive, error) {
	if len(file) > MaxZipSize {
		return nil, failf("", "the file is over %d MiB, the limit for a bundle", MaxZipSize>>20)
	}
	source := &headerLimit{file: bytes.NewReader(file), left: maxMembers}
	r, err := zip.NewReader(source, int64(len(file)))
	if source.opened = true; source.left < 0 {
		return nil, &Error{Err: errTooManyMembers}
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, failf("", "the file is not a whole zip: %w", err)
	}
	a, room := archive{}, uint64(MaxSize)
	for _, f := range r.File {
		switch name := strings.TrimSuffix(f.Name, "/"); {
		case !fs.ValidPath(name) || strings.ContainsAny(name, `\:`):
			return nil, failf(f.Name, "its path could lead out of the folder that it is unpacked in")
		case f.Mode().IsDir() && f.UncompressedSize64 == 0: // zip programs add these
			continue
		case !f.Mode().IsRegular():
			return nil, failf(f.Name, "it is not a plain file")
		case a[f.Name] != nil:
			return nil, failf(f.Name, "it is there twice")
		case f.UncompressedSize64 > cmp.Or(earlyLimits[f.Name], MaxSize) && f.UncompressedSize64 <= room:
			return nil, failf(f.Name, "it is over %d KiB, which is its limit", earlyLimits[f.Name]>>10)
		case f.UncompressedSize64 > room:
			return nil, failf(f.Name, "with it, the bundle unpacks to over %d MiB, which is the limit", MaxSize>>20)
		}
		a[f.Name], room = f, room-f.UncompressedSize64
	}
	return a, nil
}

func (a archive) read(name string) ([]byte, error) {
	f := a[name]
	if f == nil {
		for _, other := range slices.Sorted(maps.Keys(a)) {
			if strings.HasSuffix(other, "/"+name) {
				return nil, failf(name, "it is missing, though there is %.200q; zip the folder's files, not the folder", other)
			}
		}
		return nil, failf(name, "it is missing")
	}
	r, err := f.Open()
	if err != nil {
		return nil, &Error{Member: name, Err: err}
	}
	defer r.Close()
	data := bytes.NewBuffer(make([]byte, 0, f.UncompressedSize64+bytes.MinRead))
	if _, err := data.ReadFrom(r); err != nil {
		return nil, &Error{Member: name, Err: fmt.Errorf("it is damaged: %w", err)}
	}
	return data.Bytes(), nil
}

// HashOf returns [Bundle.Hash] as records spell it, or "" for a file that is no bundle. It
// verifies nothing.
func HashOf(file []byte) string {
	a, err := openArchive(file)
	if err != nil {
		return ""
	}
	packet, err := a.read(packetFile)
	if err != nil {
		return ""
	}
	return Digest(sha256.Sum256(packet))
}
