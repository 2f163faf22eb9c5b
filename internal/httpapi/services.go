package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// Attesting says whose actions are attested without being asked, and where.
type Attesting struct {
	Agents []string
	// Every is the interval: 10 minutes by default.
	Every time.Duration
	// At, if set, is another register to use instead of the ledger's own.
	At *anchor.Client
}

// startServices starts what stands on the ledger.
func (s *Server) startServices(dir string, options Options) (err error) {
	options.Clock.Logger = s.logger
	s.maker = bundle.Maker{Ledger: s.Ledger, Authority: s.Ledger.Authority(), Clock: options.Clock}
	s.Register, err = anchor.NewRegister(s.Ledger, anchor.Options{
		URL: options.URL, Clock: options.Clock, Policies: append([]*merkle.Policy{s.Ledger.Policy()}, options.RegisterFor...),
	})
	if err != nil {
		return err
	}
	files, _ := s.Ledger.Files()
	s.Witnesses, err = witness.Collect(s.Ledger, s.Ledger.Policy(), files, s.logger, options.Witnessing)
	if errors.Is(err, witness.ErrLostHistory) {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, ledger.PolicyFile), err)
	}
	s.startTrust(options.URL)
	s.Attester = &anchor.Attester{Log: s.Ledger, Witnesses: s.Witnesses, Maker: s.maker, To: s.Register}
	attest := options.Attest
	if attest.At != nil {
		s.Attester.To = elsewhere{attest.At, s.logger}
		s.startNotifier(attest)
	}
	if len(attest.Agents) > 0 {
		s.background.Go(func() { s.Attester.Run(s.stopping, attest.Agents, cmp.Or(attest.Every, 10*time.Minute), s.logger) })
	}
	return nil
}

func (s *Server) startTrust(url string) {
	authority := s.Ledger.Authority()
	s.Desk, s.Stamps, s.Board = enroll.NewDesk(s.Ledger, authority), handshake.NewStamper(s.Ledger, s.Register, authority), receipt.NewBoard(s.Ledger, authority, url)
	s.Passports = passport.NewIssuer(s.Ledger, s.Desk, authority, url)
	s.keep("passports that are due could not be revoked", s.Passports.Sweep)
	s.keep("receipts that are due could not be issued", s.Board.Settle)
}

// keep has one node do a service's work in the background.
func (s *Server) keep(failure string, work func() error) {
	s.background.Go(func() {
		book.Keep(s.stopping, s.logger, failure, func() error {
			if !s.Ledger.Leads() {
				return nil
			}
			return work()
		})
	})
}

// elsewhere keeps another register's refusals from reading as this ledger's: its 401 is
// no fault of the caller's token.
type elsewhere struct {
	register *anchor.Client
	logger   *slog.Logger
}

func (e elsewhere) Newest(ctx context.Context, origin, agent string) (*anchor.Record, error) {
	record, err := e.register.Newest(ctx, origin, agent)
	return record, e.explain(err)
}

func (e elsewhere) Anchor(ctx context.Context, s anchor.Submission) (anchor.Record, bool, error) {
	record, created, err := e.register.Anchor(ctx, s)
	return record, created, e.explain(err)
}

func (e elsewhere) explain(err error) error {
	if err == nil || errors.Is(err, problem.KeyRevoked) || errors.Is(err, problem.NotPermitted) { // about the agent
		return err
	}
	e.logger.Warn("the register that this ledger uses has failed", "cause", err)
	return problem.New(problem.Unavailable, "the register that this ledger uses is out of reach, or has refused; the operator's log says why")
}

// Close stops the services, answers the appends that are waiting, and releases the folder.
func (s *Server) Close() error {
	s.stopFeeds()
	s.background.Wait()
	s.Witnesses.Close()
	return s.Ledger.Close()
}
