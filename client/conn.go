package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/problem"
)

const (
	defaultRetryFor = 30 * time.Second
	attemptTimeout  = 2 * time.Minute
	// maxAnswer is above a full page of the largest actions, with content and proofs.
	maxAnswer = 96 << 20
)

// A Conn makes requests of a ledger, and takes the answers on its word. It is for
// what has no proof, and for callers that verify for themselves; the rest use a
// [Client].
type Conn struct {
	nodes    *ring
	token    string
	http     http.Client
	retryFor time.Duration
	bodyType string // JSON if it is empty
}

// A StatusError is an HTTP failure that did not come with a problem document,
// as from a proxy or from a server that is not a ledger.
type StatusError struct {
	URL    string
	Status int
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.URL, e.Status, http.StatusText(e.Status))
	if e.Status/100 == 3 {
		return text + "; no redirect is followed, so give the ledger's final URL"
	}
	return text + "; check that the URL, and its http or https, is a ledger's"
}

// Is makes a bare 404 match [problem.NotFound].
func (e *StatusError) Is(target error) bool {
	return target == problem.NotFound && e.Status == http.StatusNotFound
}

// NewConn returns a connection as config describes it, and sends nothing yet.
func NewConn(config Config) (*Conn, error) {
	nodes, err := newRing(config.URL)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		nodes:    nodes,
		token:    textfile.Trim([]byte(config.Token)),
		retryFor: cmp.Or(config.RetryFor, defaultRetryFor),
		// The token and the actions go to the address that was named, or nowhere.
		http: http.Client{Transport: config.Transport, CheckRedirect: outbound.NoRedirect},
	}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token holds a space, a line break or a character beyond ASCII; it should be one word that begins with pocc_")
	}
	if config.Transport == nil {
		c.http.Transport = NewTransport(nil)
	}
	return c, nil
}

// NewTransport returns the transport that a [Config] gets by default, with the
// given TLS settings.
func NewTransport(config *tls.Config) *http.Transport { return outbound.NewTransport(config) }

// Close closes the connections that are idle.
func (c *Conn) Close() { c.http.CloseIdleConnections() }

// Info returns what the ledger says of itself.
func (c *Conn) Info(ctx context.Context) (api.Ledger, error) {
	info, err := Decode[api.Ledger](c.Fetch(ctx, "v1/ledger"))
	if err == nil && info.Origin == "" {
		err = fmt.Errorf("%w: it names no origin; check the URL", ErrUnreadable)
	}
	return info, err
}

// Fetch returns the body at a path below the ledger's URL, such as "checkpoint".
func (c *Conn) Fetch(ctx context.Context, path string) ([]byte, error) {
	answer, _, err := c.retry(ctx, http.MethodGet, path, nil)
	return answer, err
}

// Post is [Conn.Fetch] for a request with a body, which must be safe to repeat.
func (c *Conn) Post(ctx context.Context, path, contentType string, body []byte) ([]byte, error) {
	typed := *c
	typed.bodyType = contentType
	answer, _, err := typed.retry(ctx, http.MethodPost, path, body)
	return answer, err
}

// CreateToken makes a token. It is tried once, since a retry would make two.
func (c *Conn) CreateToken(ctx context.Context, grant api.Grant) (api.Token, error) {
	body, err := json.Marshal(grant)
	if err == nil {
		body, err = c.once(ctx, http.MethodPost, "v1/tokens", body)
	}
	return Decode[api.Token](body, err)
}

// Tokens lists the ledger's tokens.
func (c *Conn) Tokens(ctx context.Context) ([]api.Token, error) {
	all, err := c.Credentials(ctx)
	return all.Items, err
}

// RevokeToken is [Conn.RevokeCredential] for a caller that does not ask what came from the token.
func (c *Conn) RevokeToken(ctx context.Context, id string) error {
	_, err := c.RevokeCredential(ctx, id)
	return err
}

// Decode reads the JSON that [Conn.Fetch] or [Conn.Post] has returned.
func Decode[T any](body []byte, err error) (answer T, _ error) {
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("the answer is not a ledger's: %w", err)
	}
	return answer, nil
}

