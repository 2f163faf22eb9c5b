package anchor_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

const first, records = "PR-2027-00001", "/api/v1/records"

func wantMembers(t *testing.T, got, want object) {
	t.Helper()
	for name, value := range want {
		if has, ok := got[name]; !ok || !reflect.DeepEqual(has, value) {
			t.Errorf("%s is %#v (present: %t), want %#v", name, has, ok, value)
		}
	}
}

func TestTheFiveCalls(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	contentType, body := form("bundle", string(s.fresh("ann")), "product_name", "Coder", "product_version", "1.0", "vendor", "Acme & Söhne")
	head := s.Server.Ledger.Checkpoint()
	root := fmt.Sprintf("sha256:%x", head.Root[:])

	status, posted := s.call("POST", records, s.token(api.ScopeAppend), contentType, body)
	if status != 201 {
		t.Fatalf("got %d %v", status, posted)
	}
	wantMembers(t, posted, object{
		"proof_record_id": first, "proofregister_uri": s.Config.URL + "/record/" + first, "root_hash": root, "tree_size": float64(head.Size),
		"product_name": "Coder", "product_version": "1.0", "vendor": "Acme & Söhne", "agent_id": "ann", "key": s.keys["ann"].DID(), "origin": head.Origin,
		"nist_pulse_index": nil, "nist_output_value": nil, "pes_score": nil, "proofstamp_id": nil,
		"status": "active", "revoked_at": nil, "revocation_reason": nil, "key_revoked": false, "created": true,
	})
	if submitted, anchored := schema.Instant(posted["submitted_at"].(string)), schema.Instant(posted["anchor_timestamp"].(string)); !submitted.After(noon) || !anchored.After(submitted) {
		t.Errorf("submitted at %v, and anchored at %v", submitted, anchored)
	}

	status, again := s.call("POST", records, s.Config.Token, contentType, body)
	if status != 200 || again["created"] != false || s.size() != head.Size+1 {
		t.Errorf("the same bundle again: %d %v, and the log has %d entries", status, again["created"], s.size())
	}
	delete(posted, "created")
	verdict := s.get(records + "/" + first + "/verify?root_hash=" + root)
	for _, got := range []object{again, verdict, s.get("/record/" + first), s.get(records + "/" + first), s.get(records)["items"].([]any)[0].(object)} {
		wantMembers(t, got, posted)
	}
	wantMembers(t, verdict, object{"valid": true})
	wantMembers(t, s.get(records+"/"+first+"/verify?root_hash=sha256:00"), object{"valid": false, "reason": "the record has another root hash"})

	_, revoked := s.call("POST", records+"/"+first+"/revoke", s.Config.Token, "application/json", `{"reason": "a slip"}`)
	want := object{"status": "revoked", "revocation_reason": "a slip", "revoked_at": revoked["revoked_at"], "root_hash": root}
	if at, _ := revoked["revoked_at"].(string); at <= posted["anchor_timestamp"].(string) {
		t.Errorf("revoked at %q", at)
	}
	_, twice := s.call("POST", records+"/"+first+"/revoke", s.Config.Token, "application/json", `{"reason": "another"}`)
	_, resubmitted := s.call("POST", records, s.Config.Token, contentType, body)
	for _, got := range []object{revoked, twice, resubmitted, s.get("/record/" + first)} {
		wantMembers(t, got, want)
	}
	wantMembers(t, s.get(records+"/"+first+"/verify"), object{"valid": false, "reason": "the record has been revoked"})
}

func TestRefusalsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	s.anchor(anchor.Submission{Bundle: s.fresh("ann")})
	zip, admin, appender := string(s.fresh("ann")), s.Config.Token, s.token(api.ScopeAppend)
	size := s.size()
	const revoke, attest, reason = records + "/" + first + "/revoke", "/api/v1/attestations", `{"reason": "why"}`
	for _, c := range []struct {
		request, token string
		// body is JSON, or else a form's names and values.
		body []string
		want string
	}{
		{"POST " + records, "", []string{"bundle", zip}, "401 unauthorized"},
		{"POST " + records, s.token(api.ScopeRead), []string{"bundle", zip}, "403 forbidden"},
		{"POST " + records, admin, []string{zip}, "400 bad_request send multipart"},
		{"POST " + records, admin, []string{"vendor", "acme"}, "400 bad_request send multipart"},
		{"POST " + records, admin, []string{"bundle", zip, "bundle", zip}, `400 bad_request the field "bundle" is unknown or repeated`},
		{"POST " + records, admin, []string{"bundle", zip, "pes_score", "9"}, `400 bad_request the field "pes_score"`},
		{"POST " + records, admin, []string{"bundle", zip, "vendor", "two\nlines"}, "400 bad_request product_name"},
		{"POST " + records, admin, []string{"bundle", zip, "vendor", "\xff"}, "400 bad_request"},
		{"POST " + records, admin, []string{"bundle", zip, "vendor", strings.Repeat("x", 5000)}, "400 bad_request product_name"},
		{"POST " + records, admin, []string{"bundle", "no zip"}, "422 invalid_bundle"},
		{"POST " + records, admin, []string{"bundle", zip[:len(zip)/2]}, "422 invalid_bundle"},
		{"POST " + records, admin, []string{"bundle", strings.Repeat("x", schema.MaxRequestSize)}, "413 too_large the register takes bundles of up to"},
		{"POST " + records + "?vendor=acme", admin, []string{"bundle", zip}, "400 bad_request"},
		{"POST " + revoke, "", []string{reason}, "401 unauthorized"},
		{"POST " + revoke, appender, []string{reason}, "403 forbidden"},
		{"POST " + revoke, admin, []string{`{}`}, "400 bad_request give a reason"},
		{"POST " + revoke, admin, []string{`{"reason": "two\nlines"}`}, "400 bad_request give a reason"},
		{"POST " + revoke, admin, []string{`{"reason": "` + strings.Repeat("x", 1001) + `"}`}, "400 bad_request give a reason"},
		{"POST " + revoke, admin, []string{`{"reason": "` + strings.Repeat("x", 100_000) + `"}`}, "400 bad_request give a reason"},
		{"POST " + revoke, admin, []string{`{"why": "so"}`}, "400 bad_request the body must be like"},
		{"POST " + revoke + "?witnessed=perhaps", admin, []string{reason}, "400 bad_request"},
		{"POST " + records + "/PR-2027-00002/revoke", admin, []string{reason}, "404 not_found"},
		{"POST " + attest, "", []string{`{"agent_id": "ann"}`}, "401 unauthorized"},
		{"POST " + attest, s.token(api.ScopeAppend, "bob"), []string{`{"agent_id": "ann"}`}, "403 forbidden"},
		{"POST " + attest, admin, []string{`{}`}, "400 bad_request"},
		{"POST " + attest, admin, []string{`{"agent_id": "nobody"}`}, "422 unknown_agent"},
		{"POST " + attest, admin, []string{`{"agent_id": "bob"}`}, "404 not_found the log has no action of bob"},
		{"POST " + attest, admin, []string{`{"agent_id": "` + s.Authority.DID() + `"}`}, "400 bad_request the authority"},
		{"DELETE " + records + "/" + first, admin, nil, "405 method_not_allowed"},
		{"GET /record/PR-2027-00002", "", nil, "404 not_found"},
		{"GET /record/pocc:genesis", "", nil, "404 not_found"},
		{"GET " + records + "/PR-2027-1/verify", "", nil, "404 not_found"},
		{"GET " + records + "?status=lost", "", nil, "400 bad_request"},
		{"GET " + records + "?cursor=-1", "", nil, "400 bad_request"},
		{"GET " + records + "?from=yesterday", "", nil, "400 bad_request"},
		{"GET " + records + "?limit=0", "", nil, "400 bad_request"},
		{"GET " + records + "?run=secret", "", nil, "400 bad_request"},
	} {
		contentType, body := "application/json", strings.Join(c.body, "")
		if len(c.body) > 1 {
			contentType, body = form(c.body...)
		}
		method, path, _ := strings.Cut(c.request, " ")
		status, answer := s.call(method, path, c.token, contentType, body)
		if got := fmt.Sprint(status, " ", answer["code"], " ", answer["detail"]); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s with %.30q: got %s, want %s", c.request, c.body, got, c.want)
		}
	}
	if s.size() != size {
		t.Errorf("the log grew from %d to %d", size, s.size())
	}
}

