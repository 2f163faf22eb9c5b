package bundle_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// swapping answers each request for a bundle with one zip.
type swapping struct {
	http.RoundTripper
	zip []byte
}

func (s swapping) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path != "/v1/bundle" {
		return s.RoundTripper.RoundTrip(r)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(s.zip)), Request: r}, nil
}

func TestFetchRefusesAnotherBundleThanItAskedFor(t *testing.T) {
	s, dir := newSite(t, httpapi.Options{}).withRun(), t.TempDir()
	old, _ := s.fetch(theRun)
	s.Stop()
	must.Do(t, os.CopyFS(dir, os.DirFS(s.Dir)))
	s.Restart()
	s.c = s.Dial()
	s.record(ann, "here", client.Reason(client.Text("here")))
	current, _ := s.fetch(theRun)
	fork := site{Ledger: ledgertest.StartIn(t, dir, httpapi.Options{}), t: t}
	fork.c = fork.Dial()
	fork.record(ann, "there", client.Reason(client.Text("there")))
	forked, _ := fork.fetch(theRun)

	given := func(f files, q api.BundleQuery) error {
		config := s.Config
		config.Transport = swapping{config.Transport, f.zip(t)}
		_, _, err := bundle.Fetch(t.Context(), must.Get(client.Dial(t.Context(), config))(t), q)
		return err
	}
	asOf := func(f files) api.BundleQuery {
		return api.BundleQuery{Subject: theRun.Subject, Checkpoint: string(f["checkpoint"])}
	}
	must.Do(t, given(current, theRun))
	must.Do(t, given(old, asOf(old)))
	wantError(t, given(current.with("summary.txt", nil), theRun), "summary.txt", "missing")
	wantError(t, given(current, api.BundleQuery{Subject: api.Subject{Run: "other"}}), "packet.json", "asked about")
	if err := given(old, theRun); !errors.Is(err, client.ErrStale) {
		t.Errorf("an older bundle: %v", err)
	}
	wantError(t, given(old, asOf(current)), "checkpoint", "not the one")
	if _, ok := errors.AsType[*client.EvidenceError](given(forked, theRun)); !ok {
		t.Errorf("a bundle of a fork: %v", given(forked, theRun))
	}
}
