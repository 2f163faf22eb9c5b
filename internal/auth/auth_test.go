package auth

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

var appendOnly = []api.Scope{api.ScopeAppend}

func TestAdminToken(t *testing.T) {
	dir := t.TempDir()
	s := NewStore(dir)
	must.Do(t, CreateAdmin(dir))
	path := filepath.Join(dir, AdminFile)
	if mode := must.Get(os.Stat(path))(t).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode %v", mode)
	}
	token := must.Get(s.Authenticate(strings.TrimSpace(string(must.Get(os.ReadFile(path))(t)))))(t)
	for _, scope := range api.Scopes {
		must.Do(t, CheckScope(token, scope))
	}
}

func TestBadGrants(t *testing.T) {
	s := NewStore(t.TempDir())
	for _, tc := range []struct {
		field string
		grant api.Grant
	}{
		{"/name", api.Grant{Scopes: appendOnly}},
		{"/name", api.Grant{Name: "\x1b[2J", Scopes: appendOnly}},
		{"/scopes", api.Grant{Name: "n"}},
		{"/scopes", api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeRead, "public"}}},
		{"/agents", api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeRead}, Agents: []string{"a"}}},
		{"/agents", api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeAppend, api.ScopeAdmin}, Agents: []string{"a"}}},
		{"/rate", api.Grant{Name: "n", Scopes: appendOnly, Rate: -1}},
		{"/rate", api.Grant{Name: "n", Scopes: appendOnly, Rate: maxRate + 1}},
		{"/rate", api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeAdmin}, Rate: 1}},
		{"/agents/0", api.Grant{Name: "n", Scopes: appendOnly, Agents: []string{""}}},
		{"/agents/1", api.Grant{Name: "n", Scopes: appendOnly, Agents: []string{"a", "did:key:z6Mk" + strings.Repeat("1", 44)}}},
	} {
		_, err := s.Create(tc.grant)
		if refusal, ok := errors.AsType[*problem.Error](err); !ok || refusal.Field != tc.field {
			t.Errorf("%+v: got %v, want a fault in %s", tc.grant, err, tc.field)
		}
	}
	if tokens := must.Get(s.List())(t); len(tokens) > 0 {
		t.Errorf("refusals left %v", tokens)
	}
}

func TestOnlyAWholeIDRevokes(t *testing.T) {
	s := NewStore(t.TempDir())
	token := must.Get(s.Create(api.Grant{Name: "n", Scopes: appendOnly}))(t)
	for _, id := range []string{"", token.ID[:6], token.Secret} {
		if _, err := s.Revoke(id); !errors.Is(err, problem.NotFound) || strings.Contains(err.Error(), token.Secret) {
			t.Errorf("%q: %v", id, err)
		}
	}
	// Nor is anything that the folder shows as good as the secret.
	for _, secret := range []string{token.ID, strings.TrimSuffix(fileName(token.Secret), ".json")} {
		if _, err := s.Authenticate(secret); !errors.Is(err, problem.Unauthorized) {
			t.Errorf("%q: %v", secret, err)
		}
	}
	must.Get(s.Authenticate(token.Secret))(t)
}

func TestDamagedTokenAdmitsNobodyAndCanBeRevoked(t *testing.T) {
	s := NewStore(t.TempDir())
	token := must.Get(s.Create(api.Grant{Name: "n", Scopes: appendOnly}))(t)
	must.Do(t, s.files.Write(pathOf(fileName(token.Secret)), []byte(`{"scopes":["admin"]`)))
	_, authErr := s.Authenticate(token.Secret)
	_, listErr := s.List()
	for _, err := range []error{authErr, listErr} {
		if err == nil || !strings.Contains(err.Error(), token.ID) {
			t.Errorf("got %v, want the file's name", err)
		}
	}
	must.Get(s.Revoke(token.ID))(t)
}
