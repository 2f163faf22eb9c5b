package bundle_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func TestContent(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	check := func(q api.BundleQuery, want map[string]string, members ...string) files {
		t.Helper()
		f, b := s.fetch(q)
		got := map[string]string{}
		for _, e := range b.Entries {
			if e.Action.Attached != nil {
				got[e.Action.ID] = string(e.Action.Attached.Data)
			}
		}
		members = append(members, "checkpoint", "evidence.jsonl", "packet.json", "packet.sig", "summary.txt", "verifier.txt")
		if names := slices.Sorted(maps.Keys(f)); !maps.Equal(got, want) || !slices.Equal(names, slices.Sorted(slices.Values(members))) {
			t.Errorf("got %v in %v, want %v in %v", got, names, want, members)
		}
		for name, data := range f {
			if want["claim"] == "" && bytes.Contains(data, []byte("green")) {
				t.Errorf("%s gives content away", name)
			}
		}
		return f
	}
	check(api.BundleQuery{Subject: theRun.Subject}, nil)
	before := check(theRun, map[string]string{"claim": "the sky is green", "plan": "paint it"}, "content/1", "content/2", "content/salts.json")

	must.Get(s.c.Authority().Record(t.Context(), client.Erase(client.ID("claim"))))(t)
	// An erasure also holds for a bundle as of a time before it.
	for _, checkpoint := range []string{"", string(before["checkpoint"])} {
		q := api.BundleQuery{Subject: theRun.Subject, Content: true, Checkpoint: checkpoint}
		if salts := check(q, map[string]string{"plan": "paint it"}, "content/2", "content/salts.json")["content/salts.json"]; string(salts) != "{}" {
			t.Errorf("the erased salt remains: %s", salts)
		}
	}
}

func TestWords(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	must.Get(s.c.Authority().Record(t.Context(), client.Revoke(ann.DID(), time.Unix(1e9, 0))))(t)
	f, b := s.fetch(theRun)
	if want := (bundle.Counts{Matches: 2, Challenges: 1, KeyStatements: 1, Thefts: 1, Entries: 5, Content: 2}); b.Count() != want {
		t.Errorf("got %+v, want %+v", b.Count(), want)
	}
	if _, refusal := b.KeyOf(ann.DID()); refusal == nil {
		t.Error("a revoked key can still sign")
	}
	wantText(t, string(f["verifier.txt"]), findings(b), "1 report of a stolen key", "It does not show:", "nothing was left out", "after entry 5", "content of 3 of")
	matching, context, _ := strings.Cut(string(f["summary.txt"]), "Context:")
	wantText(t, matching, `"claim"`, "the sky is green", `depends on "claim"`)
	wantText(t, context, `"doubt"`, "stolen since 2001")
}

func TestWhatAgentsWroteIsEscaped(t *testing.T) {
	const trick = "x\x1b[2J\u202e\r\nFORGED"
	s := newSite(t, httpapi.Options{})
	s.record(ann, "id\u202e", client.Assert(client.Text(trick)), client.InRun("run\u202e"), client.Label("label\u202e"))
	s.record(ann, "next", client.Reason(client.Bytes([]byte("\xff\x1b"))), client.InRun("run\u202e"), client.DependsOn(client.ID("id\u202e")))
	f, _ := s.fetch(api.BundleQuery{Subject: api.Subject{Run: "run\u202e"}, Content: true})
	wantText(t, string(f["summary.txt"]), "FORGED", "label")
	for _, name := range []string{"summary.txt", "verifier.txt"} {
		text := string(f[name])
		if strings.Contains(text, "\nFORGED") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
			t.Errorf("%s is not safe to print: %q", name, text)
		}
	}
}

func TestKeyThatActedBeforeItWasBound(t *testing.T) {
	s := newSite(t, httpapi.Options{}).withRun()
	must.Get(s.c.Authority().Record(t.Context(), client.Bind("eve", ann.DID(), schema.Possession(origin, "eve", ann))))(t)
	must.Get(s.c.Named("eve", ann).Record(t.Context(), client.Rotate(keyOf(3))))(t)
	for agent, matches := range map[string]int{ann.DID(): 2, "eve": 1} {
		_, b := s.fetch(api.BundleQuery{Subject: api.Subject{Agent: agent}})
		if key, _ := b.KeyOf("eve"); b.Count().Matches != matches || b.Count().KeyStatements != 2 || key != keyOf(3).Public() {
			t.Errorf("%s: got %+v", agent, b.Count())
		}
	}
}
