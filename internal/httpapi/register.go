package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// longestPoll is the longest time between two looks for new records at another register.
const longestPoll = 10 * time.Second

// startNotifier passes the ledger's revocations on to the register that it attests at.
func (s *Server) startNotifier(attest Attesting) {
	notifier := &anchor.Notifier{
		Log: s.Ledger, Witnesses: s.Witnesses, Maker: s.maker, To: attest.At, Logger: s.logger,
		PollEvery: min(cmp.Or(attest.Every, longestPoll), longestPoll),
	}
	s.keep("the register that this ledger uses may not have heard of every revoked key; trying again",
		func() error { return notifier.CatchUp(s.stopping) })
}

func (s *Server) getRecord(c *call) error {
	return proved(s, c, func(under merkle.Checkpoint) (anchor.Record, error) { return s.Register.Get(under, c.wildcard) })
}

func (s *Server) listRecords(c *call) error {
	q := anchor.ReadQuery(c.params)
	return proved(s, c, func(under merkle.Checkpoint) (anchor.Page, error) { return s.Register.List(under, q) })
}

func (s *Server) verifyRecord(c *call) error {
	rootHash := c.params.Text("root_hash")
	return proved(s, c, func(under merkle.Checkpoint) (anchor.Verdict, error) {
		return s.Register.Verify(under, c.wildcard, rootHash)
	})
}

func (s *Server) revokeRecord(c *call) error {
	c.params.Flag("witnessed")
	request, err := readRequest[anchor.Revocation](s, c, `{"reason": "…"}`)
	if err == nil {
		err = s.Register.Revoke(c.wildcard, request)
	}
	if err != nil {
		return err
	}
	return s.getRecord(c)
}

func (s *Server) anchorBundle(c *call) error {
	var anchored anchor.Anchored
	c.params.Flag("witnessed")
	err := s.withBody(c, schema.MaxRequestSize, func(body []byte) error {
		submission, err := readSubmission(c.r.Header.Get("Content-Type"), body)
		if err != nil {
			return err
		}
		submission.Admit = c.admitAgent
		if err := c.takeTurn(s.load.bundles, 1); err != nil {
			return err
		}
		anchored.Record, anchored.Created, err = s.Register.Anchor(c.r.Context(), submission)
		return err
	})
	if errors.Is(err, problem.TooLarge) {
		return problem.New(problem.TooLarge, "the register takes bundles of up to %d MiB; make one without content, or for a shorter period", schema.MaxRequestSize>>20)
	}
	if err != nil {
		return err
	}
	return s.sendAnchored(c, anchored)
}

func (s *Server) sendAnchored(c *call, anchored anchor.Anchored) error {
	return provedAs(s, c, statusOf(anchored.Created), func(under merkle.Checkpoint) (_ anchor.Anchored, err error) {
		anchored.Record, err = s.Register.Get(under, anchored.ID)
		return anchored, err
	})
}

func readSubmission(contentType string, body []byte) (s anchor.Submission, _ error) {
	const shape = `send multipart/form-data with the zip as "bundle", as curl -F bundle=@FILE does, and optionally agent_id, product_name, product_version and vendor`
	_, params, _ := mime.ParseMediaType(contentType) // without a boundary, no part can be read
	var zip string
	fields := map[string]*string{"bundle": &zip, "agent_id": &s.Agent, "product_name": &s.Product, "product_version": &s.Version, "vendor": &s.Vendor}
	for form := multipart.NewReader(bytes.NewReader(body), params["boundary"]); ; {
		part, err := form.NextPart()
		if err == io.EOF && zip != "" { //nolint:errorlint // a wrapped EOF is a form that was cut short
			s.Bundle = []byte(zip)
			return s, nil
		}
		var value []byte
		if err == nil {
			value, err = io.ReadAll(part)
		}
		if err != nil {
			return s, problem.New(problem.BadRequest, shape)
		}
		field := fields[part.FormName()]
		if field == nil || *field != "" {
			return s, problem.New(problem.BadRequest, "the field %.80q is unknown or repeated; %s", part.FormName(), shape)
		}
		*field = string(value)
	}
}

func (s *Server) attest(c *call) error {
	c.params.Flag("witnessed")
	request, err := readRequest[anchor.Attestation](s, c, `{"agent_id": "…"}`)
	if err != nil {
		return err
	}
	if err := schema.CheckAgent(request.Agent); err != nil {
		return problem.At("/agent_id", problem.BadRequest, "%v", err)
	}
	if err := c.admitAgent(request.Agent); err != nil {
		return err
	}
	if err := c.takeTurn(s.load.attestations, 1); err != nil {
		return err
	}
	var anchored anchor.Anchored
	if anchored.Record, anchored.Created, err = s.Attester.Attest(c.r.Context(), request.Agent); err != nil {
		return err
	}
	if anchored.Register != s.Ledger.Checkpoint().Origin {
		return c.sendJSON(statusOf(anchored.Created), anchored)
	}
	return s.sendAnchored(c, anchored)
}
