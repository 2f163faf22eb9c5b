package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/textfile"
)

// A trace is one conversation, and the step at which it went wrong.
type trace struct {
	Name          string    `json:"source_path"`
	History       []message `json:"history"`
	MistakeStep   int       `json:"mistake_step,string"`
	MistakeReason string    `json:"mistake_reason"`
}

type message struct {
	Role    string `json:"role"`
	Name    string `json:"name"`
	Content string `json:"content"`
}

// speaker splits a name such as "Orchestrator (-> WebSurfer)" into who speaks and
// in what manner.
func (m message) speaker() (name, manner string) {
	name, manner, _ = strings.Cut(cmp.Or(m.Name, m.Role), " (")
	return name, strings.TrimSuffix(manner, ")")
}

func parseRuns(r io.Reader) ([]trace, error) {
	text, err := io.ReadAll(textfile.NewReader(r))
	if err != nil {
		return nil, err
	}
	// Model output that was cut off may end in half a character.
	decoder := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true))
	var runs []trace
	for {
		var run trace
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"))
		err := json.UnmarshalDecode(decoder, &run)
		if errors.Is(err, io.EOF) {
			return runs, nil
		}
		if err == nil && (run.Name == "" || run.MistakeStep < 0 || run.MistakeStep >= len(run.History)) {
			err = errors.New("a run needs a source_path, and a mistake_step that lies within its history")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:start], []byte("\n")), err)
		}
		runs = append(runs, run)
	}
}
