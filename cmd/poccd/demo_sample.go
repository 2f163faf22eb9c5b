package main

import (
	"cmp"
	"io"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// serveSample serves made-up runs on a witnessed ledger until it is interrupted.
func (d *demo) serveSample(dir, data, address string) error {
	socket, err := (&listening{InsecureHTTP: true}).listen(address) // there is nothing real to overhear
	if err != nil {
		return err
	}
	defer socket.Close()
	out := d.out
	d.out = newConsole(io.Discard, io.Discard, false)
	if err := d.withLedger(data, d.collaborate); err != nil {
		return err
	}
	return d.withWitness(dir, data, func(*witnessing) error {
		return d.withLedgerOn(socket, data, d.sampleRuns, func() error { return d.showLinkAndWait(out) })
	})
}

// showLinkAndWait prints the link wherever the output goes, since it leads only to made-up runs.
func (d *demo) showLinkAndWait(out *console) error {
	signIn, err := d.server.SignInLink()
	if err != nil {
		return err
	}
	interrupted := untilSignal(d.ctx)
	err = out.result(signIn, func() {
		out.text("A ledger with made-up runs is ready. Open this link, which works once:\n\n    " + signIn.Link + "\n\n")
		out.linef("Press Ctrl-C to stop it; it keeps nothing.")
	})
	if err := cmp.Or(err, out.flush()); err != nil {
		return err
	}
	openInBrowser(signIn.Link)
	<-interrupted.Done()
	return nil
}

// A sample records actions until one fails.
type sample struct {
	*demo
	keys map[string]*identity.Key
	run  string
	err  error
}

func (s *sample) agent(name string) *client.Agent {
	if s.keys[name] == nil {
		key := identity.GenerateKey()
		_, err := s.ledger.Authority().Record(s.ctx, client.Bind(name, key.DID(), schema.Possession(s.ledger.Origin(), name, key)))
		s.keys[name], s.err = key, cmp.Or(s.err, err)
	}
	return s.ledger.Named(name, s.keys[name], client.InRun(s.run))
}

func (s *sample) do(name string, what client.Draft, options ...client.Option) *client.Record {
	record, err := s.agent(name).Record(s.ctx, what, options...)
	s.err = cmp.Or(s.err, err)
	return record
}

func (d *demo) sampleRuns() error {
	s := &sample{demo: d, keys: map[string]*identity.Key{}}
	s.release()
	s.refund()
	return cmp.Or(s.err, s.trade())
}

func (s *sample) release() {
	s.run = "release-7"
	text, on := client.Text, client.DependsOn
	order := s.do("planner", client.Assert(text("Ship release 7 today, if the tests pass and the licences are in order.")), client.Reporting("human", "release manager"))
	plan := s.do("planner", client.Reason(text("The login test and the licence check do not depend on each other, so they can go side by side.")), on(order))
	fix := s.do("planner", client.Delegate("coder", text("Fix the login test.")), on(plan), client.Deadline(time.Now().Add(2*time.Hour)))
	check := s.do("planner", client.Delegate("reviewer", text("Check the licences of the new dependencies.")), on(plan))
	tests := s.do("coder", client.Delegate("tester", text("Run the login test 50 times, and say when it fails.")), client.Under(fix))
	clean := s.do("reviewer", client.Assert(text("All four new dependencies are under the MIT licence.")), on(check))
	flaky := s.do("tester", client.Fulfill(tests, text("It fails 7 times in 50, always just after a full second.")))
	checked := s.do("reviewer", client.Fulfill(check, text("Nothing stands in the way.")), on(clean))
	cause := s.do("coder", client.Reason(text("The session's expiry is rounded down to a second, but the test's clock is not.")), on(flaky))
	fixed := s.do("coder", client.Fulfill(fix, text("Both are now rounded the same way. 500 runs pass.")), on(cause))
	review := s.do("planner", client.Review(fix, schema.Accepted), on(fixed))
	ship := s.do("planner", client.Commit(text("Publish release 7."), nil), on(review, checked))
	doubt := s.do("tester", client.Challenge(clean, text("The image library changed to the AGPL in the version that we use.")))
	revised := s.do("reviewer", client.Revise(clean, text("Three are under the MIT licence. The image library is under the AGPL, which our policy forbids.")), on(doubt))
	upheld := s.do("tester", client.Resolve(doubt, schema.Upheld), on(revised))
	failed := s.do("planner", client.CloseTask(ship, schema.Failed), client.Because(text("Held back until the image library is replaced.")), on(revised))
	s.do("planner", client.CloseRun(schema.Failed), on(failed, upheld))
}

func (s *sample) refund() {
	s.run = "refund-4417"
	text, on := client.Text, client.DependsOn
	request := s.do("support", client.Assert(text("I was charged twice for order 4417.")), client.Reporting("human", "customer"))
	lookup := s.do("support", client.Commit(text(`{"tool":"list_charges","arguments":{"order":4417}}`), nil), on(request))
	charges := s.do("support", client.Fulfill(lookup, text(`{"charges":[{"amount":"39.00"},{"amount":"39.00"}]}`)), client.Reporting("tool", "list_charges"))
	s.do("support", client.Delegate("planner", text("Approve a refund of 39.00.")), on(charges), client.Deadline(time.Now().Truncate(time.Second)))
}

// trade leaves an agent with a receipt and a passport.
func (s *sample) trade() error {
	s.run = ""
	remote, err := book.NewRemote(s.config)
	if err != nil {
		return err
	}
	defer remote.Close()
	board, owner, coder := receipt.Client{Remote: remote}, s.agent("planner"), s.agent("coder")
	task, err := board.Post(s.ctx, owner, schema.Posting{Title: "Replace the image library"}, client.Text("Find one under a licence that our policy allows."))
	if err != nil {
		return err
	}
	if err := cmp.Or(board.Claim(s.ctx, coder, task), board.Deliver(s.ctx, coder, task, []byte("The standard library's decoder does all that we need."))); err != nil {
		return err
	}
	if task, err = board.Task(s.ctx, task.ID); err == nil {
		_, err = board.Confirm(s.ctx, owner, task, task.MaxKarma())
	}
	if err == nil {
		_, err = (&passport.Client{Remote: remote}).Issue(s.ctx, "coder", s.keys["coder"], passport.Claims{Capabilities: []string{"go", "code review"}}, 0)
	}
	return err
}
