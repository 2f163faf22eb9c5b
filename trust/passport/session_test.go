package passport_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func seal(t *testing.T, s *passport.Session, text string) passport.Message {
	t.Helper()
	return must.Get(s.Seal([]byte(text)))(t)
}

func TestEachSessionAndDirectionHasItsOwnKey(t *testing.T) {
	w := start(t)
	alice, bob := w.party("alice"), w.party("bob")
	// With one text and IV, only the key tells the ciphertexts apart.
	const text = "the same text every time"
	seen := map[string]bool{text: true}
	for _, pair := range [][2]passport.Party{{alice, bob}, {alice, bob}, {bob, alice}} {
		near, far := meet(t, pair[0], pair[1])
		for i, ends := range [][2]*passport.Session{{near, far}, {far, near}} {
			for count := range byte(2) {
				m := seal(t, ends[0], text)
				if seen[string(m.Ciphertext)] || !bytes.Equal(m.IV, append(make([]byte, 11), count)) || len(m.Tag) != 16 || m.Sender != pair[i].Passport.ID {
					t.Errorf("it sealed %s", encode(t, m))
				}
				seen[string(m.Ciphertext)] = true
				if got := must.Get(ends[1].Open(m))(t); string(got) != text {
					t.Errorf("it opened %q", got)
				}
			}
		}
	}
}

func TestOnlyThePeersNextMessageOpens(t *testing.T) {
	w := start(t)
	alice, bob := w.party("alice"), w.party("bob")
	near, far := meet(t, alice, bob)
	otherNear, otherFar := meet(t, bob, alice)
	for _, ends := range [][3]*passport.Session{{near, far, otherFar}, {far, near, otherNear}} {
		from, to, twin := ends[0], ends[1], ends[2]
		opened, due, early := seal(t, from, "opened"), seal(t, from, "due"), seal(t, from, "")
		must.Get(to.Open(opened))(t)
		for what, change := range map[string]func(*passport.Message){
			"replayed":          func(m *passport.Message) { *m = opened },
			"early":             func(m *passport.Message) { *m = early },
			"renumbered":        func(m *passport.Message) { *m, m.IV = early, due.IV },
			"another session's": func(m *passport.Message) { seal(t, twin, "opened"); *m = seal(t, twin, "due") },
			"iv":                func(m *passport.Message) { m.IV = flipped(m.IV) },
			"ciphertext":        func(m *passport.Message) { m.Ciphertext = flipped(m.Ciphertext) },
			"tag":               func(m *passport.Message) { m.Tag = flipped(m.Tag) },
			"sender":            func(m *passport.Message) { m.Sender = from.Peer.ID },
			"signature":         func(m *passport.Message) { m.Signature = flipped(m.Signature) },
			"unsigned":          func(m *passport.Message) { m.Signature = nil },
			"cut elsewhere":     func(m *passport.Message) { m.Tag, m.Ciphertext = m.Tag[:15], append(m.Tag[15:16:16], m.Ciphertext...) },
			"empty":             func(m *passport.Message) { *m = passport.Message{} },
		} {
			m := due
			change(&m)
			_, err := to.Open(m)
			refused(t, what, err, "")
		}
		for _, m := range []passport.Message{opened, due, early} {
			for _, m.Sender = range []string{from.Peer.ID, to.Peer.ID} {
				_, err := from.Open(m)
				refused(t, "reflected", err, "reflected")
			}
		}
		if got := string(must.Get(to.Open(due))(t)) + string(must.Get(to.Open(early))(t)); got != "due" {
			t.Errorf("after the refusals, it opened %q", got)
		}
	}

	last := seal(t, near, "last")
	far.Peer.Passport.ExpiresAt = time.Now().Format(time.RFC3339)
	_, opening := far.Open(last)
	if _, sealing := far.Seal(nil); opening == nil || sealing == nil {
		t.Errorf("once a passport has expired: %v, and %v", opening, sealing)
	}
}

func connect(t *testing.T, initiator, responder passport.Party) (near, far *passport.Conn, nearEnd net.Conn, err error) {
	nearEnd, farEnd := net.Pipe()
	t.Cleanup(func() { _ = errors.Join(nearEnd.Close(), farEnd.Close()) })
	accepted := make(chan error)
	go func() {
		var err error
		if far, err = responder.Accept(t.Context(), farEnd); err != nil {
			_ = farEnd.Close()
		}
		accepted <- err
	}()
	if near, err = initiator.Dial(t.Context(), nearEnd); err != nil {
		_ = nearEnd.Close()
	}
	err = errors.Join(err, <-accepted)
	return near, far, nearEnd, err
}

func TestAConnCarriesMessagesUpToTheLimit(t *testing.T) {
	w := start(t)
	near, far, stream, err := connect(t, w.party("alice"), w.party("bob"))
	must.Do(t, err)
	largest := make([]byte, passport.MaxPlaintext+1)
	if near.Send(largest) == nil {
		t.Fatal("it sends more than a peer takes")
	}
	for i, text := range [][]byte{nil, []byte("two\nlines\xff"), largest[1:]} {
		ends, sent := []*passport.Conn{near, far, near, far}[i:], make(chan error, 1)
		go func() { sent <- ends[0].Send(text) }()
		if got := must.Get(ends[1].Receive())(t); !bytes.Equal(got, text) || <-sent != nil {
			t.Errorf("message %d has arrived as %d bytes", i, len(got))
		}
	}
	go func() { _ = errors.Join(near.End(), stream.Close()) }()
	for range 2 {
		_, err = far.Receive()
		expect(t, "at the end", err, io.EOF)
	}
}

func TestAConnSaysWhatIsWrongWithAStream(t *testing.T) {
	w := start(t)
	alice, bob := w.party("alice"), w.party("bob")
	for input, cause := range map[string]string{
		"": "hung up", "GET / HTTP/1.1\r\n": "something else", "{}\n": "32 bytes", strings.Repeat("x", 3*passport.MaxSize): "over 128 KiB",
	} {
		_, err := bob.Accept(t.Context(), struct {
			io.Reader
			io.Writer
		}{strings.NewReader(input), io.Discard})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: got %v, want %q", input, err, cause)
		}
	}
	for _, length := range []int{100, 4096} { // the second just fills a reader's buffer
		_, far, stream, err := connect(t, alice, bob)
		must.Do(t, err)
		go func() {
			_, _ = io.WriteString(stream, `{"iv":"`+strings.Repeat("A", length-7))
			_ = stream.Close()
		}()
		if _, err := far.Receive(); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("a message that is cut off after %d bytes: got %v", length, err)
		}
	}
	bob.Peer = "carol"
	if _, _, _, err := connect(t, alice, bob); err == nil || !strings.Contains(err.Error(), "may have refused this passport") {
		t.Errorf("the side that is refused gets %v", err)
	}
}
