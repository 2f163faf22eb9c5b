package handshake

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Over HTTP, each message is the unpadded base64url of its JSON, in a header.
const (
	// RequestHeader comes with a 401.
	RequestHeader = "A2P-Request"
	// PresentationHeader goes with the repeated request.
	PresentationHeader = "A2P-Presentation"
)

type resultKey struct{}

// ResultOf returns who has passed [Requester.Require], given the request's context.
func ResultOf(ctx context.Context) (Result, bool) {
	result, ok := ctx.Value(resultKey{}).(Result)
	return result, ok
}

// Require lets a request through to next only after a handshake at a tier. It answers 401
// with a ProofRequest, and 403 with the reason if the presentation fails.
//
// It panics if the requester has no address for its audience, or nobody to trust for the
// tier, since no request could then pass.
func (q *Requester) Require(tier Tier, next http.Handler) http.Handler {
	if err := q.canCheck(tier); err != nil {
		panic("handshake: " + err.Error())
	}
	if !q.audience.isAddress {
		panic("handshake: over HTTP, Config.Audience must be the address that presenters dial")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", PresentationHeader) // or a cache would serve next's answer to anyone
		header := r.Header.Get(PresentationHeader)
		if header == "" {
			request, _ := q.Request(r.Context(), tier) // the tier has been checked
			raw, _ := json.Marshal(request)            // its text is the requester's own
			w.Header().Set(RequestHeader, base64.RawURLEncoding.EncodeToString(raw))
			w.Header().Set("WWW-Authenticate", "A2P")
			refuse(w, http.StatusUnauthorized, "proof_required", fmt.Sprintf("repeat the request with a ProofPresentation at %s in %s", tier, PresentationHeader))
			return
		}
		presentation, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(header, "=")) // what cannot be read is no presentation
		if result := q.verify(r.Context(), presentation, tier, requestedPath(r), q.take); result.Proceed {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), resultKey{}, result)))
		} else {
			refuse(w, http.StatusForbidden, "proof_refused", result.Reason)
		}
	})
}

func refuse(w http.ResponseWriter, status int, code, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	problem := map[string]any{"type": "about:blank", "title": http.StatusText(status), "status": status, "code": code, "detail": detail}
	_ = json.MarshalWrite(w, problem, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // a peer that has gone cannot be told
}

// Transport returns a transport that answers a server's ProofRequest, and repeats the
// request. Its audience is the address that it has dialled. A nil base stands for
// [http.DefaultTransport].
func (p Presenter) Transport(base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return transport{p, base}
}

type transport struct {
	presenter Presenter
	base      http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusUnauthorized || response.Header.Get(RequestHeader) == "" {
		return response, err
	}
	_, _ = io.CopyN(io.Discard, response.Body, MaxMessageSize) // lets the connection be used again
	_ = response.Body.Close()
	again, err := t.answer(r, response.Header.Get(RequestHeader))
	if err != nil {
		return nil, fmt.Errorf("the server asks for proof: %w", err)
	}
	return t.base.RoundTrip(again)
}

func (t transport) answer(r *http.Request, header string) (*http.Request, error) {
	dialled := audienceAt(r.URL)
	for earlier := r; earlier.Response != nil; {
		// Or any server could choose to whom, and for what request, the caller proves itself.
		earlier = earlier.Response.Request
		if earlier == nil || !dialled.isSamePlace(audienceAt(earlier.URL)) {
			return nil, fmt.Errorf("a redirect has led to %s, and proof is given only to an address that was dialled",
				dialled)
		}
	}
	raw, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(header, "=")) // what cannot be read is no request
	request, err := ParseRequest(raw)
	if err != nil {
		return nil, err
	}
	if !request.takesPath() {
		dialled.path = ""
	}
	presentation, err := t.presenter.Present(request, dialled.String())
	if err == nil {
		raw, err = json.Marshal(presentation)
	}
	if err != nil {
		return nil, err
	}
	again := r.Clone(r.Context())
	again.Header.Set(PresentationHeader, base64.RawURLEncoding.EncodeToString(raw))
	switch {
	case r.Body == nil || r.Body == http.NoBody:
	case r.GetBody == nil:
		err = errors.New("the request's body cannot be sent twice; give it a GetBody, as http.NewRequest does for bytes and strings")
	default:
		again.Body, err = r.GetBody()
	}
	return again, err
}
