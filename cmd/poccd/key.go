package main

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

type keyCmd struct {
	New  keyNewCmd  `cmd:"" help:"Make a key, and print its agent id."`
	Show keyShowCmd `cmd:"" help:"Print a key's agent id."`
}

func (*keyCmd) Help() string {
	return `A key is an Ed25519 private key in a PKCS #8 PEM file. Its did:key is an agent id, and needs no registration.

Examples:

    poccd key new planner.pem
    openssl genpkey -algorithm ed25519 -out coder.pem && poccd key show coder.pem`
}

type keyNewCmd struct {
	File string `arg:"" help:"Where to write it. An existing file is never replaced."`
}

func (*keyNewCmd) Help() string { return example("PLANNER=$(poccd key new planner.pem)") }

func (c *keyNewCmd) Run(out *console) error {
	key := identity.GenerateKey()
	err := durable.Create(c.File, key.PEM(), 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and replacing a key would disown what it signed; choose another name", c.File)
	}
	if err != nil {
		return err
	}
	return showKey(out, key.Public())
}

type keyShowCmd struct {
	File string `arg:"" help:"A private key, or a public one as PEM, did:key, hex or base64."`
}

func (*keyShowCmd) Help() string {
	return "With --json it also gives the public key in hex and as SPKI.\n\nExample:\n\n    poccd key show planner.pem"
}

func (c *keyShowCmd) Run(out *console) error {
	key, err := textfile.Load(c.File, 64<<10, identity.ParsePublicKey)
	if err != nil {
		return err
	}
	return showKey(out, key)
}

func showKey(out *console, key identity.PublicKey) error {
	spellings := map[string]string{"did": key.DID(), "hex": hex.EncodeToString(key.Bytes()), "spki": base64.StdEncoding.EncodeToString(key.SPKI())}
	return out.result(spellings, func() { out.linef("%s", key.DID()) })
}
