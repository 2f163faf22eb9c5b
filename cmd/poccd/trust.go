package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// trust is the flags of a command that takes nothing on a server's word.
type trust struct {
	Policy string `env:"POCC_POLICY" required:"" placeholder:"FILE" help:"The trust policy that names the log's key and its witnesses: the ledger's trust.policy, from its operator."`
	quorum
}

// quorum is the flags that ask more or less of a policy's witnesses.
type quorum struct {
	MaxAge      period `group:"Witnesses" xor:"quorum" placeholder:"DURATION" help:"Count only cosignatures that are at most this old, such as 5m."`
	Unwitnessed bool   `group:"Witnesses" xor:"quorum" help:"Settle for the log's own signature, and wait for no witness."`
}

func (q quorum) readPolicy(path string) (*merkle.Policy, error) {
	policy, err := merkle.ReadPolicy(path)
	switch {
	case err != nil:
		return nil, err
	case q.Unwitnessed:
		return policy.WithoutQuorum(), nil
	case q.MaxAge == 0:
		return policy, nil
	}
	if policy, err = policy.Fresh(time.Duration(q.MaxAge), time.Now); err != nil {
		return nil, fmt.Errorf("--max-age: %w", err)
	}
	return policy, nil
}

func cautionSplit(out *console, policy *merkle.Policy) {
	if policy.CanSplit() {
		warn(out, "This policy's quorum is no majority: the operator could have two histories cosigned, "+
			"each by other witnesses. Only a monitor that asks them all would notice.")
	}
}

// timeRoots is the flag of a command that meets time from outside.
type timeRoots struct {
	TimeRoots string `group:"Time from outside" env:"POCC_TIME_ROOTS" placeholder:"FILE" help:"PEM certificates that vouch for the beacon and the timestamp authority, instead of the system's."`
}

func (t timeRoots) roots() (*x509.CertPool, error) {
	if t.TimeRoots == "" {
		return nil, nil
	}
	return readCertificates(t.TimeRoots)
}

func readCertificates(path string) (*x509.CertPool, error) {
	return textfile.Load(path, 4<<20, func(file []byte) (*x509.CertPool, error) {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(textfile.Trim(file))) {
			return nil, errors.New("holds no PEM certificate")
		}
		return roots, nil
	})
}
