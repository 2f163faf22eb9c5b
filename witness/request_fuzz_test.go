package witness_test

import (
	"bytes"
	"errors"
	"net/http"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/witness"
)

// A witness that holds 3 entries of a log is sent that log's growth, or a fork of it.
func FuzzRequest(f *testing.F) {
	badinput.Edits(f, 2, func(t *testing.T, kind int, edit badinput.Edit) {
		log, p := newLog(t, "a", 7), newPost(t, 1, new(disk))
		p.offer(log.request(0, 3), http.StatusOK)
		genuine := newLog(t, []string{"a", "b"}[kind], 7).request(3, 7).Marshal()
		body := edit(genuine)
		r, err := witness.ParseRequest(body)
		if err == nil && r.Note != "" && !bytes.Equal(r.Marshal(), body) || err != nil && !errors.Is(err, witness.ErrMalformed) {
			t.Fatalf("%q reads as %q and %v", body, r.Marshal(), err)
		}
		switch status := p.call("POST", "/add-checkpoint", string(body)).Code; {
		case status == http.StatusOK && kind == 0:
			p.holds(log.at(7))
		case status/100 == 4 && (kind == 1 || !bytes.Equal(body, genuine)):
			p.holds(log.at(3))
		default:
			t.Fatalf("%q gets %d", body, status)
		}
		if kind == 0 && p.fork() != [2]uint64{} {
			t.Fatalf("%q frames the log", body)
		}
	})
}
