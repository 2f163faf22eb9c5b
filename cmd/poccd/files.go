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

// saveEvidence writes a proof or a checkpoint. It replaces only another of those,
// and never leaves half of either.
func saveEvidence(path string, evidence []byte) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if _, err := textfile.Load(path, maxProofFile, merkle.SavedCheckpoint); err != nil {
			return fmt.Errorf("%s holds something else than a proof or checkpoint, and is left as it is; choose another name", path)
		}
	} else if err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, evidence, 0) // a device or a pipe
	}
	return durable.Replace(path, 0o666, durable.Bytes(evidence))
}
