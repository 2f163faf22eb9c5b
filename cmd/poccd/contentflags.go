package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

// contentFlags say what an action is about. The log holds only the hash of that.
type contentFlags struct {
	Text     *string `group:"Content" xor:"content" placeholder:"TEXT" help:"What the action says, or a statement's reason. It is salted, and stored outside the log."`
	File     string  `group:"Content" xor:"content" placeholder:"FILE" help:"The same from a file, byte for byte; - is standard input."`
	Hash     string  `group:"Content" xor:"content" placeholder:"HEX" help:"Only a SHA-256 that you have already."`
	Unsalted bool    `group:"Content" help:"Record the plain SHA-256, by which anyone with the same bytes can find it."`
	HashOnly bool    `group:"Content" help:"Record the plain SHA-256, and do not send the content. It may then be of any size."`
}

func (f *contentFlags) given() bool { return f.Text != nil || f.File != "" || f.Hash != "" }

func (f *contentFlags) read() (_ client.Content, err error) {
	var data []byte
	switch {
	case f.Text != nil:
		data = []byte(*f.Text)
	case f.File == "":
		return client.Hash(strings.ToLower(f.Hash)), nil
	case f.HashOnly:
		hash, err := hashFile(f.File, nil)
		return client.Hash(hash), err
	default:
		data, err = readContent(f.File)
	}
	switch {
	case f.HashOnly:
		return client.Hash(schema.HashOf(data)), nil
	case f.Unsalted:
		return client.Unsalted(data), err
	}
	return client.Bytes(data), err
}

func readContent(path string) ([]byte, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, schema.MaxContentSize+1))
	if len(data) > schema.MaxContentSize {
		return nil, fmt.Errorf("%s is over the %d MiB that the ledger stores of an action; record it with --hash-only, and keep it elsewhere", path, schema.MaxContentSize>>20)
	}
	return data, err
}

func hashFile(path string, salt []byte) (string, error) {
	file, err := openInput(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := schema.NewHash(salt)
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
