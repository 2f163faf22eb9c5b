package bench_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"
	tiles "github.com/transparency-dev/tessera/api"
	tessera "github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestFsckAcceptsTheLog(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	// At 256 the first tile fills and level 1 begins.
	for _, size := range []uint64{1, 2, 255, 256, 257, 512, 600} {
		growLog(t, l, size)
		if err := runFsck(t, l, l.Config.URL); err != nil {
			t.Errorf("size %d: %v", size, err)
		}
	}
}

func TestFsckRejectsOneChangedByte(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	growLog(t, l, 300)
	if err := runFsck(t, l, damagingProxy(t, l, "/nothing")); err != nil {
		t.Fatalf("through a proxy that changes nothing: %v", err)
	}
	for path, want := range map[string]string{
		"/checkpoint":            "checkpoint",
		"/tile/0/000":            "tile/0/000",
		"/tile/0/001.p/44":       "tile/0/001.p/44",
		"/tile/1/000.p/1":        "tile/1/000.p/1",
		"/tile/entries/000":      "000", // a hash tile above it no longer fits
		"/tile/entries/001.p/44": "tile/0/001.p/44",
	} {
		if err := runFsck(t, l, damagingProxy(t, l, path)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with a byte of %s changed: got %.200v, want an error that names %s", path, err, want)
		}
	}
}

// growLog appends assertions until the log has the given size.
func growLog(t *testing.T, l *ledgertest.Ledger, size uint64) {
	t.Helper()
	key, info := identity.KeyFromSeed([32]byte{1}), l.Ledger.Info()
	var batch []*schema.Signed
	for i := l.Ledger.Checkpoint().Size; i < size; i++ {
		batch = append(batch, must.Get(schema.Sign(schema.Action{
			ID: fmt.Sprint("claim-", i), Type: schema.Assert, Agent: key.DID(),
			Timestamp: schema.FormatTime(info.Time.Time), ContentHash: schema.HashOf(nil),
		}, key, info.Origin))(t))
	}
	must.Get(l.Dial().AppendBatch(t.Context(), batch))(t)
	if got := l.Ledger.Checkpoint().Size; got != size {
		t.Fatalf("the log has %d entries, want %d", got, size)
	}
}

// runFsck checks the log served at address, with none of this project's code.
func runFsck(t *testing.T, l *ledgertest.Ledger, address string) error {
	t.Helper()
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	fetcher := must.Get(tessera.NewHTTPFetcher(must.Get(url.Parse(address))(t), &http.Client{Transport: transport}))(t)
	fetcher.SetAuthorizationHeader("Bearer " + l.Config.Token)
	verifier := must.Get(note.NewVerifier(l.Ledger.Info().LogKey))(t)
	// A worker stops at its first bad tile, and Check hangs if none is left.
	return fsck.New(verifier.Name(), verifier, fetcher, leafHashesOfBundle, fsck.Opts{N: 3}).Check(t.Context())
}

func leafHashesOfBundle(data []byte) ([][]byte, error) {
	var bundle tiles.EntryBundle
	if err := bundle.UnmarshalText(data); err != nil {
		return nil, err
	}
	hashes := make([][]byte, len(bundle.Entries))
	for i, entry := range bundle.Entries {
		hashes[i] = rfc6962.DefaultHasher.HashLeaf(entry)
	}
	return hashes, nil
}

// damagingProxy returns the address of a proxy that flips one bit in the answer
// for path.
func damagingProxy(t *testing.T, l *ledgertest.Ledger, path string) string {
	t.Helper()
	target := must.Get(url.Parse(l.Config.URL))(t)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Transport: l.Config.Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Set("Accept-Encoding", "identity") // or gzip's checksum would catch the change first
		},
		ModifyResponse: func(answer *http.Response) error {
			if answer.Request.URL.Path != path {
				return nil
			}
			defer answer.Body.Close()
			body, err := io.ReadAll(answer.Body)
			if err != nil {
				return err
			}
			body[len(body)-10] ^= 1
			answer.Body = io.NopCloser(bytes.NewReader(body))
			return nil
		},
	})
	t.Cleanup(server.Close)
	return server.URL
}
