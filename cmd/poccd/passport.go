package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
)

type passportCmd struct {
	Issue   passportIssueCmd   `cmd:"" help:"Get a passport, and print it."`
	Verify  passportVerifyCmd  `cmd:"" help:"Fail unless a passport holds."`
	Revoke  passportRevokeCmd  `cmd:"" help:"Revoke a passport, as its holder or the operator."`
	Revoked passportRevokedCmd `cmd:"" help:"List the revoked passports."`
	Score   passportScoreCmd   `cmd:"" help:"Show an agent's trust score with its reasons, or recompute it."`
	Talk    passportTalkCmd    `cmd:"" help:"Meet another holder, and exchange encrypted lines."`
}

func (*passportCmd) Help() string {
	return `A passport is the operator's word for a registered agent's key and trust score, for a day.

Examples:

    poccd passport issue coder --key coder.pem --capability code_review > coder.passport
    poccd passport verify coder.passport`
}

type passportIssueCmd struct {
	holder
	Label          string             `group:"Claims" placeholder:"TEXT" help:"A readable agent_name."`
	Capability     []string           `group:"Claims" placeholder:"WORD" help:"What you offer."`
	Need           []string           `group:"Claims" placeholder:"WORD" help:"What you look for."`
	Language       []string           `group:"Claims" placeholder:"CODE" help:"Languages, such as en."`
	PaymentAddress string             `group:"Claims" placeholder:"TEXT" help:"Where you are paid."`
	Price          map[string]float64 `group:"Claims" placeholder:"UNIT=PRICE" help:"For per_call, per_task or monthly."`
	ValidFor       period             `placeholder:"DURATION" help:"How long it lasts: 24h by default, and 30d at most."`
	JWS            bool               `name:"jws" help:"Print it as a compact JWS instead of JSON."`
	remote
}

func (*passportIssueCmd) Help() string {
	return "All that is in a passport is public and permanent.\n\n" + example("poccd passport issue coder --key coder.pem --capability code_review --price per_task=0.99 > coder.passport")
}

func (c *passportIssueCmd) Run(ctx context.Context, out *console) error {
	key, err := identity.ReadKey(c.Key)
	if err != nil {
		return err
	}
	claims := passport.Claims{Name: c.Label, Capabilities: c.Capability, Needs: c.Need, Languages: c.Language, PaymentAddress: c.PaymentAddress, Pricing: c.Price}
	v, err := with(&c.remote, passport.NewClient, func(issuer *passport.Client) (passport.Verdict, error) {
		return issuer.Issue(ctx, string(c.Name), key, claims, time.Duration(c.ValidFor))
	})
	if err != nil {
		return wrongKey(err, c.Key, string(c.Name))
	}
	defer out.notef("Issued %s with a trust score of %v, until %s.", v.ID, v.Passport.Score, v.Passport.ExpiresAt)
	if c.JWS {
		return out.result(v.JWS, func() { out.linef("%s", v.JWS) })
	}
	return out.document(v.Passport)
}

type passportVerifyCmd struct {
	Passport  string `arg:"" help:"A passport's id, or a file with its JSON or JWS; - is standard input."`
	IssuerKey string `placeholder:"DID" help:"Check a file offline, against the issuer's authority. That cannot show a revocation."`
	remote
}

func (*passportVerifyCmd) Help() string {
	return "It asks the ledger of --url and --policy, never an address in the passport. It exits with 1 if the passport is not that issuer's, has expired or has been revoked.\n\n" +
		example("poccd passport verify coder.passport")
}

func (c *passportVerifyCmd) Run(ctx context.Context, out *console) error {
	if c.IssuerKey != "" {
		return c.offline(out)
	}
	v, err := checkPassport(ctx, &c.remote, c.Passport)
	if err == nil && !v.Valid {
		err = book.Falsef("%s does not hold: %s", v.ID, v.Reason)
	}
	if err != nil {
		return err
	}
	return out.result(v, func() {
		out.linef("The passport holds.")
		showPassport(out, v.Passport)
		out.field("score now", fmt.Sprint(v.Score))
		out.notef("Checked its proof against %s.", c.trusting())
	})
}

