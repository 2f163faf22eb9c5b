package passport_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	w := newWorld(t, 0)
	alice, bob := w.party("alice"), w.party("bob")
	_, far, stream, err := connect(t, alice, bob)
	must.Do(t, err)
	near, session := meet(t, alice, bob)
	huge, message := bytes.Repeat([]byte("A"), 2*passport.MaxPlaintext), seal(t, near, "")
	message.Ciphertext = huge[:passport.MaxPlaintext+1]
	go func() { _, _ = stream.Write(huge) }() // it ends when the stream is closed
	stranger := struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(huge), io.Discard}
	for name, c := range map[string]struct {
		limit uint64
		read  func() (any, error)
	}{
		"a passport":        {1 << 20, func() (any, error) { return passport.Verify(huge, w.Authority.Public(), time.Now()) }},
		"a stranger's line": {2 << 20, func() (any, error) { return bob.Accept(t.Context(), stranger) }},
		"a peer's line":     {3 * passport.MaxPlaintext, func() (any, error) { return far.Receive() }},
		"a message":         {1 << 20, func() (any, error) { return session.Open(message) }},
	} {
		badinput.Within(t, name, c.limit, func() {
			if _, err := c.read(); err == nil || !strings.Contains(err.Error(), " over ") {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}
