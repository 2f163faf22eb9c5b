package main

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/schema"
)

// stream writes values as they come, as lines of JSON or else under a header, and
// returns how many there were.
func stream[T any](out *console, values iter.Seq2[T, error], header, none string, forPeople func(T)) (n uint64, _ error) {
	for value, err := range values {
		if err == nil && n == 0 && !out.json {
			out.linef("%s", header)
		}
		if n++; err == nil {
			err = out.result(value, func() { forPeople(value) })
		}
		if err != nil {
			return n, err
		}
	}
	if n == 0 {
		out.notef("%s", none)
	}
	return n, nil
}

const recordRow = "%7v  %-24s  %-17s  %-22s  %-36s  %s"

var recordHeader = fmt.Sprintf(recordRow, "ENTRY", "RECEIVED", "TYPE", "STATE", "ID", "AGENT")

// textFlags say how much of each action's content to show.
type textFlags struct {
	Full bool `help:"Show all of each action's text, not only its start."`
}

// row writes a record as a row of a table, and below that its text.
func (f textFlags) row(out *console, r *client.Record, remarks ...string) {
	state := strings.Join(slices.DeleteFunc(append(remarks, export.Standing(r.State)), func(s string) bool { return s == "" }), ", ")
	out.linef(recordRow, r.Index, schema.FormatTime(r.ReceivedAt), export.Kind(r.Action), cmp.Or(state, "-"), r.Action.ID, export.Author(r.Action, true))
	f.text(out, "         ", r)
}

// text writes a record's content, if there is anything to say of it.
func (f textFlags) text(out *console, margin string, r *client.Record) {
	if text, ok := export.Text(r); ok && f.Full {
		out.prose(margin+"> ", text)
	} else if text != "" && r.Content != api.NeverStored {
		out.linef("%s%s", margin, export.Excerpt(r, 110))
	}
}

// section writes some records under a heading, unless there are none.
func (f textFlags) section(out *console, heading string, records []*client.Record) {
	if len(records) > 0 {
		out.linef("")
		out.linef("%s (%d)", heading, len(records))
	}
	for _, r := range records {
		f.row(out, r)
	}
}
