// Package soaktest tests a ledger under concurrent use.
//
// A [Load] keeps a server busy until it is killed, and holds the next one to all that the
// last has answered. A [Contest] checks that appends, races and reads are linearizable.
package soaktest

import "os"

// Scale returns long if POCC_SOAK=1 is set, and otherwise quick.
func Scale(quick, long int) int {
	if os.Getenv("POCC_SOAK") == "1" {
		return long
	}
	return quick
}
