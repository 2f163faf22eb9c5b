package httpapi_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

// A feed is a stream of server-sent events, read as a browser would.
type feed struct {
	t      *testing.T
	lines  *bufio.Reader
	lastID string
}

func (s site) follow(query string) *feed {
	s.t.Helper()
	response := s.send("GET", "/v1/feed?"+query, nil)
	s.t.Cleanup(func() { response.Body.Close() })
	answer{t: s.t, request: query, status: response.StatusCode, header: response.Header}.is(200, "text/event-stream")
	return &feed{t: s.t, lines: bufio.NewReader(response.Body)}
}

// block reads up to an empty line. It gives no data for a mark.
func (f *feed) block() (data []byte, err error) {
	for {
		line, err := f.lines.ReadString('\n')
		if err != nil || line == "\n" {
			return data, err
		}
		if name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); name == "id" {
			f.lastID = value
		} else {
			data = []byte(value)
		}
	}
}

// gives checks the action ids of the next events.
func (f *feed) gives(ids ...string) {
	f.t.Helper()
	for len(ids) > 0 {
		if data := must.Get(f.block())(f.t); data != nil {
			event := answer{t: f.t}.decode(data)
			if got := event.object("action").text("action_id"); got != ids[0] || fmt.Sprint(event.members["index"]) != f.lastID {
				f.t.Fatalf("event %s is %s, want %s", f.lastID, data, ids[0])
			}
			ids = ids[1:]
		}
	}
}

func (f *feed) ends() {
	f.t.Helper()
	if rest := must.Get(io.ReadAll(f.lines))(f.t); bytes.Contains(rest, []byte("data:")) {
		f.t.Errorf("it went on with %s", rest)
	}
}

// firstEvent returns the first event of a feed, or its refusal.
func (s site) firstEvent(target string) []byte {
	response := s.send("GET", target, nil)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return must.Get(io.ReadAll(response.Body))(s.t)
	}
	return must.Get((&feed{lines: bufio.NewReader(response.Body)}).block())(s.t)
}

func TestWhereAFeedStartsAndWhatItAdmits(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.post("/v1/actions/batch", s.sign(alice, "a1")+s.sign(bob, "b1")).object(200)
	feeds := map[*feed]string{
		s.follow(""):                           "a2 b2",
		s.follow("after=1"):                    "b1 a2 b2",
		s.follow("after=0&agent=" + bob.DID()): "b1 b2",
		s.follow("depends_on=a1"):              "b2",
		s.follow("from=2000-01-01T00:00:00Z"):  "pocc:genesis a1 b1 a2 b2",
		s.with("Last-Event-Id", "2").follow("after=0&from=2000-01-01T00:00:00Z"): "a2 b2",
	}
	s.post("/v1/actions", s.sign(alice, "a2")).object(201)
	s.post("/v1/actions", s.sign(bob, "b2", "a1")).object(201)
	for f, ids := range feeds {
		f.gives(strings.Fields(ids)...)
	}
	s.Stop()
	for f := range feeds {
		f.ends()
	}
}

func TestFeedResumesWhileAppendsGoOn(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	var ids []string
	var actions []*schema.Signed
	for i := range 120 {
		ids = append(ids, fmt.Sprint(i))
		actions = append(actions, must.Get(schema.Parse([]byte(s.sign(alice, ids[i]))))(t))
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for _, action := range actions {
			if _, err := s.Server.Ledger.Append(action); err != nil {
				t.Error(err)
			}
		}
	})
	last := "0"
	for start := 0; start < len(ids); start += 10 {
		f := s.with("Last-Event-Id", last).follow("")
		f.gives(ids[start : start+10]...)
		last = f.lastID
	}
	s.follow("after=0").gives(ids...) // more than a page
}

func TestFeedThatHadNoEventResumesAcrossARestart(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.grow("before", 2)
	f := s.follow("")
	must.Get(f.block())(t)
	s.Restart()
	f.ends()
	s.grow("missed", 2)
	s.with("Last-Event-Id", f.lastID).follow("").gives("missed0", "missed1")
}

func TestRevokingATokenEndsItsFeed(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	reader := s.grant(api.ScopeRead)
	f := reader.follow("")
	s.do("DELETE", "/v1/tokens/"+reader.tokenID(), nil).object(200)
	s.grow("since", 1)
	f.ends()
}

func TestRevokingATokenEndsTheFeedOfItsSession(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	admin := s.grant(api.ScopeAdmin)
	f := admin.session().follow("")
	s.do("DELETE", "/v1/tokens/"+admin.tokenID(), nil).object(200)
	s.grow("since", 1)
	f.ends()
}

func TestReaderThatNeverReadsHoldsUpNothing(t *testing.T) {
	var warnings bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))
	s := newSite(t, httpapi.Options{Ledger: ledger.Options{Logger: logger}})
	c := &schema.Content{Data: bytes.Repeat([]byte{0xff}, schema.MaxContentSize)} // more than sockets buffer
	must.Get(s.Server.Ledger.Append(must.Get(s.holding("large", c).With(c))(t)))(t)
	s.follow("after=0")
	s.grow("since", 3)
	if s.Stop(); warnings.Len() > 0 {
		t.Errorf("the shutdown had to give up waiting: %s", &warnings)
	}
}
