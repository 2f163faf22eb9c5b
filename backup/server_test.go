package backup_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

// servedAt returns the site's folder as a source whose log is at a URL, and that is given no token.
func (s site) servedAt(url string) backup.Source {
	from := must.Get(backup.OpenServer(s.Dir, client.Config{URL: url, RetryFor: time.Nanosecond}))(s.t)
	s.t.Cleanup(func() { must.Do(s.t, from.Close()) })
	return from
}

func (s site) openBackup(from backup.Source) *backup.Copy {
	to := must.Get(backup.Open(s.t.Context(), s.backup, from, quiet))(s.t)
	s.t.Cleanup(func() { must.Do(s.t, to.Close()) })
	return to
}

func TestTheBackupsTokenDoesNoMoreAndEndsWithTheServer(t *testing.T) {
	s, ctx := serve(t, t.TempDir()), t.Context()
	// The server gets a new port at each start.
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must.Get(url.Parse(s.Config.URL))(t))
	}, Transport: &http.Transport{DisableKeepAlives: true}})
	defer front.Close()
	from := s.servedAt(front.URL)
	to := s.openBackup(from)
	token := must.Get(os.ReadFile(filepath.Join(s.Dir, auth.BackupFile)))(t)
	holder := must.Get(client.NewConn(client.Config{URL: front.URL, Token: string(token)}))(t)
	must.Get(holder.Fetch(ctx, "tile/entries/000.p/1"))(t)
	for _, path := range []string{"v1/actions", "v1/actions/pocc:genesis/content", "v1/tokens"} {
		if _, err := holder.Fetch(ctx, path); !errors.Is(err, problem.Unauthorized) {
			t.Errorf("%s gives %v", path, err)
		}
	}

	s.Restart()
	if _, err := holder.Fetch(ctx, "tile/entries/000.p/1"); !errors.Is(err, problem.Unauthorized) {
		t.Errorf("after a restart the old token gives %v", err)
	}
	s.say("a", 1)
	must.Do(t, to.Update(ctx, from))
	if !holdsText(t, s.backup, "a0") {
		t.Error("the backup has not gone on after the restart")
	}
}

func TestOnlyAServerThatMayComeBackIsDown(t *testing.T) {
	s := serve(t, t.TempDir())
	copied := serve(t, s.copyByHand())
	to := s.openBackup(s.live())
	copied.say("a", 1)
	answering := func(status int) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
		}))
		t.Cleanup(server.Close)
		return server
	}
	hangingUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer hangingUp.Close()
	brotli := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "br")
		_, _ = w.Write([]byte("not to be decoded"))
	}))
	defer brotli.Close()
	for name, c := range map[string]struct {
		url  string
		down bool
	}{
		"no answer": {hangingUp.URL, true}, "502": {answering(502).URL, true}, "503": {answering(503).URL, true},
		"500": {answering(500).URL, true},
		"403": {answering(403).URL, false}, "404": {answering(404).URL, false}, "unreadable": {brotli.URL, false},
		"another ledger": {serve(t, t.TempDir()).Config.URL, false}, "another folder": {copied.Config.URL, false},
	} {
		if err := to.Update(t.Context(), s.servedAt(c.url)); err == nil || errors.Is(err, backup.ErrDown) != c.down {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestTheMetricShowsOnlyAPassThatWasReported(t *testing.T) {
	s, ctx := serve(t, t.TempDir()), t.Context()
	isFresh := func() bool {
		metrics := string(must.Get(s.Dial().Fetch(ctx, "metrics"))(t))
		_, value, found := strings.Cut(metrics, "\npocc_backup_finished_timestamp_seconds ")
		if !found {
			t.Fatal("the metric is absent, so no alert would see a backup that never ran")
		}
		return !strings.HasPrefix(value, "0\n")
	}
	from := s.servedAt(s.Config.URL)
	must.Do(t, s.openBackup(from).Update(ctx, from))
	if isFresh() {
		t.Error("reading the log counts as a backup")
	}
	must.Do(t, from.ReportPass(ctx))
	if !isFresh() {
		t.Error("the pass does not show")
	}
}
