package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/pocc-ledger/pocc/problem"
)

const (
	// maxBodies is how many bytes of request bodies are worked on at once.
	maxBodies = 128 << 20
	// minBody is the room that a request takes besides its stated length.
	minBody   = 2 << 10
	maxPooled = 4 << 20
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// withBody passes the request's body to use, whatever its Content-Type. Use must not
// keep it. Room for it is taken from a pool that all requests share, so that a crowd of large
// ones is turned away instead of exhausting memory.
func (s *Server) withBody(c *call, limit int64, use func(body []byte) error) error {
	if err := c.params.Err(); err != nil {
		return err
	}
	if c.r.ContentLength > limit {
		return tooLarge(limit)
	}
	buffer := buffers.Get().(*[]byte)
	body, held := (*buffer)[:0], int64(0)
	defer func() {
		if s.bodies.Release(held); cap(body) <= maxPooled {
			*buffer = body
			buffers.Put(buffer)
		}
	}()
	reader := http.MaxBytesReader(c.w, c.r.Body, limit)
	// A body that states no length doubles its room each time it is full.
	for more := max(c.r.ContentLength, 0) + minBody; ; more = held {
		if !s.bodies.TryAcquire(more) {
			return problem.New(problem.Unavailable, "the server is working on too many requests; retry shortly")
		}
		held, body = held+more, slices.Grow(body, int(more))
		var err error
		for int64(len(body)) < held && err == nil {
			var n int
			n, err = reader.Read(body[len(body):held])
			body = body[:len(body)+n]
		}
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return tooLarge(limit)
		}
		if errors.Is(err, io.EOF) {
			return use(body)
		}
		if err != nil {
			return problem.New(problem.BadRequest, "the body did not arrive whole; send it again")
		}
	}
}

// withJSON is withBody for JSON, which an editor may have begun with a byte-order mark.
func (s *Server) withJSON(c *call, limit int64, use func(body []byte) error) error {
	return s.withBody(c, limit, func(body []byte) error { return use(bytes.TrimPrefix(body, []byte("\ufeff"))) })
}

func tooLarge(limit int64) error {
	return problem.New(problem.TooLarge, "the request is over %d MiB; a batch can go in parts, and of longer content only the hash", limit>>20)
}
