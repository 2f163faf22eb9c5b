package httpapi_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

// A leakTest collects all that a server says, but for its good answers.
type leakTest struct {
	site
	refusals strings.Builder
}

func (l *leakTest) try(s site, method, target, body string) {
	if got := s.do(method, target, strings.NewReader(body)); got.status >= 400 {
		fmt.Fprintf(&l.refusals, "%s %v\n", bytes.TrimSpace(got.body), got.header)
	}
}

// misplace sends a secret to every route, in every place where it does not belong.
func (l *leakTest) misplace(secret string) {
	escaped, quoted := url.QueryEscape(secret), fmt.Sprintf("%q", secret)
	for route, rule := range contract {
		method, pattern, _ := strings.Cut(route, " ")
		path, _, _ := strings.Cut(rule.path, "?")
		if prefix, suffix, wild := strings.Cut(pattern, "*"); wild {
			l.try(l.site, method, prefix+escaped+strings.TrimPrefix(suffix, "*"), "")
		}
		for _, tail := range []string{"/x/" + escaped, "?" + escaped, "?limit=" + escaped + "&cursor=" + escaped + "&agent_id=" + escaped} {
			l.try(l.site, method, path+tail, "")
		}
		if method == "GET" {
			continue
		}
		for _, body := range []string{secret, quoted, "{" + quoted + ":1}", "{" + quoted + ":1," + quoted + ":2}"} {
			l.try(l.site, method, path, body)
		}
		for _, member := range []string{"agent_id", "public_key", "scopes", "time", "valid_seconds"} {
			l.try(l.site, method, path, `{"`+member+`":`+quoted+`}`)
		}
	}
	action := l.sign(alice, "misplaced")
	l.try(l.site, "POST", "/v1/actions", strings.Replace(action, alice.DID(), secret, 1))
	l.try(l.site, "POST", "/v1/actions", strings.Replace(action, "{", `{"metadata":{"note":`+quoted+`},`, 1))
	l.try(l.site, "POST", "/v1/actions/batch", strings.Replace(action, `"misplaced"`, quoted, 1))
	for _, header := range []string{"Authorization", "Last-Event-Id", "Pocc-Salt", "Content-Type", "X-Forwarded-For"} {
		l.try(l.with(header, secret), "GET", "/v1/feed?after=999", "")
		l.try(l.with(header, secret), "PUT", "/v1/actions/said/content", "x")
	}
	l.try(l.as(secret+"x"), "GET", "/v1/actions", "")
}

// mangle sends content in each way that gets it refused.
func (l *leakTest) mangle(c *schema.Content) {
	good, text, salt := l.saying("other", c), string(c.Data), hex.EncodeToString(c.Salt)
	bodies := []string{good[:strings.Index(good, text)+len(text)], text, `"` + text + `"`, `{"content":"` + text + `"}`}
	for _, change := range [][2]string{
		{text, text + "x"}, {text, text + `\ud83d`}, {text, text + "\xff"}, {text, text + "\n"}, {text, text + `"`}, {text, text + `\x`},
		{`"` + text + `"`, `["` + text + `"]`}, {`"` + text + `"`, `{"a":"` + text + `"}`}, {`"text"`, `"base64"`}, {`"text"`, `"txt"`},
		{`"text"`, `"text":"","text"`}, {salt, salt + "0"}, {salt, salt + "zz"}, {`"other"`, `"forged"`}, {`"ASSERT"`, `"NONE"`},
	} {
		bodies = append(bodies, strings.Replace(good, change[0], change[1], 1))
	}
	for _, body := range bodies {
		for route, rule := range contract {
			if method := methodsOf(route)[0]; method != "GET" {
				l.try(l.site, method, rule.path, body)
			}
		}
	}
	l.try(l.with("Pocc-Salt", salt), "PUT", "/v1/actions/said/content", text+"x")
	l.try(l.with("Pocc-Salt", salt+"0"), "PUT", "/v1/actions/said/content", text)
}

func TestNoSecretReachesALogOrARefusal(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	s := newSite(t, httpapi.Options{Ledger: ledger.Options{Logger: slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}})
	s.AddWitnesses(1, "", nil)
	l := &leakTest{site: s}
	keyIn := func(file []byte) string { return strings.Fields(string(file))[3] }
	content := schema.Salted([]byte("the patient's own words"))
	code, invitation := strings.Split(s.linkCode(), `"`)[3], s.post("/api/invitations", `{"agent_id":"coder"}`).object(201).text("invitation")
	secrets := map[string]string{
		"the admin's token": s.token, "a token": s.withRate(1).token, "a session": s.session().token, "a code": code, "an invitation": invitation,
		"an agent's key": keyIn(alice.PEM()), "the authority's key": keyIn(s.Authority.PEM()),
		"the log's key": keyIn(must.Get(os.ReadFile(filepath.Join(s.Dir, "log.key")))(t)),
		"content":       string(content.Data), "content in base64": base64.StdEncoding.EncodeToString(content.Data), "a salt": hex.EncodeToString(content.Salt),
	}

	s.post("/v1/actions?witnessed=true", s.saying("said", content)).object(201)
	s.get("/v1/bundle?action=said&content=true").is(200, "application/zip")
	l.mangle(content)
	l.misplace(s.token)
	l.misplace(secrets["an agent's key"])
	l.try(s, s.token, "/v1/actions", "")
	for _, body := range []string{`{"code":"` + code + `x"}`, `{"code":["` + code + `"]}`, `{"code":"` + code, `{"code":"` + code + `"}`, `{"code":"` + code + `"}`} {
		l.try(s.as(""), "POST", "/v1/sessions", body)
		l.try(s.as(""), "POST", "/api/register", strings.NewReplacer(`"code"`, `"agent_id":"other","invitation"`, code, invitation).Replace(body))
	}
	// A fault of the server's own is logged in full.
	must.Do(t, os.WriteFile(filepath.Join(s.Dir, "tokens", schema.HashOf([]byte(secrets["a token"]))+".json"), []byte("damaged"), 0o600))
	l.try(s.as(secrets["a token"]), "GET", "/v1/actions/"+s.token, "")
	l.try(s, "GET", "/v1/tokens", "")
	metrics := s.metrics()
	s.Stop()

	if !strings.Contains(log.String(), `"level":"DEBUG"`) || !strings.Contains(log.String(), `"level":"ERROR"`) {
		t.Error("the log has no requests, or no failure")
	}
	for where, text := range map[string]string{"the log": log.String(), "a refusal": l.refusals.String(), "the metrics": metrics} {
		for name, secret := range secrets {
			// The first part is alike in all keys, and a quotation may be cut short.
			part := secret[len(secret)/2:][:8]
			if at := strings.Index(text, part); at >= 0 {
				t.Errorf("%s has %s: %s", where, name, text[max(at-200, 0):at+len(part)])
			}
		}
	}
}
