package audit_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

// A sender writes a file as some web server or proxy would.
type sender func(w http.ResponseWriter, file []byte)

func plainly(w http.ResponseWriter, file []byte) { _, _ = w.Write(file) }

func gzipped(file []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(file)
	_ = w.Close()
	return packed.Bytes()
}

func encodedAs(encoding string, encode func([]byte) []byte) sender {
	return func(w http.ResponseWriter, file []byte) {
		w.Header().Set("Content-Encoding", encoding)
		plainly(w, encode(file))
	}
}

func firstHalf(file []byte) []byte { return file[:len(file)/2] }

// website is a static server, which sends the files whose paths have a prefix in its own way.
func website(t *testing.T, files forge.Files, prefix string, send sender) audit.Source {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path[1:]; {
		case files[path] == nil:
			http.NotFound(w, r)
		case strings.HasPrefix(path, prefix):
			send(w, files[path])
		default:
			plainly(w, files[path])
		}
	}))
	t.Cleanup(server.Close)
	return must.Get(client.NewConn(client.Config{URL: server.URL, RetryFor: -1}))(t)
}

func TestGzipThatWasNotAskedFor(t *testing.T) {
	must.Do(t, run(t, website(t, logOf(260), "", encodedAs("gzip", gzipped))))
}

// eachReader has an audit, a monitor and a mirror that know the log at one size read it from a source.
func eachReader(t *testing.T, known forge.Files, source audit.Source, check func(error)) {
	t.Helper()
	_, err := audit.Run(t.Context(), source, policy, audit.Options{Since: checkpointOf(known)})
	check(err)
	w := newWatch(t, policy)
	w.pass(known)
	check(w.fail(source))
	checkpoint, err := audit.FetchCheckpoint(t.Context(), source, policy)
	if err == nil {
		err = newMirror(t, known).Update(t.Context(), source, checkpoint)
	}
	check(err)
}

func wantNoVerdict(t *testing.T, err error, cause string) {
	t.Helper()
	_, isFault := errors.AsType[*audit.Fault](err)
	if err == nil || isFault || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "altered") {
		t.Errorf("got %v (a fault: %t), want no verdict, because of %q", err, isFault, cause)
	}
}

func TestFilesDamagedInTransitAreNoFault(t *testing.T) {
	t.Parallel()
	page := func(size int) []byte { return fmt.Appendf(nil, "%-*s", size, "<html>Sign in</html>") }
	for name, c := range map[string]struct {
		send  sender
		cause string
	}{
		"another encoding":  {encodedAs("br", bytes.Clone), `content encoding "br"`},
		"gzip cut short":    {encodedAs("gzip", func(f []byte) []byte { return firstHalf(gzipped(f)) }), "unexpected EOF"},
		"gzip not declared": {func(w http.ResponseWriter, f []byte) { plainly(w, gzipped(f)) }, "still compressed"},
		"cut short":         {func(w http.ResponseWriter, f []byte) { plainly(w, f[:len(f)-5]) }, "cut short"},
		"an empty body":     {func(http.ResponseWriter, []byte) {}, "it is empty"},
		"a long page":       {func(w http.ResponseWriter, _ []byte) { plainly(w, page(40_000)) }, "HTML page"},
		"a page as long":    {func(w http.ResponseWriter, f []byte) { plainly(w, page(len(f))) }, "HTML page"},
		"a redirect":        {func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusFound) }, "no redirect"},
		"not there yet":     {func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusNotFound) }, "404"},
		"a broken connection": {func(w http.ResponseWriter, f []byte) {
			w.Header().Set("Content-Length", fmt.Sprint(len(f)))
			plainly(w, firstHalf(f))
		}, "did not arrive whole"},
	} {
		for _, prefix := range []string{"checkpoint", "tile/0/", "tile/1/", "tile/entries/"} {
			t.Run(name+" for "+prefix, func(t *testing.T) {
				source := website(t, logOf(260), prefix, c.send)
				eachReader(t, logOf(3), source, func(err error) { wantNoVerdict(t, err, c.cause) })
			})
		}
	}
}

func TestNoCutOfACheckpointIsAFault(t *testing.T) {
	files := logOf(2)
	for note := files[merkle.CheckpointPath]; len(note) > 1; note = note[:len(note)-1] {
		files[merkle.CheckpointPath] = note[:len(note)-2]
		wantUndecided(t, run(t, files), client.ErrUnreadable)
	}
}

func TestAlterationShowsThroughAnyTransport(t *testing.T) {
	for name, with := range map[string]string{"as long": `"f5"`, "longer": `"e5555"`, "shorter": `"e"`} {
		t.Run(name, func(t *testing.T) {
			files := logOf(9)
			files["tile/entries/000.p/9"] = replace(files["tile/entries/000.p/9"], `"e5"`, with)
			wantFault(t, run(t, website(t, files, "", encodedAs("gzip", gzipped))), 5, "it was altered")
		})
	}
}

func TestStaleCheckpointIsNoFault(t *testing.T) {
	cached := logOf(300)
	maps.Copy(cached, logOf(5))
	for cause, source := range map[string]audit.Source{
		"a cache may be holding": serve(t, cached),
		"this copy lags":         website(t, logOf(5), "", plainly),
	} {
		eachReader(t, logOf(300), source, func(err error) { wantNoVerdict(t, err, cause) })
	}
	// The ledger itself says that it lacks the entries.
	eachReader(t, logOf(300), serve(t, logOf(5)), func(err error) { wantCutShort(t, err, policy, 300) })
}

func TestForkShowsBehindAStaleCheckpoint(t *testing.T) {
	files := logOf(300)
	maps.Copy(files, logOf(4, entryOf(thought("other"), agent, noon)))
	source := website(t, files, "", plainly)
	eachReader(t, logOf(300), source, func(err error) { wantFork(t, err, policy, "two histories") })
}

func TestGenesisOfNewerRules(t *testing.T) {
	newer := charter
	newer.Rules = 2
	genesis := replace(genesisOf(newer), `"rules":2`, `"rules":2,"shards":4`)
	wantUndecided(t, run(t, forge.Log(signer, [][]byte{genesis, entries(2)[1]})), audit.ErrNewerRules)
}
