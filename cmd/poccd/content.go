package main

import (
	"context"
	"os"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type contentCmd struct {
	Get contentGetCmd `cmd:"" help:"Write an action's content to standard output."`
	Put contentPutCmd `cmd:"" help:"Send the content of an action that was logged without it."`
}

func (*contentCmd) Help() string { return example(`poccd content get "$claim" > findings.md`) }

type contentGetCmd struct {
	ID string `arg:"" help:"The action's id."`
	remote
}

func (*contentGetCmd) Help() string {
	return "It is checked against the action's hash. A file or a pipe gets it byte for byte, and a terminal with control characters escaped. It takes the scopes read and content.\n\n" +
		example(`poccd content get "$claim" > findings.md`)
}

func (c *contentGetCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	record, err := ledger.Get(ctx, c.ID)
	if err != nil {
		return err
	}
	data, err := record.Data()
	if err != nil {
		return err
	}
	return out.result(record.Item().Content, func() {
		if text, _ := export.Text(record); isTerminal(os.Stdout) {
			out.prose("", text)
		} else {
			_, _ = out.results.Write(data) // flush reports the error
		}
	})
}

type contentPutCmd struct {
	ID   string `arg:"" help:"The action's id."`
	File string `arg:"" default:"-" help:"The content, byte for byte. Standard input by default."`
	Salt string `placeholder:"HEX" help:"Its salt, if the action is salted."`
	remote
}

func (*contentPutCmd) Help() string {
	return "It takes the scopes read and append.\n\n" + example(`poccd content put "$claim" findings.md`)
}

func (c *contentPutCmd) Run(ctx context.Context, out *console) error {
	salt, refusal := schema.ParseSalt(c.Salt)
	if refusal != nil {
		return refusal
	}
	data, err := readContent(c.File)
	if err != nil {
		return err
	}
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	record, err := ledger.WithoutContent().Get(ctx, c.ID)
	if err != nil {
		return err
	}
	action, err := record.Action.With(&schema.Content{Data: data, Salt: salt})
	if err == nil {
		record, err = ledger.Append(ctx, action)
	}
	if err != nil {
		return err
	}
	if record.Content == api.Erased {
		return problem.New(problem.ContentErased, "an erasure covers %q, so its content cannot be stored", c.ID)
	}
	return out.result(resultOf(record), func() { out.linef("Stored %s.", export.Count(len(data), "byte", "bytes")) })
}