// once sends what is not safe to repeat. Of several nodes, it first looks for one that is ready.
func (c *Conn) once(ctx context.Context, method, path string, body []byte) (answer []byte, err error) {
	if !c.nodes.current.Load().alone() {
		c.offer(ctx, http.MethodGet, "readyz", nil)
	}
	n := c.nodes.current.Load()
	if answer, _, err = c.attempt(ctx, n, method, path, body); nodeFailed(err) && ctx.Err() == nil {
		c.nodes.leave(n)
	}
	return answer, err
}

// offer sends a request to each node until one takes it, and ignores the outcome.
func (c *Conn) offer(ctx context.Context, method, path string, body []byte) {
	_, _ = c.nodes.round(ctx, func(n *node) error {
		_, _, err := c.attempt(ctx, n, method, path, body)
		return err
	})
}

// retry sends the same bytes until the answer is final, or time is up.
func (c *Conn) retry(ctx context.Context, method, path string, body []byte) (answer []byte, repeated bool, err error) {
	repeated, err = c.persist(ctx, func(n *node) (retryAfter time.Duration, err error) {
		answer, retryAfter, err = c.attempt(ctx, n, method, path, body)
		return retryAfter, err
	})
	return answer, repeated, err
}

func (c *Conn) persist(ctx context.Context, try func(*node) (retryAfter time.Duration, _ error)) (repeated bool, _ error) {
	deadline := time.Now().Add(c.retryFor)
	for pause := 20 * time.Millisecond; ; pause, repeated = min(2*pause, 2*time.Second), true {
		var retryAfter time.Duration
		moved, err := c.nodes.round(ctx, func(n *node) (err error) {
			retryAfter, err = try(n)
			return err
		})
		repeated = repeated || moved
		wait := retryAfter + pause/2 + rand.N(pause/2) // the jitter keeps a fleet from returning as one
		if !Transient(err) || time.Now().Add(wait).After(deadline) {
			return repeated, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return repeated, fmt.Errorf("%w, after: %v", ctx.Err(), err) //nolint:errorlint // the last attempt is not the outcome
		}
	}
}

func (c *Conn) attempt(ctx context.Context, n *node, method, path string, body []byte) (_ []byte, retryAfter time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, retryAfter, err := c.open(ctx, n, method, path, body)
	if err != nil {
		return nil, retryAfter, err
	}
	defer stream.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, stream, maxAnswer))
	if err != nil {
		return nil, 0, fmt.Errorf("the answer of %s/%.200s did not arrive whole: %w", n.base, path, err)
	}
	return answer, 0, nil
}

// open sends a request, and returns the body of a 2xx answer.
func (c *Conn) open(ctx context.Context, n *node, method, path string, body []byte) (_ io.ReadCloser, retryAfter time.Duration, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, n.base+"/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, 0, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if outbound.IsLoopback(request.URL) {
		request.Header.Set("Accept-Encoding", "identity") // to compress would take longer than to copy
	}
	if !strings.HasPrefix(path, "tile/") { // only tiles never change
		request.Header.Set("Cache-Control", "no-cache")
	}
	if body != nil {
		request.Header.Set("Content-Type", cmp.Or(c.bodyType, "application/json"))
	}
	response, err := n.watched(&c.http, request)
	if err != nil {
		return nil, 0, err
	}
	undecodable := decodeBody(response)
	if response.StatusCode/100 == 2 && undecodable == nil {
		return response.Body, 0, nil
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil, 0, fmt.Errorf("the answer of %s: %w", request.URL, undecodable)
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	retryAfter = time.Duration(seconds) * time.Second
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return nil, 0, err
	}
	if refusal, err := Decode[problem.Error](answer, nil); err == nil && refusal.Code.Status() == response.StatusCode && refusal.Detail != "" {
		return nil, retryAfter, &refusal
	}
	return nil, retryAfter, &StatusError{URL: request.URL.String(), Status: response.StatusCode}
}

// statusOf returns the HTTP status behind err, or 0 if no answer came.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return refusal.Code.Status()
	}
	if bare, ok := errors.AsType[*StatusError](err); ok {
		return bare.Status
	}
	return 0
}

// Transient reports whether a request that has failed with err might fare better later.
func Transient(err error) bool {
	if status := statusOf(err); status != 0 {
		return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	misconfigured := errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, errEncoding)
	return err != nil && !untrusted && !tooLong && !misconfigured
}
