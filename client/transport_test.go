package client_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

// rewrite changes the body of the ledger's answer, and adds headers.
func rewrite(change func([]byte) []byte, header ...string) fault {
	return func(pass func() (*http.Response, error)) (*http.Response, error) {
		response, err := pass()
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		return reply(response.StatusCode, string(change(body)), header...)(nil)
	}
}

func gzipped(body []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(body)
	_ = w.Close()
	return packed.Bytes()
}

// calls are the kinds of request, each of which verifies its answer in its own way.
func (w world) calls() map[string]func() error {
	ctx, id := w.t.Context(), w.record(client.Assert(words)).Action.ID
	config := w.server.Config
	config.Transport = w.proxy
	return map[string]func() error{
		"dial":    func() error { _, err := client.Dial(ctx, config); return err },
		"refresh": func() error { _, err := w.Refresh(ctx); return err },
		"get":     func() error { _, err := w.Get(ctx, id); return err },
		"prove":   func() error { _, err := w.Prove(ctx, id); return err },
		"append":  func() error { _, err := w.Append(ctx, w.sign(client.Assert(words))); return err },
	}
}

func TestAnswersDamagedInTransitAreNoEvidence(t *testing.T) {
	w := newWorld(t)
	for call, do := range w.calls() {
		w.proxy.next(rewrite(gzipped, "Content-Encoding", "gzip"))
		if err := do(); err != nil {
			t.Errorf("%s with gzip: %v", call, err)
		}
		for name, spoil := range map[string]fault{
			"another encoding":  rewrite(bytes.Clone, "Content-Encoding", "br"),
			"gzip not declared": rewrite(gzipped),
			"half of it":        rewrite(func(body []byte) []byte { return body[:len(body)/2] }),
			"all but its end":   rewrite(func(body []byte) []byte { return body[:len(body)-5] }),
			"a page":            reply(http.StatusOK, "<html>Sign in</html>"),
			"nothing":           reply(http.StatusOK, ""),
			"an empty object":   reply(http.StatusOK, "{}"),
			"a redirect":        reply(http.StatusFound, "", "Location", "/elsewhere"),
		} {
			w.proxy.next(spoil)
			if err := do(); err == nil || errors.Is(err, client.ErrEvidence) {
				t.Errorf("%s with %s: got %v, want an error that is no evidence", call, name, err)
			}
		}
	}
}

func TestCachedCheckpointIsNoEvidence(t *testing.T) {
	w := newWorld(t)
	cached := w.Checkpoint().Note
	newest := w.record(client.Assert(words)).Checkpoint
	w.proxy.next(reply(http.StatusOK, cached))
	_, err := w.Refresh(t.Context())
	wantOnly(t, err, client.ErrStale)
	if w.Checkpoint().Head != newest.Head {
		t.Error("the client went back to the cached checkpoint")
	}
}

func TestNoCutOfAProofIsEvidence(t *testing.T) {
	w := newWorld(t)
	file := bytes.TrimSpace(w.record(client.Assert(words)).Proof().Marshal())
	for length := range len(file) {
		_, err := client.VerifyProof(w.Policy(), file[:length])
		wantOnly(t, err, client.ErrUnreadable)
	}
}

func TestNewerFormatsAreNoEvidence(t *testing.T) {
	w := newWorld(t)
	record := w.record(client.Assert(words))
	proof := record.Proof()
	_, err := client.VerifyProof(w.Policy(), bytes.Replace(proof.Marshal(), []byte("@v1"), []byte("@v2"), 1))
	wantOnly(t, err, client.ErrNewerFormat)

	// The log signs a tree whose second entry is of a type that this release does not know.
	retype := func(text []byte) []byte { return bytes.Replace(text, []byte(`"ASSERT"`), []byte(`"PONDER"`), 1) }
	proof.Entry = retype(proof.Entry)
	tree := merkle.NewTree()
	tree.Append(proof.Hashes[0])
	tree.Append(merkle.LeafHash(proof.Entry))
	logKey := must.Get(identity.ReadKey(w.server.Dir + "/log.key"))(t)
	proof.Checkpoint = must.Get(merkle.NewSigner(w.Origin(), logKey))(t).Sign(tree.Head()).Note
	_, err = client.VerifyProof(w.Policy(), proof.Marshal())
	wantOnly(t, err, client.ErrNewerFormat)

	for note, want := range map[string]error{proof.Checkpoint: client.ErrNewerFormat, record.Checkpoint.Note: client.ErrEvidence} {
		w.proxy.next(lie(func(f *api.Found) { f.Action, f.Checkpoint = jsontext.Value(retype(f.Action)), note }))
		_, err = w.Get(t.Context(), record.Action.ID)
		wantOnly(t, err, want)
	}
}
