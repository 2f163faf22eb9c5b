package api

import (
	"encoding/hex"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// KeyProofHeader carries a [KeyProof], as "AGENT TIME SIGNATURE".
const KeyProofHeader = "Pocc-Key-Proof"

// keyProofSkew is how far a key proof's time may be from the server's, as for an action.
const keyProofSkew = 5 * time.Minute

// A KeyProof shows that whoever sends a token also holds an agent's key. It is good only with
// that token, on that ledger, for a few minutes.
type KeyProof struct {
	Agent     string
	time      string
	signature []byte
}

// NewKeyProof signs a proof that goes with a token's secret.
func NewKeyProof(origin, agent, token string, sign func(message []byte) []byte, now time.Time) KeyProof {
	p := KeyProof{Agent: agent, time: schema.FormatTime(now)}
	p.signature = sign(p.message(origin, token))
	return p
}

// ParseKeyProof reads the value of [KeyProofHeader].
func ParseKeyProof(header string) (KeyProof, error) {
	if parts := strings.Fields(header); len(parts) == 3 && schema.CheckAgent(parts[0]) == nil {
		signature, err := hex.DecodeString(parts[2])
		if err == nil {
			return KeyProof{Agent: parts[0], time: parts[1], signature: signature}, nil
		}
	}
	return KeyProof{}, problem.New(problem.BadRequest,
		"%s must be an agent, a time and a signature in hex, with spaces between", KeyProofHeader)
}

// String returns the value of [KeyProofHeader].
func (p KeyProof) String() string {
	return p.Agent + " " + p.time + " " + hex.EncodeToString(p.signature)
}

func (p KeyProof) message(origin, token string) []byte {
	return []byte("pocc-key-proof/v1\n" + origin + "\n" + p.Agent + "\n" + p.time + "\n" + schema.HashOf([]byte(token)))
}

// Check refuses a proof unless it has just been made for this ledger and token. Verify checks a
// signature against the agent's key.
func (p KeyProof) Check(origin, token string, verify func(message, signature []byte) bool, now time.Time) error {
	signed, err := time.Parse(time.RFC3339, p.time)
	switch {
	case err != nil:
		return problem.New(problem.BadRequest, "the time in %s must be like %s", KeyProofHeader, schema.FormatTime(now))
	case now.Sub(signed).Abs() > keyProofSkew:
		return problem.New(problem.TimestampSkew,
			"the time in %s is over five minutes from the ledger's, %s; set the clock that is wrong",
			KeyProofHeader, schema.FormatTime(now))
	case !verify(p.message(origin, token), p.signature):
		return problem.New(problem.BadSignature, "the key of %s did not sign %s for this token", p.Agent, KeyProofHeader)
	}
	return nil
}
