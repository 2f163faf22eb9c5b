package client_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

// firstEvents passes on what edit makes of a feed's first n events, and hangs up.
func firstEvents(n int, edit func(events []string) string) fault {
	return func(pass func() (*http.Response, error)) (*http.Response, error) {
		response, err := pass()
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		events, lines := make([]string, n), bufio.NewReader(response.Body)
		for i := range events {
			for !strings.HasSuffix(events[i], "\n\n") {
				line, err := lines.ReadString('\n')
				if err != nil {
					return nil, err
				}
				events[i] += line
			}
		}
		return reply(http.StatusOK, edit(events))(nil)
	}
}

func TestFollowHasNoGapOrRepeat(t *testing.T) {
	for name, filter := range map[string]api.Filter{"all": {}, "filtered": {Run: "r"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).redial(patient)
			add := func(id string) {
				addTo(t, w.server, client.WithID(id), client.InRun("r"))
				if filter.Run != "" {
					addTo(t, w.server)
				}
			}
			for _, id := range []string{"before", "a", "b", "c"} {
				add(id)
			}
			must.Get(w.Refresh(t.Context()))(t)
			w.proxy.next(
				firstEvents(2, func(e []string) string { return e[0] + e[1][:100] }), loseRequest, reply(http.StatusBadGateway, ""),
				firstEvents(2, func(e []string) string { return ": a proxy's comment\n\n" + e[0] + strings.TrimSuffix(e[1], "\n") }),
			)
			var got []*client.Record
			for r, err := range w.Follow(t.Context(), filter, 1) {
				must.Do(t, err)
				if got = append(got, r); len(got) == 5 {
					break
				}
				switch r.Action.ID {
				case "c":
					add("live")
				case "live":
					w.server.Restart()
					add("restarted")
				}
			}
			if wantAll(t, got, idOf, "a b c live restarted"); string(must.Get(got[4].Data())(t)) != "words" {
				t.Error("an event lacks its content")
			}
		})
	}
}

func TestFollowEnds(t *testing.T) {
	w := newWorld(t).redial(patient)
	w.record(client.Assert(words))
	w.record(client.Assert(words))
	for name, edit := range map[string]func([]string) string{
		"forged content": func(e []string) string { return strings.Replace(e[0], "words", "lies", 1) },
		"a forged entry": func(e []string) string { return strings.Replace(e[0], `"received_at":"2`, `"received_at":"1`, 1) },
		"a gap":          func(e []string) string { return "id: 1\n\n" + e[1] },
		"a repeat":       func(e []string) string { return e[0] + e[0] },
		"not JSON":       func([]string) string { return "id: 1\ndata: <html>\n\n" },
	} {
		t.Run(name, func(t *testing.T) {
			w.proxy.next(firstEvents(2, edit), reply(http.StatusTeapot, ""))
			_, err := collect(w.Follow(t.Context(), api.Filter{}, 0))
			wantOnly(t, err, client.ErrEvidence)
		})
	}
	w.proxy.next()

	// endsAfter interferes once the feed has given its one event.
	endsAfter := func(feed iter.Seq2[*client.Record, error], interfere func(), want error) {
		t.Helper()
		next, stop := iter.Pull2(feed)
		defer stop()
		_, err, _ := next()
		must.Do(t, err)
		interfere()
		_, err, _ = next()
		wantOnly(t, err, want)
		if _, _, more := next(); more {
			t.Error("the feed went on after its error")
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	endsAfter(w.Follow(ctx, api.Filter{}, 1), cancel, context.Canceled)

	token := must.Get(w.CreateToken(t.Context(), api.Grant{Name: "reader", Scopes: []api.Scope{api.ScopeRead}}))(t)
	reader := w.redial(func(c *client.Config) { c.Token, c.RetryFor = token.Secret, time.Minute })
	endsAfter(reader.Follow(t.Context(), api.Filter{}, 1), func() {
		must.Get(w.server.Dial().RevokeToken(t.Context(), token.ID))(t)
		addTo(t, w.server)
	}, problem.Unauthorized)
}

// mute answers, and then says nothing until its request is given up.
type mute struct{ context.Context }

func (m mute) Read([]byte) (int, error) { <-m.Done(); return 0, m.Err() }

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestFollowPacesItself(t *testing.T) {
	w := newWorld(t)
	info, checkpoint := must.Get(w.Fetch(t.Context(), "v1/ledger"))(t), w.Checkpoint().Note
	for name, tc := range map[string]struct {
		says           string
		stalls, endure bool
		least, most    int // connections in 100 seconds
	}{
		"hangs up at once":    {"", false, false, 10, 40},
		"is not a feed":       {"<html>\n\n</html>\n\n", false, false, 10, 40},
		"greets and hangs up": {"id: 0\n\n", false, true, 50, 101},
		"greets and is dead":  {"id: 0\n\n", true, true, 3, 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
				defer cancel()
				connections := 0
				server := transportFunc(func(r *http.Request) (*http.Response, error) {
					if body, ok := map[string]string{"/v1/ledger": string(info), "/checkpoint": checkpoint}[r.URL.Path]; ok {
						return reply(http.StatusOK, body)(nil)
					}
					if connections++; connections > tc.most {
						cancel()
					}
					body := io.Reader(strings.NewReader(tc.says))
					if tc.stalls {
						body = io.MultiReader(body, mute{r.Context()})
					}
					return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
				})
				c := must.Get(client.Dial(ctx, client.Config{URL: "http://ledger.test", Policy: w.server.Config.Policy, Transport: server}))(t)
				_, err := collect(c.Follow(ctx, api.Filter{}, 0))
				if err == nil || errors.Is(err, context.DeadlineExceeded) != tc.endure || connections < tc.least || connections > tc.most {
					t.Errorf("%d connections, and then %v", connections, err)
				}
			})
		})
	}
}
