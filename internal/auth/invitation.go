package auth

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

// invitationPrefix begins like a token, so that whatever hides tokens hides invitations too.
const invitationPrefix = secretPrefix + "invite"

// Invite returns the secret and the id of an invitation to register a name. Maker is the id of
// the token that asks for it.
func (s *Store) Invite(maker, name string, now, expires time.Time) (secret, id string, _ error) {
	makerFile, err := s.makerFile(maker)
	if err != nil {
		return "", "", err
	}
	invitation := temporary{Temporary: api.Temporary{Kind: api.KindInvitation, Agent: name}, MakerFile: makerFile}
	return s.issue(invitation, invitationPrefix, now, expires)
}

// Redeem calls register if a secret is an invitation for the name, and then returns the id of
// the token that made the invitation.
//
// It is register that must refuse a name that is taken. A used invitation is kept until it
// expires, so that whoever repeats a registration learns that it went through.
func (s *Store) Redeem(secret, name string, now time.Time, register func() error) (maker string, _ error) {
	invitation, err := s.inForce(temporaryFile(api.KindInvitation, strings.TrimSpace(secret)), now)
	if errors.Is(err, fs.ErrNotExist) || err == nil && invitation.Agent != name {
		err = problem.At("/invitation", problem.Unauthorized,
			"this ledger has not given that invitation to %.128s, or it has expired or been revoked; "+
				"its operator makes one with `poccd agent invite`", name)
	}
	if err != nil {
		return "", err
	}
	if err := register(); err != nil {
		return "", err
	}
	invitation.Used = true
	_ = s.save(invitation) // if this fails, the invitation is still listed, but its name is taken
	return invitation.CreatedBy, nil
}