func TestFiltersAndPagesOutlastARestart(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	var all []anchor.Record
	for i, words := range []string{"ann coder 1 acme", "bob coder 2 acme", "ann tester 1 zeta", "bob acme 1 coder", "ann coder 1 zeta"} {
		if i == 3 {
			s.elapsed.Add(int64(12 * time.Hour))
		}
		w := strings.Fields(words)
		all = append(all, s.anchor(anchor.Submission{Bundle: s.fresh(w[0]), Product: w[1], Version: w[2], Vendor: w[3]}))
	}
	if all[2].ID != "PR-2027-00003" || all[3].ID != "PR-2028-00001" {
		t.Fatalf("the year turned from %s to %s", all[2].ID, all[3].ID)
	}
	must.Get(s.register().RevokeOnly(ctx, all[0].ID, "old"))(t)
	must.Get(s.register().RevokeOnly(ctx, all[3].ID, "swapped"))(t)
	for range 2 {
		for q, want := range map[anchor.Query]string{
			{}:                                 "43210",
			{Agent: "ann"}:                     "420",
			{Key: s.keys["bob"].DID()}:         "31",
			{Origin: s.origin()}:               "43210",
			{Origin: "another.example"}:        "",
			{Product: "coder"}:                 "410",
			{Product: "code"}:                  "",
			{Version: "1"}:                     "4320",
			{Vendor: "acme"}:                   "10",
			{Status: "active"}:                 "421",
			{Status: "revoked"}:                "30",
			{From: all[2].AnchoredAt.Time}:     "432",
			{To: all[2].AnchoredAt.Time}:       "10",
			{From: noon.AddDate(1, 0, 0)}:      "",
			{To: noon}:                         "",
			{Cursor: "9999999"}:                "43210",
			{Product: "coder", Vendor: "zeta"}: "4",
			{Agent: "ann", Version: "1", Status: "active", To: all[4].AnchoredAt.Time}: "2",
		} {
			var ids []string
			for _, digit := range want {
				ids = append(ids, all[digit-'0'].ID)
			}
			for _, q.Limit = range []int{0, 2} {
				if got := s.ids(q); !slices.Equal(got, ids) {
					t.Errorf("%s: got %v, want %v", q.Values().Encode(), got, ids)
				}
			}
		}
		s.Restart()
	}

	// The document's spelling of the filters; and a page keeps its place as records are added.
	const query = records + "?product=coder&version=1&vendor=zeta&status=active&from=2028-01-01T00:00:00Z&to=2029-01-01T00:00:00Z"
	if page := decode[anchor.Page](t, s.get(query)); len(page.Items) != 1 || page.Items[0].ID != all[4].ID || page.NextCursor != "" {
		t.Errorf("got %d records, and the cursor %q", len(page.Items), page.NextCursor)
	}
	page := decode[anchor.Page](t, s.get(records+"?limit=3"))
	if next := s.anchor(anchor.Submission{Bundle: s.fresh("bob")}); next.ID != "PR-2028-00003" {
		t.Errorf("after a restart, the next id is %s", next.ID)
	}
	if rest := s.ids(anchor.Query{Cursor: page.NextCursor}); len(page.Items) != 3 || !slices.Equal(rest, []string{all[1].ID, all[0].ID}) {
		t.Errorf("%d records, and then %v", len(page.Items), rest)
	}
}

func TestConcurrentSubmissions(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	var zips [][]byte
	var want []string
	for i := range 6 {
		zips, want = append(zips, s.fresh("ann")), slices.Insert(want, 0, fmt.Sprintf("PR-2027-%05d", i+1))
	}
	var submitting sync.WaitGroup
	var mu sync.Mutex
	register, idOf, news := s.register(), map[int]string{}, 0
	for i := range 3 * len(zips) {
		submitting.Go(func() {
			record, created, err := register.Anchor(ctx, anchor.Submission{Bundle: zips[i/3]})
			mu.Lock()
			defer mu.Unlock()
			if earlier, ok := idOf[i/3]; err != nil || ok && earlier != record.ID {
				t.Errorf("bundle %d got %q and %q: %v", i/3, earlier, record.ID, err)
			}
			if idOf[i/3] = record.ID; created {
				news++
			}
		})
	}
	submitting.Wait()
	given := slices.Compact(slices.Sorted(maps.Values(idOf)))
	if got := s.ids(anchor.Query{}); !slices.Equal(got, want) || news != len(want) || len(given) != len(want) {
		t.Errorf("the log holds %v; %d were new, and the submitters got %v", got, news, given)
	}
}

func TestAMalformedBodySpoilsNoListing(t *testing.T) {
	t.Parallel()
	s := start(t, httpapi.Options{})
	s.anchor(anchor.Submission{Bundle: s.fresh("ann")})
	bodies := []object{{}, {"tree_size": "many", "vendor": 7}, {"submitted_at": "never"}, {"time": object{"timestamp": "!"}}, {"origin": s.origin(), "bundle_kind": "agent", "tree_size": -1}}
	for i, body := range bodies {
		serial := fmt.Sprintf("PR-2027-%05d", i+2)
		s.state(schema.Statement{Type: schema.RecordIssue, Serial: serial, Agent: "ann", Key: s.keys["ann"].DID(), Body: body})
		wantMembers(t, s.get(records+"/"+serial+"/verify"), object{"valid": false, "root_hash": ""})
	}
	// An attestation, here or from another ledger, begins by asking for the newest record.
	if _, err := s.register().Newest(ctx, s.origin(), "ann"); err != nil {
		t.Errorf("the newest record: %v", err)
	}
	if attested := must.Get(s.register().Attest(ctx, "ann"))(t); !attested.Created {
		t.Errorf("the attestation is %s", attested.ID)
	}
	if got := s.ids(anchor.Query{Agent: "ann"}); len(got) != len(bodies)+2 {
		t.Errorf("got %v", got)
	}
}
