package httpapi

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

const (
	jsonType   = "application/json"
	textType   = "text/plain; charset=utf-8"
	binaryType = "application/octet-stream"
)

// A call is one request that is being answered.
type call struct {
	w        http.ResponseWriter
	r        *http.Request
	route    route
	wildcard string
	params   *api.Params
	// Unless the route is public, the caller showed this token.
	public bool
	token  *api.Token
	// shown is the caller's token even on a public route, where it may add to the answer.
	shown  *api.Token
	status int
	code   problem.Code
	claim
}

func (c *call) send(status int, contentType string, body []byte) error {
	if err := c.holdAnswer(len(body)); err != nil {
		return err
	}
	c.status = status
	c.w.Header().Set("Content-Type", contentType)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a peer that has gone cannot be told so
	return nil
}

func encode(answer any) ([]byte, error) {
	body, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true)) // a refusal may quote bad input
	return append(body, '\n'), err
}

func (c *call) sendJSON(status int, answer any) error {
	body, err := encode(answer)
	if err != nil {
		return err
	}
	return c.send(status, jsonType, body)
}

// answerBytes sends what read returns, once the parameters are known to be good.
func answerBytes(c *call, contentType string, read func() ([]byte, error)) error {
	if err := c.params.Err(); err != nil {
		return err
	}
	body, err := read()
	if err != nil {
		return err
	}
	return c.send(http.StatusOK, contentType, body)
}

// answer is answerBytes for JSON.
func answer[T any](c *call, read func() (T, error)) error {
	return answerBytes(c, jsonType, func() ([]byte, error) {
		result, err := read()
		if err != nil {
			return nil, err
		}
		return encode(result)
	})
}

// logRefusal returns what a caller may be told of err. The text of an error that is
// not meant for callers goes to the operator alone.
func (s *Server) logRefusal(c *call, err error) *problem.Error {
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return refusal
	}
	s.logger.Error("a request failed", "route", c.route.name(), "cause", err)
	return problem.New(problem.Internal, "the ledger could not read or write its own files; the operator's log says why")
}

// refuse sends an RFC 9457 problem document.
func (s *Server) refuse(c *call, err error) {
	refusal := s.logRefusal(c, err)
	status, header := refusal.Code.Status(), c.w.Header()
	c.code = refusal.Code
	header.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		header.Set("Retry-After", strconv.Itoa(seconds(c.retryAfter)))
	}
	body, _ := encode(struct { // text and numbers always encode
		Type   string `json:"type"`
		Title  string `json:"title"`
		Status int    `json:"status"`
		problem.Error
	}{"about:blank", http.StatusText(status), status, *refusal})
	if err := c.send(status, "application/problem+json", redact(body)); err != nil {
		s.refuse(c, err) // which is short enough to need no room
	}
}