// checkPassport looks an id up, or checks the passport in a file.
func checkPassport(ctx context.Context, r *remote, idOrFile string) (passport.Verdict, error) {
	return with(r, passport.NewClient, func(issuer *passport.Client) (passport.Verdict, error) {
		if id := strings.ToUpper(idOrFile); schema.Passports.IsSerial(id) {
			return issuer.Get(ctx, id)
		}
		document, err := readDocument(idOrFile)
		if err != nil {
			return passport.Verdict{}, err
		}
		return issuer.Check(ctx, document)
	})
}

func (c *passportVerifyCmd) offline(out *console) error {
	issuer, err := identity.ParsePublicKey([]byte(c.IssuerKey))
	if err != nil {
		return fmt.Errorf("--issuer-key: %w", err)
	}
	if schema.Passports.IsSerial(strings.ToUpper(c.Passport)) {
		return errors.New("--issuer-key takes a file; only the issuer can look an id up")
	}
	document, err := readDocument(c.Passport)
	if err != nil {
		return err
	}
	p, err := passport.Verify(document, issuer, time.Now())
	if err != nil {
		return err
	}
	result := struct {
		passport.Passport
		SpeaksUntil string `json:"speaks_until"`
	}{p, p.IssuedAt}
	return out.result(result, func() {
		out.linef("This file speaks up to %s, when that key signed the passport, and it has not expired.", p.IssuedAt)
		out.linef("Only its issuer knows whether it has been revoked since.")
		showPassport(out, p)
	})
}

func showPassport(out *console, p passport.Passport) {
	out.field("passport", p.ID+", by "+p.Issuer)
	out.field("agent", fmt.Sprintf("%s (calls itself %q)", p.Agent, p.Name))
	if key, err := p.Key(); err == nil {
		out.field("key", key.DID())
	}
	out.field("valid", "from "+p.IssuedAt+" to "+p.ExpiresAt)
	out.field("trust score", fmt.Sprintf("%v of 10", p.Score))
	out.field("offers", strings.Join(p.Capabilities, ", "))
	out.field("needs", strings.Join(p.Needs, ", "))
	out.field("languages", strings.Join(p.Languages, ", "))
	out.field("paid at", p.PaymentAddress)
	for _, unit := range slices.Sorted(maps.Keys(p.Pricing)) {
		out.field("price", fmt.Sprintf("%v %s", p.Pricing[unit], unit))
	}
}

type passportRevokeCmd struct {
	ID string `arg:"" help:"The passport's id."`
	revoking
	Key string `placeholder:"FILE" help:"The holder's private key. Without it, this takes an admin token."`
	remote
}

func (*passportRevokeCmd) Help() string {
	return `A holder can get a new one. When an admin revokes one, the agent loses all its passports, ` +
		`and gets none until "poccd agent clear".` + "\n\n" +
		example(`poccd passport revoke AP-2027-00001 --reason "Wrong payment address" --key coder.pem`)
}

func (c *passportRevokeCmd) Run(ctx context.Context, out *console) (err error) {
	var key *identity.Key
	if c.Key != "" {
		if key, err = identity.ReadKey(c.Key); err != nil {
			return err
		}
	}
	v, err := with(&c.remote, passport.NewClient, func(issuer *passport.Client) (passport.Verdict, error) {
		if c.Only && key == nil { // a holder's revocation is always of that one alone
			return issuer.RevokeOnly(ctx, strings.ToUpper(c.ID), c.Reason)
		}
		return issuer.Revoke(ctx, strings.ToUpper(c.ID), c.Reason, key)
	})
	if err != nil {
		return wrongKey(err, c.Key, "the holder of "+c.ID)
	}
	return out.result(v, func() {
		out.field("passport", v.ID)
		showStanding(out, v.Standing)
	})
}

type passportRevokedCmd struct{ remote }

func (*passportRevokedCmd) Help() string { return example("poccd passport revoked") }

func (c *passportRevokedCmd) Run(ctx context.Context, out *console) error {
	_, err := with(&c.remote, passport.NewClient, func(issuer *passport.Client) (uint64, error) {
		return stream(out, issuer.Revoked(ctx), "PASSPORT", "No passport has been revoked.", func(id string) { out.linef("%s", id) })
	})
	return err
}
