package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A lineError is a fault at some line of a file of actions.
type lineError struct {
	path string
	line int
	err  error
}

func (e *lineError) Error() string {
	if e.path == "-" {
		return fmt.Sprintf("line %d: %v", e.line, e.err)
	}
	return fmt.Sprintf("%s, line %d: %v", e.path, e.line, e.err)
}

func (e *lineError) Unwrap() error { return e.err }

// A piece is the JSON of one action in a file, or the fault that ends the file.
type piece struct {
	raw  []byte
	line int
	end  int64 // its offset
	err  error
}

// A chunk is as many actions of a file as one batch can hold.
type chunk struct {
	path    string
	actions []*schema.Signed
	pieces  []piece
}

// at places an error at the line where an action begins.
func (c *chunk) at(position int, err error) error {
	return &lineError{c.path, c.pieces[position].line, err}
}

// patience is the longest that an action from a pipe waits for its chunk to fill.
const patience = time.Second

// readActions streams a file of actions, of any length. It turns each into a
// signed action with prepare, on all cores, and hands them to use in chunks. A
// chunk with a fault in it is not used at all.
func readActions(path string, bar *progress, prepare func([]byte) (*schema.Signed, error), use func(*chunk) error) error {
	input, err := openInput(path)
	if err != nil {
		return err
	}
	defer input.Close()
	defer bar.end()
	var size, done uint64
	if info, err := os.Stat(path); err == nil && path != "-" && info.Mode().IsRegular() {
		size = uint64(info.Size())
	}
	pieces := make(chan piece, schema.MaxBatch)
	go split(input, pieces) // on an error it is left blocked, and the command ends
	for {
		c := &chunk{path: path, pieces: gather(pieces, size == 0)}
		if len(c.pieces) == 0 {
			break
		}
		if err := c.prepare(prepare); err != nil {
			return err
		}
		if err := use(c); err != nil {
			return err
		}
		if done += uint64(len(c.pieces)); size > 0 {
			bar.set(min(uint64(c.pieces[len(c.pieces)-1].end), size), size)
		} else {
			bar.set(done, 0)
		}
	}
	if done == 0 {
		return &lineError{path, 1, errors.New("there is no action here; give JSON objects, or one array of them")}
	}
	return nil
}

// gather returns the next chunk's pieces, or none at the end. From a pipe it does
// not wait long for a chunk to fill.
func gather(pieces <-chan piece, piped bool) (gathered []piece) {
	var impatient <-chan time.Time
	for size := 0; len(gathered) < schema.MaxBatch && size < schema.MaxRequestSize; {
		select {
		case p, ok := <-pieces:
			if !ok {
				return gathered
			}
			if gathered, size = append(gathered, p), size+len(p.raw); piped && impatient == nil {
				impatient = time.After(patience)
			}
		case <-impatient:
			return gathered
		}
	}
	return gathered
}

func (c *chunk) prepare(prepare func([]byte) (*schema.Signed, error)) error {
	c.actions = make([]*schema.Signed, len(c.pieces))
	parallel.For(len(c.pieces), func(i int) {
		if p := &c.pieces[i]; p.err == nil {
			c.actions[i], p.err = prepare(p.raw)
		}
	})
	for i, p := range c.pieces {
		if p.err != nil {
			return c.at(i, p.err)
		}
	}
	return nil
}

func split(input io.Reader, pieces chan<- piece) {
	defer close(pieces)
	lines := &lineReader{source: textfile.NewReader(input), line: 1}
	for splitter := schema.NewSplitter(lines); ; {
		raw, err := splitter.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		p := piece{raw: bytes.Clone(raw), line: lines.advance(splitter.Offset()), end: splitter.Offset() + int64(len(raw)), err: err}
		if refusal, ok := errors.AsType[*problem.Error](err); ok {
			p.err = refusal // without the decoder's wrapping of a read error
		}
		if pieces <- p; err != nil {
			return
		}
	}
}

// A lineReader turns offsets in a stream into line numbers, and keeps one action
// from being read without end.
type lineReader struct {
	source io.Reader
	// pending is what has been read from offset on, where line begins or goes on.
	pending []byte
	offset  int64
	line    int
}

func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.pending) > schema.MaxRequestSize {
		return 0, problem.New(problem.TooLarge, "the next action runs on for over %d MiB; the limit is %d bytes, and %d MiB for its content", schema.MaxRequestSize>>20, schema.MaxActionSize, schema.MaxContentSize>>20)
	}
	n, err := r.source.Read(p)
	r.pending = append(r.pending, p[:n]...)
	return n, err
}

// advance returns the line at an offset, which must not decrease between calls.
func (r *lineReader) advance(offset int64) int {
	n := min(max(int(offset-r.offset), 0), len(r.pending))
	r.line += bytes.Count(r.pending[:n], []byte("\n"))
	r.pending, r.offset = r.pending[n:], r.offset+int64(n)
	return r.line
}
