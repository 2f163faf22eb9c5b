package main

import (
	"fmt"
	"io"
	"os"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// openInput opens a file, or for "-" standard input.
func openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

// saveEvidence writes a proof, a checkpoint or a fork. It replaces only another of those,
// and never leaves half of either.
func saveEvidence(path string, evidence []byte) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		_, noFork := textfile.Load(path, maxProofFile, merkle.ParseFork)
		if _, err := textfile.Load(path, maxProofFile, merkle.SavedCheckpoint); err != nil && (noFork != nil || evidence[0] != '{') {
			return fmt.Errorf("%s holds something else than a proof or checkpoint, and is left as it is; choose another name", path)
		}
	} else if err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, evidence, 0) // a device or a pipe
	}
	return durable.Replace(path, 0o666, durable.Bytes(evidence))
}

// startOf returns the first bytes of a plain file, if there is one.
func startOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 8)) // what cannot be read is found out on writing
	return start
}
