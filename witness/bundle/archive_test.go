package bundle_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math"
	"os"
	"testing"

	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// These have no packet, so any attempt to read one would give another error.
func TestRefusedBeforeUnpacking(t *testing.T) {
	link := &zip.FileHeader{Name: "summary.txt"}
	link.SetMode(fs.ModeSymlink | 0o777)
	for _, c := range []struct {
		header *zip.FileHeader
		want   string
	}{
		{&zip.FileHeader{Name: "../up"}, "could lead out"},
		{&zip.FileHeader{Name: "../up/"}, "could lead out"},
		{&zip.FileHeader{Name: "content/../../up"}, "could lead out"},
		{&zip.FileHeader{Name: "/top"}, "could lead out"},
		{&zip.FileHeader{Name: `..\up`}, "could lead out"},
		{&zip.FileHeader{Name: "c:top"}, "could lead out"},
		{&zip.FileHeader{Name: "checkpoint"}, "twice"},
		{link, "not a plain file"},
		{&zip.FileHeader{Name: "content/1", UncompressedSize64: bundle.MaxSize}, "the limit"},
		{&zip.FileHeader{Name: "content/1", UncompressedSize64: math.MaxUint64}, "the limit"},
	} {
		_, err := bundle.Trust{}.Verify(files{"checkpoint": []byte("x")}.zip(t, c.header))
		wantError(t, err, c.header.Name, c.want)
	}
	for want, file := range map[string][]byte{"the limit": make([]byte, bundle.MaxZipSize+1), "not a whole zip": []byte("PK\x03\x04")} {
		_, err := bundle.Trust{}.Verify(file)
		wantError(t, err, "", want)
	}
}

func TestMemberLargerThanItSays(t *testing.T) {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	must.Get(must.Get(w.CreateRaw(&zip.FileHeader{Name: "packet.json", CompressedSize64: 5000, UncompressedSize64: 10}))(t).Write(make([]byte, 5000)))(t)
	must.Do(t, w.Close())
	_, err := bundle.Trust{}.Verify(file.Bytes())
	wantError(t, err, "packet.json", "damaged")
}

func TestUnpackedAndZippedAgain(t *testing.T) {
	s, dir := newSite(t, httpapi.Options{}).withRun(), t.TempDir()
	f, want := s.fetch(theRun)
	file := f.zip(t)
	must.Do(t, os.CopyFS(dir+"/bundle", must.Get(zip.NewReader(bytes.NewReader(file), int64(len(file))))(t)))
	again := func(dir string) (*bundle.Bundle, error) {
		var file bytes.Buffer
		w := zip.NewWriter(&file)
		must.Do(t, w.AddFS(os.DirFS(dir))) // with an entry for each folder
		must.Do(t, w.Close())
		return bundle.Verify(file.Bytes(), s.Config.Policy)
	}
	if got := must.Get(again(dir + "/bundle"))(t); got.Hash != want.Hash {
		t.Errorf("its hash has become %x, from %x", got.Hash, want.Hash)
	}
	_, err := again(dir)
	wantError(t, err, "packet.json", "zip the folder's files, not the folder")
}
