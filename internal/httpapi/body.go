package httpapi

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"net/http"
	"sync"

	"github.com/pocc-ledger/pocc/problem"
)

const (
	minBody = 2 << 10
	// Buffers of minBody, twice that and so on up to maxPooled are used again.
	pooledSizes = 12
	maxPooled   = minBody << (pooledSizes - 1)
)

var buffers [pooledSizes]sync.Pool

func poolFor(size int) *sync.Pool { return &buffers[bits.Len(uint(size/minBody))-1] }

func newBuffer(size int) *[]byte {
	if size <= maxPooled {
		if buffer, ok := poolFor(size).Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

func recycle(buffer *[]byte) {
	if size := len(*buffer); size > 0 && size <= maxPooled {
		poolFor(size).Put(buffer)
	}
}

// withBody passes the request's body to use, whatever its Content-Type, in a turn that lasts
// until the answer. Use must not keep it. Its room doubles as it arrives, so a body that is
// only announced holds next to none.
func (s *Server) withBody(c *call, limit int64, use func(body []byte) error) error {
	if err := c.params.Err(); err != nil {
		return err
	}
	room, longest := s.load.bodies, c.r.ContentLength
	switch {
	case longest > limit:
		return tooLarge(limit)
	case longest < 0:
		longest = limit
	case longest > minBody && !room.Fits(c.caller, longest):
		return c.goWithout(room.resource)
	}
	buffer, arrived := new([]byte), 0
	defer func() {
		room.Return(c.caller, int64(len(*buffer)))
		recycle(buffer)
	}()
	for reader := http.MaxBytesReader(c.w, c.r.Body, limit); ; {
		if arrived == len(*buffer) {
			size := max(2*arrived, minBody)
			if size > maxPooled {
				size = min(size, int(longest)+1) // with a byte to spare, in which to find the end
			}
			if !room.Take(c.caller, int64(size-arrived)) {
				return c.goWithout(room.resource)
			}
			full := buffer
			buffer = newBuffer(size)
			copy(*buffer, *full)
			recycle(full)
		}
		n, err := reader.Read((*buffer)[arrived:])
		if arrived += n; errors.Is(err, io.EOF) {
			break
		}
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return tooLarge(limit)
		}
		if err != nil {
			return problem.New(problem.BadRequest, "the body did not arrive whole; send it again")
		}
	}
	if err := c.turnToWrite(arrived); err != nil {
		return err
	}
	return use((*buffer)[:arrived])
}

// withJSON is withBody for JSON, which an editor may have begun with a byte-order mark.
func (s *Server) withJSON(c *call, limit int64, use func(body []byte) error) error {
	return s.withBody(c, limit, func(body []byte) error { return use(bytes.TrimPrefix(body, []byte("\ufeff"))) })
}

func tooLarge(limit int64) error {
	return problem.New(problem.TooLarge, "the request is over %d MiB; a batch can go in parts, and of longer content only the hash", limit>>20)
}
