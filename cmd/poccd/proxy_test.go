package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pocc-ledger/pocc/client"
)

// spoil changes an answer in one of the ways of the script command "proxy". Any other way names a
// file that is sent instead.
func spoil(response *http.Response, way, dir string) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	switch way {
	case "gzip":
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body)
		err = w.Close()
		body = packed.Bytes()
		response.Header.Set("Content-Encoding", "gzip")
	case "brotli":
		response.Header.Set("Content-Encoding", "br")
	case "cut":
		body = body[:len(body)-5]
	default:
		body, err = os.ReadFile(filepath.Join(dir, way))
	}
	response.Header.Del("Content-Length")
	_ = response.Body.Close()
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}

func init() {
	// proxy PATH WAY stands before the ledger at $PROXY, and spoils the answers below a path. It gives
	// the ledger its own token, and writes the last one that it was sent to the file "bearer".
	scriptCommands["proxy"] = func(ts *testscript.TestScript, _ bool, args []string) {
		config, dir := running(ts).config, ts.MkAbs(".")
		target, err := url.Parse(config.URL)
		ts.Check(err)
		server := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				_ = os.WriteFile(filepath.Join(dir, "bearer"), []byte("sent:"+r.In.Header.Get("Authorization")), 0o600)
				r.SetURL(target)
				r.Out.Header.Set("Authorization", "Bearer "+config.Token)
			},
			ModifyResponse: func(response *http.Response) error {
				if !strings.HasPrefix(response.Request.URL.Path, args[0]) {
					return nil
				}
				return spoil(response, args[1], dir)
			},
		})
		ts.Defer(server.Close)
		ts.Setenv("PROXY", server.URL)
	}
	// download PATH FILE saves what the ledger answers.
	scriptCommands["download"] = func(ts *testscript.TestScript, _ bool, args []string) {
		conn, err := client.NewConn(running(ts).config)
		ts.Check(err)
		defer conn.Close()
		body, err := conn.Fetch(context.Background(), args[0])
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), body, 0o600))
	}
	// fixture NAME copies a folder from testdata.
	scriptCommands["fixture"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS(filepath.Join("testdata", args[0]))))
	}
}
