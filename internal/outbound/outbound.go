// Package outbound calls the services that an operator has named, and no others.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxAnswer is far above a cosignature, a pulse or a timestamp.
const maxAnswer = 256 << 10

// NoRedirect is an [http.Client]'s CheckRedirect that follows none.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Client makes the calls.
var Client = http.Client{CheckRedirect: NoRedirect, Transport: NewTransport(nil)}

// NewTransport returns one that gives up a connection whose peer has vanished. HTTP/2 would
// otherwise send each retry down the same one.
func NewTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true,
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
		MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
	}
}

// Base checks the address of a service, and returns it without a final slash.
func Base(address string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return "", errors.New("the URL must begin with http:// or https://, and have no user, query or fragment")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// A StatusError is an answer other than 200.
type StatusError struct {
	URL    string
	Status int
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s: %.200q", e.URL, e.Status, http.StatusText(e.Status), strings.TrimSpace(e.Body))
}

// Get returns the body at a URL.
func Get(ctx context.Context, url string) ([]byte, error) {
	return call(ctx, http.MethodGet, url, http.Header{}, nil)
}

// Post sends a request that is safe to repeat, and returns the answer's body.
func Post(ctx context.Context, url, contentType string, body []byte) ([]byte, error) {
	// The empty key is not sent. It lets the transport retry on a connection that the peer had closed.
	return call(ctx, http.MethodPost, url, http.Header{"Content-Type": {contentType}, "Idempotency-Key": nil}, body)
}

func call(ctx context.Context, method, url string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if response.StatusCode != http.StatusOK {
		return nil, &StatusError{URL: url, Status: response.StatusCode, Body: string(answer)}
	}
	if err != nil {
		return nil, fmt.Errorf("the answer of %s: %w", url, err)
	}
	return answer, nil
}

// IsLoopback reports whether an address is on this machine.
func IsLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
