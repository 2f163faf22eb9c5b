package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/witness/clock"
)

type handshakeCmd struct {
	Request handshakeRequestCmd `cmd:"" help:"Write a ProofRequest."`
	Present handshakePresentCmd `cmd:"" help:"Answer one with a ProofPresentation."`
	Verify  handshakeVerifyCmd  `cmd:"" help:"Check the answer, and record the result."`
	Call    handshakeCallCmd    `cmd:"" help:"Make an HTTP request of a server that asks for proof."`
}

func (*handshakeCmd) Help() string {
	return `At T1 an agent proves that it holds a key; at T2 that a register has a record of that key; at T3 that an operator has stamped it.

Examples:

    poccd handshake request T2 --as planner --key planner.pem > request.json
    poccd handshake present request.json --audience planner --key coder.pem --record record.json > answer.json
    poccd handshake verify request.json answer.json --as planner --key planner.pem`
}

// requesting is the flags of the party that asks for proof.
type requesting struct {
	signing
	Register    []source `sep:"none" placeholder:"URL=POLICY" help:"A register whose records count. Can be repeated. By default, that of --url and --policy."`
	StampIssuer []source `sep:"none" placeholder:"URL=POLICY" help:"Likewise, an issuer whose stamps count."`
	remote
}

func (f *requesting) requester(ctx context.Context, config handshake.Config) (_ *handshake.Requester, err error) {
	if config.Agent, err = f.agent(ctx, &f.remote); err != nil {
		return nil, err
	}
	if config.Registers, err = trusted(&f.remote, f.Register, anchor.NewClient); err != nil {
		return nil, err
	}
	if config.StampIssuers, err = trusted(&f.remote, f.StampIssuer, handshake.NewStampClient); err != nil {
		return nil, err
	}
	return handshake.NewRequester(config)
}

type handshakeRequestCmd struct {
	Tier   string `arg:"" help:"The least that will do: T1, T2 or T3."`
	Beacon string `group:"Time from outside" placeholder:"URL" help:"Take nist_pulse_index from this NIST beacon."`
	timeRoots
	requesting
}

func (*handshakeRequestCmd) Help() string {
	return "Keep the file where the other side cannot change it: \"handshake verify\" goes by it.\n\n" + example("poccd handshake request T2 --as planner --key planner.pem > request.json")
}

func (c *handshakeRequestCmd) Run(ctx context.Context, out *console) error {
	var config handshake.Config
	roots, err := c.roots()
	if c.Beacon != "" && err == nil {
		config.Beacon, err = clock.NewBeacon(c.Beacon, roots)
	}
	if err != nil {
		return err
	}
	requester, err := c.requester(ctx, config)
	if err != nil {
		return err
	}
	request, err := requester.Request(ctx, handshake.Tier(strings.ToUpper(c.Tier)))
	if err != nil {
		return err
	}
	if c.Beacon != "" && request.PulseIndex == nil {
		_, cause := config.Beacon.Latest(ctx)
		out.notef("The request has no nist_pulse_index, since the beacon is unavailable: %v", cause)
	}
	return out.document(request)
}

type handshakeVerifyCmd struct {
	Request      string `arg:"" help:"Your own request."`
	Presentation string `arg:"" help:"The answer; - is standard input."`
	Audience     string `placeholder:"NAME" help:"How presenters know you. By default, your agent id."`
	Lifetime     period `default:"2m" help:"How long a request lasts."`
	MaxRecordAge period `placeholder:"DURATION" help:"Refuse a record whose evidence is older."`
	AllowRelay   bool   `help:"Take an answer that does not sign the whole exchange, and so may have been passed on."`
	requesting
}

func (*handshakeVerifyCmd) Help() string {
	return "It exits with 0 to proceed, and with 1 and the reason not to, also if your ledger or a register cannot be reached. Either result is recorded in your ledger, which is also what makes a request good once.\n\n" +
		example("poccd handshake verify request.json answer.json --as planner --key planner.pem \\\n        --register https://register.example.com=register.policy")
}

func (c *handshakeVerifyCmd) Run(ctx context.Context, out *console) error {
	request, err := readRequest(c.Request)
	if err != nil {
		return err
	}
	presentation, err := readDocument(c.Presentation)
	if err != nil {
		return err
	}
	requester, err := c.requester(ctx, handshake.Config{
		Audience: c.Audience, Lifetime: time.Duration(c.Lifetime), MaxRecordAge: time.Duration(c.MaxRecordAge), AllowRelay: c.AllowRelay,
	})
	if err != nil {
		return err
	}
	result := requester.VerifyAnswer(ctx, request, presentation)
	if err := out.result(result, func() { showResult(out, result) }); err != nil || result.Proceed {
		return err
	}
	return &client.EvidenceError{Err: errors.New("do not proceed: " + result.Reason)}
}

func readRequest(path string) (handshake.Request, error) {
	file, err := readDocument(path)
	if err != nil {
		return handshake.Request{}, err
	}
	request, err := handshake.ParseRequest(file)
	if err != nil {
		return request, fmt.Errorf("%s: %w", path, err)
	}
	return request, nil
}

func showResult(out *console, r handshake.Result) {
	verdict := func(v handshake.Verdict) string {
		return strings.TrimSuffix(strings.ReplaceAll(string(v.Status), "_", " ")+": "+v.Reason, ": ")
	}
	if r.Proceed {
		out.linef("Proceed: the presenter has passed %s.", r.Tier)
	}
	switch {
	case r.Origin != "":
		out.field("agent", r.Claimed+", in the log "+r.Origin)
		out.field("record", r.Record+", in the register of "+r.Register)
	case r.Agent != r.Claimed:
		out.field("agent", fmt.Sprintf("calls itself %q", r.Claimed))
	default:
		out.field("agent", r.Agent)
	}
	out.field("key", r.Key)
	out.field("stamp", r.Stamp)
	out.field("core", verdict(r.Core))
	out.field("exchange", verdict(r.Exchange))
	out.field("cause", r.Cause)
	if len(r.OperatorIs) > 0 {
		out.field("independence", "none: the register is run by the operator of the "+strings.Join(r.OperatorIs, " and of the "))
	}
	for _, item := range r.Unmet {
		out.field("not met", item)
	}
	out.field("recorded as", r.ActionID)
}
