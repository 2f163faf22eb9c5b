package anchor

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"mime/multipart"
	"net/url"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// A Client uses a register, and checks each record against its proof. Reading takes no
// token. It is safe for concurrent use.
type Client struct{ *book.Remote }

// NewClient returns a client of the register that config describes, and sends nothing yet.
func NewClient(config client.Config) (*Client, error) {
	remote, err := book.NewRemote(config)
	return &Client{remote}, err
}

// record verifies an answer, which must be the record with an id unless that is empty.
func (c *Client) record(ctx context.Context, id string, body []byte, err error) (Record, error) {
	return book.Verified(ctx, c.Remote, body, err, func(r *Record, policy *merkle.Policy) error {
		_, err := r.Verify(policy)
		return cmp.Or(book.CheckAsked(id, r.ID), err)
	})
}

// Get returns the record with an id.
func (c *Client) Get(ctx context.Context, id string) (Record, error) {
	body, err := c.Fetch(ctx, c.Path("record/"+url.PathEscape(id), nil))
	return c.record(ctx, id, body, err)
}

// Anchor implements [Destination]. Its record is new unless the bundle had one.
func (c *Client) Anchor(ctx context.Context, s Submission) (_ Record, created bool, _ error) {
	var form bytes.Buffer
	w := multipart.NewWriter(&form)
	for name, value := range api.ValuesOf(map[string]string{"agent_id": s.Agent, "product_name": s.Product, "product_version": s.Version, "vendor": s.Vendor}) {
		_ = w.WriteField(name, value[0]) // writing to a buffer never fails
	}
	file, _ := w.CreateFormFile("bundle", "bundle.zip")
	_, _ = file.Write(s.Bundle)
	_ = w.Close()
	body, err := c.Post(ctx, c.Path("api/v1/records", nil), w.FormDataContentType(), form.Bytes())
	record, err := c.record(ctx, "", body, err)
	if err == nil && (record.BundleHash != bundle.HashOf(s.Bundle) || s.Agent != "" && record.Agent != s.Agent) {
		return Record{}, false, book.Falsef("the register gave %s, which is of another bundle or agent than it was sent", record.ID)
	}
	return record, err == nil && isNew(body), err
}

// An Anchored is the answer to POST /api/v1/records and /api/v1/attestations.
type Anchored struct {
	Record
	// Created says that the record is new.
	Created bool `json:"created"`
}

func isNew(answer []byte) bool {
	anchored, _ := client.Decode[Anchored](answer, nil)
	return anchored.Created
}

// Attest has a ledger attest one of its agents. The record may be in another register
// than the ledger's own, so it is not verified: [Client.Get] from that register does so.
func (c *Client) Attest(ctx context.Context, agent string) (Anchored, error) {
	return client.Decode[Anchored](c.PostJSON(ctx, c.Path("api/v1/attestations", nil), Attestation{Agent: agent}))
}

// Revoke revokes a record for cause, which takes an admin token. Its agent is suspended until it is cleared.
func (c *Client) Revoke(ctx context.Context, id, reason string) (Record, error) {
	return c.revoke(ctx, id, Revocation{Reason: reason})
}

// RevokeOnly is [Client.Revoke] for a record that was a mistake. It leaves the agent as it is.
func (c *Client) RevokeOnly(ctx context.Context, id, reason string) (Record, error) {
	return c.revoke(ctx, id, Revocation{Reason: reason, Only: true})
}

func (c *Client) revoke(ctx context.Context, id string, how Revocation) (Record, error) {
	body, err := c.PostJSON(ctx, c.Path("api/v1/records/"+url.PathEscape(id)+"/revoke", nil), how)
	record, err := c.record(ctx, id, body, err)
	if err == nil && record.Status != book.Revoked {
		err = book.Falsef("the register has not revoked %s", id)
	}
	return record, err
}

func (c *Client) page(ctx context.Context, q Query) (Page, error) {
	body, err := c.Fetch(ctx, c.Path("api/v1/records", q.Values()))
	return book.Verified(ctx, c.Remote, body, err, func(page *Page, policy *merkle.Policy) (err error) {
		for i := 0; i < len(page.Items) && err == nil; i++ {
			_, err = page.Items[i].Verify(policy)
		}
		return err
	})
}

// List yields the records that match a query, newest first, and last any error.
func (c *Client) List(ctx context.Context, q Query) iter.Seq2[Record, error] {
	return client.Each(api.Query{Limit: q.Limit, Cursor: q.Cursor}, func(at api.Query) ([]Record, string, error) {
		q.Limit, q.Cursor = at.Limit, at.Cursor
		page, err := c.page(ctx, q)
		return page.Items, page.NextCursor, err
	})
}

// Newest implements [Destination].
func (c *Client) Newest(ctx context.Context, origin, agent string) (*Record, error) {
	page, err := c.page(ctx, attestations(origin, agent))
	// A malformed body shows no origin. To refuse it would stop the agent's attestations for good.
	if r := first(page); r != nil && (r.Origin != origin && r.Origin != "" || r.Agent != agent) {
		return nil, book.Falsef("asked about %s, the register gave %s, which is about another agent", agent, r.ID)
	}
	return first(page), err
}
