//go:build linux && (amd64 || arm64)

package faulttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

const childVariable = "POCC_FAULTTEST_CHILD"

// options make the index fold every few actions, and so merge within a short run.
var options = ledger.Options{FoldAfter: 12, Logger: slog.New(slog.DiscardHandler)}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if err := obey(os.NewFile(3, "parent")); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "the child:", err)
		os.Exit(1)
	}
}

// An order is what the parent has the child do.
type order struct {
	Do, Dir string
	// LogKey is for a witness, and the rest for a backup.
	LogKey             string
	Source, URL, Token string
	// Stage is the one of [mirrored] that a mirror is to reach.
	Stage int
}

type answer struct{ URL, Failure string }

func obey(parent *os.File) error {
	if err := submitToParent(parent); err != nil {
		return err
	}
	var p program
	for orders, answers := json.NewDecoder(parent), json.NewEncoder(parent); ; {
		var o order
		if err := orders.Decode(&o); err != nil {
			return err
		}
		var a answer
		if err := p.carryOut(o); err != nil {
			a.Failure = err.Error()
		} else if p.server != nil {
			a.URL = p.server.URL
		}
		if err := answers.Encode(a); err != nil {
			return err
		}
	}
}

// A program is wired as `poccd serve`, `poccd witness` or `poccd backup --follow` is.
type program struct {
	server        *httptest.Server
	update, close func() error
}

func (p *program) carryOut(o order) error {
	switch o.Do {
	case "serve":
		s, err := httpapi.Open(o.Dir, httpapi.Options{Ledger: options})
		if err == nil {
			p.serve(s, s.Close)
		}
		return err
	case "witness":
		w, folder, err := openWitness(o.Dir, o.LogKey)
		if err == nil {
			p.serve(w.Handler(), folder.Close)
		}
		return err
	case "backup":
		return p.backUp(o)
	case "mirror":
		return p.mirror(o)
	case "update":
		return p.update()
	}
	return p.stop()
}

func (p *program) serve(h http.Handler, release func() error) {
	p.server, p.close = httptest.NewServer(h), release
}

func openWitness(dir, logKey string) (*witness.Witness, *witness.Folder, error) {
	policy, err := merkle.LogPolicy("", logKey)
	if err != nil {
		return nil, nil, err
	}
	folder, err := witness.OpenFolder(dir, "")
	if err != nil {
		return nil, nil, err
	}
	w, err := witness.New(folder.Cosigner, folder, options.Logger, policy)
	if err != nil {
		return nil, nil, errors.Join(err, folder.Close())
	}
	return w, folder, nil
}

func (p *program) backUp(o order) error {
	conn, err := client.NewConn(client.Config{URL: o.URL, Token: o.Token, RetryFor: -1})
	if err != nil {
		return err
	}
	defer conn.Close()
	source := backup.Source{Log: conn, Dir: o.Source}
	to, err := backup.Open(context.Background(), o.Dir, source, options)
	if err != nil {
		return err
	}
	p.close, p.update = to.Close, func() error {
		defer conn.Close()
		return to.Update(context.Background(), source)
	}
	return nil
}

func (p *program) stop() error {
	was := *p
	if *p = (program{}); was.server != nil {
		was.server.Close()
	}
	if was.close == nil {
		return nil
	}
	return was.close()
}
