package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// A console is all of a command's output. Agents and servers choose much of what
// it prints, so it works a line at a time, and escapes whatever in a line could
// move the cursor, start another line or reorder the text.
type console struct {
	results *bufio.Writer
	notes   io.Writer
	json    bool
}

func newConsole(results, notes io.Writer, json bool) *console {
	return &console{results: bufio.NewWriter(results), notes: notes, json: json}
}

// linef writes a line of the result.
func (c *console) linef(format string, args ...any) {
	_, _ = c.results.WriteString(textfile.Escape(fmt.Sprintf(format, args...)) + "\n") // flush reports the error
}

// text writes a result that has several lines of its own.
func (c *console) text(text string) {
	for line := range strings.Lines(text) {
		c.linef("%s", strings.TrimSuffix(line, "\n"))
	}
}

// field writes a labelled line of the result, unless the value is empty.
func (c *console) field(label, value string) {
	if value != "" {
		c.linef("%-14s %s", label, value)
	}
}

// notef tells a person something that is not part of the result.
func (c *console) notef(format string, args ...any) {
	if !c.json {
		c.aside(fmt.Sprintf(format, args...))
	}
}

// warn makes a remark that bears on safety, so a program gets it too: with --json, as a line of JSON.
func warn(out *console, text string) {
	if out.json {
		out.asideJSON(map[string]string{"warning": text})
	} else {
		out.aside(text)
	}
}

func (c *console) aside(line string) {
	_ = c.flush() // keeps the two streams in order; the last flush reports the error
	fmt.Fprintln(c.notes, textfile.Escape(line))
}

// result writes value as one line of JSON, or else lets forPeople describe it.
func (c *console) result(value any, forPeople func()) error {
	if !c.json {
		forPeople()
		return nil
	}
	return c.document(value)
}

// document writes a value that is meant for a file or another program, as a line of JSON.
func (c *console) document(value any) error {
	line, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		c.linef("%s", line)
	}
	return err
}

func (c *console) flush() error { return c.results.Flush() }

// fail reports why a command failed.
func (c *console) fail(err error) {
	if !c.json {
		c.aside("poccd: " + err.Error())
		return
	}
	report := struct {
		Error    string         `json:"error"`
		Problem  *problem.Error `json:"problem,omitzero"`
		Line     int            `json:"line,omitzero"`
		Entry    *uint64        `json:"entry,omitzero"`
		ActionID string         `json:"action_id,omitzero"`
		Member   string         `json:"member,omitzero"`
		Fork     bool           `json:"fork,omitzero"`
	}{Error: err.Error(), Fork: errors.Is(err, audit.ErrForked)}
	if unsound, ok := errors.AsType[*bundle.Error](err); ok {
		report.Member = unsound.Member
	}
	report.Problem, _ = errors.AsType[*problem.Error](err)
	if at, ok := errors.AsType[*lineError](err); ok {
		report.Line = at.line
	}
	if fault, ok := errors.AsType[*audit.Fault](err); ok {
		report.Entry, report.ActionID = fault.Entry, fault.ActionID
	}
	c.asideJSON(report)
}

func (c *console) asideJSON(report any) {
	line, _ := json.Marshal(report, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // text and numbers always encode
	c.aside(string(line))
}

// prose writes what an agent wrote, each line behind a margin that sets it apart
// from the command's own words.
func (c *console) prose(margin, text string) {
	for line := range strings.Lines(text) {
		c.linef("%s%s", margin, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}
