package main

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"

	"github.com/pocc-ledger/pocc/client"
)

// contentFlags say what an action is about. Only its SHA-256 is recorded.
type contentFlags struct {
	Text *string `group:"Content" xor:"content" placeholder:"TEXT" help:"What the action says, or a statement's reason."`
	File string  `group:"Content" xor:"content" placeholder:"FILE" help:"The same from a file, byte for byte; - is standard input."`
	Hash string  `group:"Content" xor:"content" placeholder:"HEX" help:"The same as a SHA-256 that you have already."`
}

func (f *contentFlags) given() bool { return f.Text != nil || f.File != "" || f.Hash != "" }

func (f *contentFlags) read() (client.Content, error) {
	switch {
	case f.Text != nil:
		return client.Text(*f.Text), nil
	case f.File == "":
		return client.Hash(strings.ToLower(f.Hash)), nil
	}
	hash, err := hashFile(f.File)
	return client.Hash(hash), err
}

func hashFile(path string) (string, error) {
	file, err := openInput(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
