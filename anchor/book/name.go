package book

import "strings"

// A name means something only together with the ledger that gave it. Where several ledgers' agents meet, it
// is written NAME@ORIGIN. No name holds an @.

// JoinName writes an agent's name with the origin of its ledger.
func JoinName(agent, origin string) string { return agent + "@" + origin }

// SplitName is the inverse of [JoinName]. The origin of a bare name is empty.
func SplitName(name string) (agent, origin string) {
	agent, origin, _ = strings.Cut(name, "@")
	return agent, origin
}
