package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

// grow appends n actions, and returns the head after them.
func (s site) grow(prefix string, n int) merkle.Head {
	s.t.Helper()
	var batch strings.Builder
	for i := range n {
		batch.WriteString(s.sign(alice, fmt.Sprint(prefix, i)))
	}
	return must.Get(s.Config.Policy.Open(s.post("/v1/actions/batch", batch.String()).object(200).text("checkpoint")))(s.t).Head
}

func TestTreeAtOldAndNewSizes(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	old, newest := s.grow("old", 6), s.grow("new", 253)
	hashes, entries := s.get("/tile/0/000").is(200, binaryType), s.get("/tile/entries/000").is(200, binaryType)

	bundle := must.Get(merkle.TileAt(old.Size, merkle.EntryLevel, 0).Split(s.get("/tile/entries/000.p/7").is(200, binaryType)))(t)
	if !bytes.Equal(s.get("/tile/0/000.p/7").is(200, binaryType), hashes[:7*32]) || !bytes.HasPrefix(entries, merkle.MarshalBundle(bundle)) {
		t.Error("a partial tile of an old size is not the start of the full one")
	}
	for path, size := range map[string]int{"/tile/0/001.p/4": 4 * 32, "/tile/1/000.p/1": 32} {
		if got := len(s.get(path).is(200, binaryType)); got != size {
			t.Errorf("%s has %d bytes", path, got)
		}
	}
	for _, path := range []string{"/tile/0/001", "/tile/0/001.p/5", "/tile/1/000.p/2", "/tile/2/000.p/1", "/tile/entries/001.p/5", "/tile/0/000.p/256", "/tile/0/000.p/0", "/tile/8/x072/x057/x594/x037/x927/936"} {
		s.get(path).problem(404, "not_found")
	}

	inclusion := s.get("/v1/proofs/inclusion?index=3&size=7").object(200).named("hashes").hashes("hashes")
	must.Do(t, merkle.CheckInclusion(old, 3, merkle.LeafHash(bundle[3]), inclusion))
	consistency := s.get("/v1/proofs/consistency?from=7&to=260").object(200).named("hashes").hashes("hashes")
	must.Do(t, merkle.CheckConsistency(old, newest, consistency))
	for _, query := range []string{"inclusion?index=0&size=1", "consistency?from=7&to=7", "consistency?from=0&to=7"} {
		s.get("/v1/proofs/"+query).object(200).list("hashes", 0)
	}
}

func TestCaching(t *testing.T) {
	const forGood = ", max-age=604800, immutable"
	for publicRead, entries := range map[bool]string{false: "private", true: "public"} {
		s := newSite(t, httpapi.Options{PublicRead: publicRead})
		for path, want := range map[string]string{
			"/tile/0/000.p/1": "public" + forGood, "/tile/entries/000.p/1": entries + forGood,
			"/tile/0/000.p/2": "no-store", "/tile/entries/000.p/2": "no-store", "/checkpoint": "no-store", "/v1/actions/pocc:genesis": "no-store",
		} {
			s.get(path).hasHeader("Cache-Control", want)
		}
	}
}

func TestEntriesAreCompressedOnRequest(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.grow("a", 9)
	plain, packed := s.get("/tile/entries/000.p/10"), s.with("Accept-Encoding", "gzip").get("/tile/entries/000.p/10")
	plain.hasHeader("Content-Encoding", "")
	plain.hasHeader("Vary", "Accept-Encoding")
	packed.hasHeader("Content-Encoding", "gzip")
	if unpacked := must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(packed.is(200, binaryType))))(t)))(t); !bytes.Equal(unpacked, plain.body) {
		t.Error("the two bundles differ")
	}
	s.with("Accept-Encoding", "gzip").get("/tile/entries/000").problem(404, "not_found")
}
