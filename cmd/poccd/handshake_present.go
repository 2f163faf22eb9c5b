package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

// presenting is the flags of the party that gives proof. It needs no ledger.
type presenting struct {
	signing
	Record string `placeholder:"FILE" help:"For T2: your record, from \"poccd register attest --json\"."`
	Stamp  string `placeholder:"FILE" help:"For T3: your stamp's token, from \"poccd stamp issue\"."`
}

func (f presenting) presenter() (p handshake.Presenter, err error) {
	p.Agent = string(f.As)
	if p.Key, err = identity.ReadKey(f.Key); err != nil {
		return p, err
	}
	if f.Record != "" {
		record, err := textfile.Load(f.Record, maxProofFile, parseRecord)
		if err != nil {
			return p, err
		}
		p.Record = &record
	}
	if f.Stamp == "" {
		return p, nil
	}
	p.Stamp, err = textfile.Load(f.Stamp, handshake.MaxMessageSize, func(file []byte) (string, error) {
		token := textfile.Trim(file)
		return token, handshake.CheckToken(token)
	})
	return p, err
}

type handshakePresentCmd struct {
	Request  string `arg:"" help:"The request; - is standard input."`
	Audience string `required:"" placeholder:"NAME" help:"Whom you mean to answer, as you know it. Do not copy it from the request, which may have been passed on."`
	presenting
}

func (*handshakePresentCmd) Help() string {
	return example("poccd register attest coder --json > record.json\n    poccd handshake present request.json --audience planner --key coder.pem --record record.json > answer.json")
}

func (c *handshakePresentCmd) Run(out *console) error {
	presenter, err := c.presenter()
	if err != nil {
		return err
	}
	request, err := readRequest(c.Request)
	if err != nil {
		return err
	}
	presentation, err := presenter.Present(request, c.Audience)
	if err != nil {
		return err
	}
	return out.document(presentation)
}

type handshakeCallCmd struct {
	URL  string `arg:"" help:"What to GET, or with --data to POST to."`
	Data string `placeholder:"FILE" help:"The request's body; - is standard input."`
	Type string `default:"application/json" help:"The body's content type."`
	presenting
}

func (*handshakeCallCmd) Help() string {
	return "It writes the answer's body, and exits with 1 if the server refuses the proof.\n\n" + example("poccd handshake call https://planner.example.com/orders --key coder.pem --record record.json")
}

func (c *handshakeCallCmd) Run(ctx context.Context, out *console) error {
	presenter, err := c.presenter()
	method, body := http.MethodGet, []byte(nil)
	if c.Data != "" && err == nil {
		method = http.MethodPost
		body, err = readContent(c.Data)
	}
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if c.Data != "" {
		request.Header.Set("Content-Type", c.Type)
	}
	response, err := (&http.Client{Transport: presenter.Transport(nil), CheckRedirect: outbound.NoRedirect, Timeout: 2 * time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 && !isTerminal(os.Stdout) {
		_, err := io.Copy(os.Stdout, response.Body)
		return err
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, maxProofFile))
	if response.StatusCode/100 == 2 {
		out.text(string(start))
		return err
	}
	err = fmt.Errorf("%s answered %s: %.500s", c.URL, response.Status, strings.TrimSpace(string(start)))
	if response.StatusCode == http.StatusForbidden {
		return &client.EvidenceError{Err: err}
	}
	return err
}
