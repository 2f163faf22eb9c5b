package passport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
)

// A Conn is a [Session] over a stream, on which each message is a line of JSON. One
// goroutine may send while another receives.
type Conn struct {
	*Session
	stream  io.Writer
	reader  *bufio.Reader
	sending sync.Mutex
	// peerEnded belongs to the goroutine that receives.
	peerEnded bool
}

// Dial meets the party at the other end of a stream, as the initiator. Only the stream's own
// deadline ends a wait for the peer.
func (p Party) Dial(ctx context.Context, stream io.ReadWriter) (*Conn, error) {
	c := &Conn{stream: stream, reader: bufio.NewReader(stream)}
	meeting, first, err := p.Initiate()
	if err == nil {
		err = c.write(first)
	}
	var second Hello
	if err == nil {
		err = c.read(&second, 2*MaxSize)
	}
	var third Finish
	if err == nil {
		c.Session, third, err = meeting.Finish(ctx, second)
	}
	if err == nil {
		err = c.write(third)
	}
	return c.met(err)
}

// Accept is [Party.Dial] for the responder.
func (p Party) Accept(ctx context.Context, stream io.ReadWriter) (*Conn, error) {
	c := &Conn{stream: stream, reader: bufio.NewReader(stream)}
	var first Hello
	if err := c.read(&first, 2*MaxSize); err != nil {
		return c.met(err)
	}
	meeting, second, err := p.Respond(ctx, first)
	if err == nil {
		err = c.write(second)
	}
	var third Finish
	if err == nil {
		err = c.read(&third, 2*MaxSize)
	}
	if err == nil {
		c.Session, err = meeting.Accept(third)
	}
	return c.met(err)
}

func (c *Conn) met(err error) (*Conn, error) {
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the peer has hung up during the handshake; it may have refused this passport")
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Conn) write(message any) error {
	line, err := json.Marshal(message)
	if err == nil {
		_, err = c.stream.Write(append(line, '\n'))
	}
	return err
}

// read takes a line of up to limit bytes. A stranger gets less room than a peer.
func (c *Conn) read(message any, limit int) error {
	var parts [][]byte // one growing slice would take five times the limit
	for size, more := 0, true; more; {
		part, isPrefix, err := c.reader.ReadLine()
		if size > 0 && errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if parts, size, more = append(parts, bytes.Clone(part)), size+len(part), isPrefix; err != nil || size > limit {
			return cmp.Or(err, fmt.Errorf("the peer has sent a line of over %d KiB", limit>>10))
		}
	}
	if err := json.Unmarshal(bytes.Join(parts, nil), message); err != nil {
		return fmt.Errorf("the peer has sent something else than the next message: %.200s", err.Error())
	}
	return nil
}

// Send sends one message.
func (c *Conn) Send(plaintext []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	m, err := c.Seal(plaintext)
	if err != nil {
		return err
	}
	return c.write(m)
}

// End tells the peer that no more messages follow. A stream that is closed without it looks cut to the peer.
// It does not close the stream.
func (c *Conn) End() error {
	c.sending.Lock()
	defer c.sending.Unlock()
	m, err := c.SealEnd()
	if err != nil || !c.PeerSignsEnd {
		return err
	}
	return c.write(m)
}

// ErrCut is the error for a stream that stops before the peer has signed its end.
var ErrCut = errors.New("the stream has stopped before the peer signed its end, so messages may be missing")

// Receive returns the next message, or [io.EOF] once the peer has signed the end of its messages. If the
// stream stops before that, it returns [ErrCut]. Unless [Session.PeerSignsEnd], any stop is [io.EOF].
func (c *Conn) Receive() ([]byte, error) {
	if c.peerEnded {
		return nil, io.EOF
	}
	var m Message
	err := c.read(&m, MaxPlaintext/3*4+1<<10)
	if errors.Is(err, io.EOF) && c.PeerSignsEnd {
		return nil, ErrCut
	}
	if err != nil {
		return nil, err
	}
	plaintext, err := c.Open(m)
	c.peerEnded = errors.Is(err, io.EOF)
	return plaintext, err
}
