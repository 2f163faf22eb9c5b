package soaktest

import (
	"bytes"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/merkle"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Watch notes each checkpoint that passes through a transport. That includes those which a
// client drops, because the server died before it could prove them consistent.
func (l *Load) Watch(transport http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := transport.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		var answer struct {
			Checkpoint string `json:"checkpoint"`
		}
		if r.URL.Path == "/"+merkle.CheckpointPath {
			l.see(string(body))
		} else if json.Unmarshal(body, &answer) == nil {
			l.see(answer.Checkpoint)
		}
		whole := *response
		whole.Body = io.NopCloser(bytes.NewReader(body))
		return &whole, nil
	})
}

func (l *Load) see(note string) {
	_, head, err := merkle.Claims(note)
	if err != nil {
		return // the answer has none
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heads[head] = true; head.Size > l.newest.Size {
		l.newest = merkle.Checkpoint{Head: head, Note: note}
	}
}

// Newest returns the largest checkpoint that has been seen, or "".
func (l *Load) Newest() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.newest.Note
}
