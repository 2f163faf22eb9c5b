package merkle

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

const (
	noQuorum      = "none"
	maxPolicyFile = 1 << 20
)

// PolicyFile returns the text of a policy that trusts one log and asks for no
// witness.
func PolicyFile(logKey string) []byte {
	return fmt.Appendf(nil, "log %s\nquorum %s\n", logKey, noQuorum)
}

// ReadPolicy is [ParsePolicy] on the file at path.
func ReadPolicy(path string) (*Policy, error) { return textfile.Load(path, maxPolicyFile, ParsePolicy) }

// ParsePolicy reads a tlog-policy file:
//
//	log VKEY [URL]
//	witness NAME VKEY [URL]
//	group NAME THRESHOLD|any|all MEMBER...
//	quorum NAME|none
//
// It refuses whatever would let one witness count twice.
func ParsePolicy(file []byte) (*Policy, error) {
	p := newPolicyParser()
	for i, line := range textfile.Lines(file) {
		if err := p.line(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(p.logs) == 0 {
		return nil, errors.New(`the policy names no log; it needs a line "log VKEY", as in the ledger's trust.policy`)
	}
	if !p.hasQuorum {
		return nil, errors.New(`the policy has no quorum line; add "quorum none" to trust the log's signature alone`)
	}
	return &p.Policy, nil
}

// LogPolicy returns a policy that trusts one log, on its own signature. The origin
// is the key's name unless it is given: a policy file cannot say that, but some logs
// are older than the convention.
func LogPolicy(origin, vkey string) (*Policy, error) {
	p := newPolicyParser()
	if err := p.log(origin, vkey); err != nil {
		return nil, err
	}
	return &p.Policy, nil
}

type policyParser struct {
	Policy
	parties   map[string]*party
	grouped   map[string]bool
	roles     map[string]string // by public key
	hasQuorum bool
}

func newPolicyParser() *policyParser {
	return &policyParser{parties: map[string]*party{}, grouped: map[string]bool{}, roles: map[string]string{}}
}

func fieldsOf(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
}

func (p *policyParser) line(line string) error {
	if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return errors.New("holds a control character; save the policy as UTF-8 with LF or CRLF line ends")
	}
	fields := fieldsOf(line)
	if len(fields) == 0 || line[0] == '#' {
		return nil
	}
	switch keyword, args := fields[0], fields[1:]; {
	case keyword == "log" && (len(args) == 1 || len(args) == 2):
		return p.log("", args[0])
	case keyword == "witness" && (len(args) == 2 || len(args) == 3):
		return p.witness(args[0], args[1], strings.Join(args[2:], ""))
	case keyword == "group" && len(args) >= 3:
		return p.group(args[0], args[1], args[2:])
	case keyword == "quorum" && len(args) == 1:
		return p.setQuorum(args[0])
	}
	return fmt.Errorf(`%.40q is not "log VKEY [URL]", "witness NAME VKEY [URL]", "group NAME THRESHOLD MEMBER...", "quorum NAME" or a whole-line # comment`, line)
}

func (p *policyParser) log(origin, vkey string) error {
	key, err := p.trust("log", vkey, formats.NewVerifier)
	if err == nil {
		p.logs = append(p.logs, trustedLog{origin: cmp.Or(origin, key.Name()), key: key})
	}
	return err
}

func (p *policyParser) witness(name, vkey, url string) error {
	key, err := p.trust("witness", vkey, formats.NewVerifierForCosignatureV1)
	if err != nil {
		return err
	}
	p.witnesses = append(p.witnesses, Witness{Name: name, URL: url, key: key})
	return p.define(&party{name: name})
}

// trust reads a verifier key that is on no earlier line. A log that was its own witness would
// meet the quorum alone.
func (p *policyParser) trust(role, vkey string, newVerifier func(string) (note.Verifier, error)) (trustedKey, error) {
	verifier, err := newVerifier(vkey)
	if err != nil {
		return trustedKey{}, fmt.Errorf("the %s key is not a whole verifier key, NAME+ID+BASE64: %w", role, err)
	}
	parts := strings.SplitN(vkey, "+", 3)
	typed, err := strictBase64.DecodeString(parts[2])
	if err != nil {
		return trustedKey{}, fmt.Errorf("the %s key: %w", role, err)
	}
	if role == "log" && typed[0] == typeCosignature {
		return trustedKey{}, errors.New("the log key is a witness's, which makes only cosignatures")
	}
	// For these types the library may ignore the id, so a misspelt witness would never
	// count, and nothing would say why.
	if kind := typed[0]; (kind == typeEd25519 || kind == typeCosignature || kind == typeMLDSA) && !strings.EqualFold(parts[1], hex.EncodeToString(keyID(parts[0], typed))) {
		return trustedKey{}, fmt.Errorf("the %s key's id does not fit its name and key; copy the whole verifier key again", role)
	}
	public := typed[1:] // one key is one signer, whatever its name or type byte
	if len(public) == 32 {
		if _, err := identity.NewPublicKey(public); err != nil {
			return trustedKey{}, err
		}
	}
	if earlier := p.roles[string(public)]; earlier != "" {
		return trustedKey{}, fmt.Errorf("an earlier %s line has the same public key; a key counts once", earlier)
	}
	p.roles[string(public)] = role
	return trustedKey{Verifier: verifier, vkey: vkey}, nil
}

func (p *policyParser) group(name, threshold string, members []string) error {
	group := &party{name: name}
	for _, member := range members {
		found, err := p.find(member)
		if err != nil {
			return err
		}
		if p.grouped[member] {
			return fmt.Errorf("%q is already a member of a group; it counts once", member)
		}
		p.grouped[member] = true
		group.members = append(group.members, found)
	}
	switch threshold {
	case "any":
		group.threshold = 1
	case "all":
		group.threshold = len(members)
	default:
		k, ok := parseDecimal(threshold)
		if !ok || k < 1 || k > uint64(len(members)) {
			return fmt.Errorf("the threshold %q must be any, all, or a number from 1 to %d", threshold, len(members))
		}
		group.threshold = int(k)
	}
	return p.define(group)
}

func (p *policyParser) setQuorum(name string) (err error) {
	if p.hasQuorum {
		return errors.New("a second quorum line; keep one")
	}
	p.hasQuorum = true
	if name != noQuorum {
		p.quorum, err = p.find(name)
	}
	return err
}

func (p *policyParser) define(party *party) error {
	if party.name == noQuorum || p.parties[party.name] != nil {
		return fmt.Errorf("the name %q is taken", party.name)
	}
	p.parties[party.name] = party
	return nil
}

func (p *policyParser) find(name string) (*party, error) {
	if p.parties[name] == nil {
		return nil, fmt.Errorf("no witness or group called %q stands above this line", name)
	}
	return p.parties[name], nil
}
