package outbound_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pocc-ledger/pocc/internal/outbound"
)

func TestBase(t *testing.T) {
	for address, want := range map[string]string{
		"http://a.example": "http://a.example", "https://a.example:1/b//": "https://a.example:1/b",
		"": "", "a.example": "", "ftp://a.example": "", "http://": "", "http://me@a.example": "",
		"http://a.example?b": "", "http://a.example?": "", "http://a.example#b": "",
	} {
		if got, err := outbound.Base(address); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", address, got, err)
		}
	}
}

func TestOnlyAShortAnswerFromTheNamedAddressIsTaken(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("yes")) })
	mux.HandleFunc("/long", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) })
	mux.Handle("/moved", http.RedirectHandler("/short", http.StatusTemporaryRedirect))
	server := httptest.NewServer(mux)
	defer server.Close()
	if got, err := outbound.Post(t.Context(), server.URL+"/short", "text/plain", nil); string(got) != "yes" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := outbound.Get(t.Context(), server.URL+"/long"); err == nil {
		t.Errorf("it took %d bytes", len(got))
	}
	_, err := outbound.Get(t.Context(), server.URL+"/moved")
	if refusal, ok := errors.AsType[*outbound.StatusError](err); !ok || refusal.Status != http.StatusTemporaryRedirect {
		t.Errorf("after a redirect: %v", err)
	}
}
