package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// This file is what "poccd verify" does with other evidence than a proof.

func (c *verifyCmd) verifyBundle(out *console, policy *merkle.Policy, zip []byte) error {
	roots, err := c.roots()
	if err != nil {
		return err
	}
	b, err := bundle.Trust{Policies: []*merkle.Policy{policy}, TimeRoots: roots}.Verify(zip)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return out.result(summarizeBundle(b), func() {
		for _, line := range b.Findings() {
			out.linef("%s", line)
		}
	})
}

// kindOf tells the kinds of JSON document apart by a member that only one of them has.
func kindOf(text string) string {
	var members map[string]jsontext.Value
	_ = json.Unmarshal([]byte(text), &members) // verifyJSON says why it cannot be read
	switch {
	case members["karma_reward"] != nil || members["issuer_pubkey"] != nil:
		return "receipt"
	case members["proof_record_id"] != nil:
		return "record"
	case members["passport_id"] != nil:
		return "passport"
	case members["completed_receipts"] != nil || members["supportedInterfaces"] != nil: // SDKs drop the first
		return "card"
	}
	return ""
}

func (c *verifyCmd) verifyJSON(out *console, policy *merkle.Policy, file []byte, text string) error {
	err := json.Unmarshal([]byte(text), new(jsontext.Value))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: %w: the JSON is cut short; fetch it again", c.File, client.ErrUnreadable)
	}
	if err != nil {
		return c.failed(fmt.Errorf("not one whole JSON document: %w", err))
	}
	switch kindOf(text) {
	case "card":
		return errors.New(`an agent card is no evidence itself; verify each of its completed_receipts, as "poccd board card" does`)
	case "record":
		return c.verifyRecord(out, policy, file)
	case "passport":
		return errors.New(`only its issuer knows whether a passport holds; use "poccd passport verify"`)
	}
	return c.verifyFork(policy, file, text)
}

func (c *verifyCmd) verifyFork(policy *merkle.Policy, file []byte, text string) error {
	var head struct {
		Schema string `json:"schema"`
	}
	_ = json.Unmarshal([]byte(text), &head) // ParseFork says why it cannot be read
	if client.IsNewerVersion(head.Schema, "pocc-fork/v", 1) {
		return fmt.Errorf("%s: %w: its schema is %.80q; upgrade poccd", c.File, client.ErrNewerFormat, head.Schema)
	}
	fork, err := merkle.ParseFork(file)
	if err != nil {
		return c.failed(err)
	}
	older, newer, err := fork.Check(policy)
	if err != nil {
		return c.failed(err)
	}
	// The file holds, but whoever asks only for the exit status must not go on to trust the log.
	return &audit.Fault{Err: fmt.Errorf("%w, and this file proves it: %s signed %d entries with the root %s, and also %d that begin otherwise, with the root %s",
		audit.ErrForked, older.Origin, older.Size, older.Root, newer.Size, newer.Root)}
}

func (c *verifyCmd) verifyRecord(out *console, policy *merkle.Policy, file []byte) error {
	record, err := parseRecord(file)
	if err != nil {
		return c.failed(err)
	}
	checkpoint, err := record.Verify(policy)
	if err == nil {
		err = checkInForce(record, "")
	}
	if err != nil {
		return c.failed(err)
	}
	return showSavedRecord(out, record, checkpoint, c.timeRoots)
}

func (c *verifyCmd) failed(err error) error {
	return &client.EvidenceError{Err: fmt.Errorf("%s: %w", c.File, err)}
}
