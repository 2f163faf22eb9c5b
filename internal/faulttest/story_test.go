//go:build linux && (amd64 || arm64)

package faulttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var (
	ctx   = context.Background()
	alice = identity.KeyFromSeed([32]byte{1})
)

// A story is what users do with a ledger, and what its answers promise them.
type story struct {
	promises[reopened]
	t      *testing.T
	client *client.Client
	// step does a part of the story.
	step func(func() error)
}

// reopened is a ledger that has been started on what a run has left.
type reopened struct {
	*ledgertest.Ledger
	client *client.Client
	// content is its file, as it was before the start.
	content []byte
}

func textOf(id string) string { return "<the text of " + id + ">" }

func sign(t *testing.T, c *client.Client, id string, size int) *schema.Signed {
	text := strings.Repeat(textOf(id), 1+size/len(textOf(id)))
	return must.Get(c.Agent(alice).Sign(client.Assert(client.Text(text)), client.WithID(id), client.LogWithin(time.Hour)))(t)
}

// bare returns an action without its content.
func bare(t *testing.T, action *schema.Signed) *schema.Signed {
	return must.Get(schema.Parse(action.Bytes()))(t)
}

// send appends a batch, and checks that its content is said to be stored.
func send(c *client.Client, batch []*schema.Signed) ([]*client.Record, error) {
	records, err := c.AppendBatch(ctx, batch)
	for _, r := range records {
		if r.Action.Attached != nil && r.Content != api.Stored {
			return nil, fmt.Errorf("the content of %s is %q", r.Action.ID, r.Content)
		}
	}
	return records, err
}

// say appends actions with content of about the given size.
func (s *story) say(size int, ids ...string) {
	var batch []*schema.Signed
	for _, id := range ids {
		batch = append(batch, sign(s.t, s.client, id, size))
	}
	s.append(batch...)
}

// sayInTwo appends an action, and then its content.
func (s *story) sayInTwo(id string) {
	whole := sign(s.t, s.client, id, 700)
	s.append(bare(s.t, whole))
	s.append(whole)
}

func (s *story) append(batch ...*schema.Signed) {
	const retry = "a retry of the append that was under way"
	s.draft(retry, func(l reopened) error {
		_, err := send(l.client, batch)
		for i := 0; i < len(batch) && err == nil; i++ {
			err = l.hasContent(batch[i])
		}
		return err
	})
	var records []*client.Record
	s.step(func() (err error) {
		records, err = send(s.client, batch)
		return err
	})
	s.withdraw(retry)
	for _, r := range records {
		s.logged(r)
		s.draft("the content of "+r.Action.ID, func(l reopened) error { return l.hasContent(r.Action) })
	}
}

func (l reopened) hasContent(action *schema.Signed) error {
	if action.Attached == nil {
		return nil
	}
	content, err := l.Server.Ledger.Content(action.ID)
	if err == nil && !bytes.Equal(content.Data, action.Attached.Data) {
		err = errors.New("it has changed")
	}
	return err
}

func (s *story) logged(r *client.Record) {
	s.saw(s.client.Checkpoint().Note)
	s.draft("the entry of "+r.Action.ID, func(l reopened) error {
		found, err := l.Server.Ledger.Get(r.Action.ID, api.Query{NoContent: true})
		if err == nil && (found.Index != r.Index || !found.ReceivedAt.Equal(r.ReceivedAt) || !bytes.Equal(found.Action, r.Action.Bytes())) {
			err = fmt.Errorf("it was entry %d of %s, and is %d of %s", r.Index, r.ReceivedAt, found.Index, found.ReceivedAt)
		}
		return err
	})
}

func (s *story) saw(checkpoint string) {
	s.draft("a checkpoint that was given out", func(l reopened) error {
		shown, has, err := l.Server.Ledger.Confront(checkpoint)
		if err == nil && !has {
			err = fmt.Errorf("the log has lost its tree of %d entries", shown.Size)
		}
		return err
	})
}

func (s *story) erase(id string) {
	erasure := must.Get(s.client.Authority().Sign(client.State(schema.Statement{Type: schema.ContentErase, TargetID: id})))(s.t)
	s.withdraw("the content of " + id)
	var record *client.Record
	s.step(func() (err error) {
		record, err = s.client.Append(ctx, erasure)
		return err
	})
	s.logged(record)
	s.draft("the erasure of "+id, func(l reopened) error {
		if bytes.Contains(l.content, []byte(textOf(id))) {
			return errors.New("its text is on the disk")
		}
		_, err := l.Server.Ledger.Content(id)
		return refusal(err, problem.ContentErased)
	})
}

func refusal(err error, want problem.Code) error {
	if !errors.Is(err, want) {
		return fmt.Errorf("got %v, want %s", err, want) //nolint:errorlint // it may be nil
	}
	return nil
}

func (s *story) grant(name string) (token api.Token) {
	s.step(func() (err error) {
		token, err = s.client.CreateToken(ctx, api.Grant{Name: name, Scopes: []api.Scope{api.ScopeAppend}})
		return err
	})
	s.draft("the token "+name, func(l reopened) error {
		_, err := auth.NewStore(l.Dir).Authenticate(token.Secret)
		return err
	})
	return token
}

func (s *story) revoke(token api.Token) {
	s.withdraw("the token " + token.Name)
	s.step(func() error {
		_, _ = s.client.RevokeToken(ctx, token.ID)                                            // an operator tries again without a restart
		if _, err := s.client.RevokeToken(ctx, token.ID); !errors.Is(err, problem.NotFound) { // as it is once an attempt has landed
			return err
		}
		return nil
	})
	s.draft("the revocation of "+token.Name, func(l reopened) error {
		_, err := auth.NewStore(l.Dir).Authenticate(token.Secret)
		return refusal(err, problem.Unauthorized)
	})
}

// judgeLedger starts a ledger on a folder. It must keep its promises, take another action, be
// free of damage and pass the audit.
func judgeLedger(t *testing.T, dir string, binding []*promise[reopened]) {
	content, _ := os.ReadFile(filepath.Join(dir, "content.dat")) // a first start may not have got to it
	l := reopened{Ledger: ledgertest.StartIn(t, dir, httpapi.Options{Ledger: options}), content: content}
	l.client = l.Dial()
	hold(t, l, binding)
	last := sign(t, l.client, "afterwards", 10)
	must.Get(send(l.client, []*schema.Signed{last}))(t)
	must.Do(t, l.hasContent(last))
	if damage := must.Get(l.Server.Ledger.Scrub(ctx, func(_, _ uint64) {}))(t); damage.Found() {
		t.Errorf("the scrub finds %+v", damage)
	}
}
