//go:build race

package merkle_test

// The race detector makes a million proofs too slow, and has nothing to find in
// them, so it gets a sample. The full run is the one without it.
const everySize = false
