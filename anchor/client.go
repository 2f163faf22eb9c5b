package anchor

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"mime/multipart"
	"net/url"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// A Client uses a register, and checks each record against its proof. Reading takes no
// token. It is safe for concurrent use.
type Client struct {
	*client.Conn
	config client.Config
	policy atomic.Pointer[merkle.Policy]
}

// NewClient returns a client of the register that config describes, and sends nothing yet.
func NewClient(config client.Config) (*Client, error) {
	if err := config.CheckTrust(); err != nil {
		return nil, err
	}
	conn, err := client.NewConn(config)
	c := &Client{Conn: conn, config: config}
	c.policy.Store(config.Policy)
	return c, err
}

// Policy returns the policy against which records are checked.
func (c *Client) Policy(ctx context.Context) (*merkle.Policy, error) {
	if c.policy.Load() == nil {
		info, err := c.Info(ctx)
		if err != nil {
			return nil, err
		}
		policy, err := c.config.PolicyFor(info)
		if err != nil {
			return nil, err
		}
		c.policy.CompareAndSwap(nil, policy)
	}
	return c.policy.Load(), nil
}

// path asks for proofs that the policy can accept.
func (c *Client) path(path string, values url.Values) string {
	if c.config.Policy != nil && c.config.Policy.HasQuorum() {
		values.Set("witnessed", "true")
	}
	return path + "?" + values.Encode()
}

func (c *Client) verify(ctx context.Context, records ...Record) error {
	policy, err := c.Policy(ctx)
	for i := 0; i < len(records) && err == nil; i++ {
		_, err = records[i].Verify(policy)
	}
	return err
}

// record verifies an answer, which must be the record with an id unless that is empty.
func (c *Client) record(ctx context.Context, id string, body []byte, err error) (Record, error) {
	record, err := client.Decode[Record](body, err)
	if err == nil && id != "" && record.ID != id {
		err = book.Falsef("asked for %q, the register gave %q", id, record.ID)
	}
	if err == nil {
		err = c.verify(ctx, record)
	}
	if err != nil {
		return Record{}, err
	}
	return record, nil
}

// Get returns the record with an id.
func (c *Client) Get(ctx context.Context, id string) (Record, error) {
	body, err := c.Fetch(ctx, c.path("record/"+url.PathEscape(id), url.Values{}))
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
	body, err := c.Post(ctx, c.path("api/v1/records", url.Values{}), w.FormDataContentType(), form.Bytes())
	record, err := c.record(ctx, "", body, err)
	if err == nil && (record.BundleHash != hashOfBundle(s.Bundle) || s.Agent != "" && record.Agent != s.Agent) {
		return Record{}, false, book.Falsef("the register gave %s, which is of another bundle or agent than it was sent", record.ID)
	}
	return record, err == nil && isNew(body), err
}

// hashOfBundle returns a record's bundle_hash for a zip, or "" if that is no bundle. It
// verifies nothing, since a submitter need not have the policy of the bundle's log.
func hashOfBundle(file []byte) string {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return ""
	}
	packet, err := archive.Open("packet.json")
	if err != nil {
		return ""
	}
	defer packet.Close()
	hash := sha256.New()
	_, _ = io.CopyN(hash, packet, bundle.MaxSize) // a part of it has another hash
	return bundle.Digest([sha256.Size]byte(hash.Sum(nil)))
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
	request, err := json.Marshal(Attestation{Agent: agent})
	if err != nil {
		return Anchored{}, err
	}
	return client.Decode[Anchored](c.Post(ctx, "api/v1/attestations", "application/json", request))
}

// Revoke revokes a record, which takes an admin token.
func (c *Client) Revoke(ctx context.Context, id, reason string) (Record, error) {
	request, err := json.Marshal(Revocation{Reason: reason})
	if err != nil {
		return Record{}, err
	}
	body, err := c.Post(ctx, c.path("api/v1/records/"+url.PathEscape(id)+"/revoke", url.Values{}), "application/json", request)
	record, err := c.record(ctx, id, body, err)
	if err == nil && record.Status != book.Revoked {
		err = book.Falsef("the register has not revoked %s", id)
	}
	return record, err
}

func (c *Client) page(ctx context.Context, q Query) (Page, error) {
	page, err := client.Decode[Page](c.Fetch(ctx, c.path("api/v1/records", q.Values())))
	if err == nil {
		err = c.verify(ctx, page.Items...)
	}
	if err != nil {
		return Page{}, err
	}
	return page, nil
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
	page, err := c.page(ctx, Query{Origin: origin, Agent: agent, Limit: 1})
	// A malformed body shows no origin. To refuse it would stop the agent's attestations for good.
	if r := page.first(); r != nil && (r.Origin != origin && r.Origin != "" || r.Agent != agent) {
		return nil, book.Falsef("asked about %s, the register gave %s, which is about another agent", agent, r.ID)
	}
	return page.first(), err
}
