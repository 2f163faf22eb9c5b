package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/must"
)

const (
	mcpPackages      = "../../testdata/mcp"
	filesystemServer = mcpPackages + "/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
)

// A nodeClient is the official TypeScript client, connected to a server.
type nodeClient struct {
	t       *testing.T
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

type jsonArgs = map[string]any

func startNodeClient(t *testing.T, env []string, server ...string) *nodeClient {
	t.Helper()
	_, noNode := exec.LookPath("node")
	_, noPackages := os.Stat(filesystemServer)
	if err := errors.Join(noNode, noPackages); err != nil {
		skip := t.Skipf
		if os.Getenv("CI") == "true" {
			skip = t.Fatalf
		}
		skip("this test needs Node, and `npm ci` in testdata/mcp: %v", err)
	}
	c := &nodeClient{t: t, process: exec.CommandContext(t.Context(), "node", append([]string{mcpPackages + "/client.mjs"}, server...)...)}
	c.process.Env, c.process.Stderr = env, t.Output()
	c.in, c.out = must.Get(c.process.StdinPipe())(t), bufio.NewReader(must.Get(c.process.StdoutPipe())(t))
	must.Do(t, c.process.Start())
	t.Cleanup(func() { _ = c.process.Wait() })
	return c
}

func (c *nodeClient) ask(method string, argument any) string {
	c.t.Helper()
	must.Get(fmt.Fprintf(c.in, "%s\n", must.Get(json.Marshal([]any{method, argument}))(c.t)))(c.t)
	return must.Get(c.out.ReadString('\n'))(c.t)
}

func (c *nodeClient) call(tool string, arguments jsonArgs) string {
	c.t.Helper()
	return c.ask("callTool", jsonArgs{"name": tool, "arguments": arguments})
}

func (c *nodeClient) close() {
	c.t.Helper()
	must.Do(c.t, errors.Join(c.in.Close(), c.process.Wait()))
}

func TestMCPServesTheTypeScriptClient(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	c := startNodeClient(t, env, "poccd", "mcp", "--run", "r", "--label", "analyst")
	c.ask("listTools", nil) // from here on, the client holds results against their schemas
	use := func(tool string, arguments jsonArgs, wants ...string) (id string) {
		t.Helper()
		var result struct {
			Structured jsonArgs `json:"structuredContent"`
		}
		answer := c.call(tool, arguments)
		must.Do(t, json.Unmarshal([]byte(answer), &result))
		if result.Structured == nil {
			t.Fatalf("%s: %s", tool, answer)
		}
		mustHold(t, answer, wants...)
		id, _ = result.Structured["id"].(string)
		return id
	}
	claim := use("assert", jsonArgs{"text": "Revenue rose 4%"})
	use("challenge", jsonArgs{"target": claim, "text": "The filing says 2%"})
	task := use("commit", jsonArgs{"text": "Check the filing", "deadline": "1d", "depends_on": []string{claim}})
	use("delegate", jsonArgs{"to": "*", "text": "Draw the chart"})
	use("inbox", jsonArgs{}, "The filing says 2%", "Check the filing", `"deadline"`)
	use("update_task", jsonArgs{"task": task, "step": "fulfill", "text": "It is 2%"})
	revision := use("assert", jsonArgs{"text": "Revenue rose 2%", "revises": claim})
	use("get", jsonArgs{"id": claim}, `"latest_revision":"`+revision)
	use("trace", jsonArgs{"id": claim, "direction": "impact"}, "It is 2%")
	mustHold(t, c.call("update_task", jsonArgs{"task": task, "step": "fail"}), `"isError":true`, "already_closed")
	mustHold(t, c.call("commit", jsonArgs{"text": "x", "deadline": "soon"}), `"isError":true`, "90m")
	c.close()
	if kinds, _ := mcpRun(t, l); kinds != "ASSERT CHALLENGE COMMIT DELEGATE FULFILL REVISE" {
		t.Errorf("the run is %s", kinds)
	}
}

func TestMCPRecordChangesNothingForAPublishedServer(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	folder := must.Get(filepath.EvalSymlinks(t.TempDir()))(t)
	file := filepath.Join(folder, "notes.txt")
	session := func(server ...string) (answers []string) {
		c := startNodeClient(t, append(env, "ROOT="+folder), append(server, "node", filesystemServer, folder)...)
		defer os.Remove(file)
		defer c.close()
		return []string{
			c.ask("getServerVersion", nil), c.ask("listTools", nil), c.ask("ping", nil), c.ask("listPrompts", nil),
			c.call("write_file", jsonArgs{"path": file, "content": "DB_PASSWORD=hunter2\n" + strings.Repeat("é😀", 20_000)}),
			c.call("read_text_file", jsonArgs{"path": file}),
			c.call("read_text_file", jsonArgs{"path": filepath.Join(folder, "absent")}),
			c.call("no_such_tool", nil),
		}
	}
	direct, recorded := session(), session("poccd", "mcp", "record", "--run", "r", "--")
	if !slices.Equal(direct, recorded) || !strings.Contains(recorded[5], "hunter2") {
		t.Errorf("alone, the server answers\n%.300q\nand behind the recorder\n%.300q", direct, recorded)
	}
	kinds, content := mcpRun(t, l)
	if kinds != "COMMIT FULFILL COMMIT FULFILL COMMIT task.close COMMIT task.close run.close" || strings.Contains(content, "hunter2") {
		t.Errorf("the run is %s, with %.1000s", kinds, content)
	}
	mustHold(t, content, `{"tool":"write_file","arguments":{`, "DB_PASSWORD=[masked]", "ENOENT")
}

func TestMCPRecordLogsACallBeforeItsEffect(t *testing.T) {
	t.Parallel()
	l, env := mcpLedger(t)
	folder := must.Get(filepath.EvalSymlinks(t.TempDir()))(t)
	file := filepath.Join(folder, "effect")
	var refusing atomic.Bool
	written := make(chan bool, 8) // as each append is answered
	proxy := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(l.Config.URL))(t))
	proxy.ModifyResponse = func(r *http.Response) error {
		if _, err := os.Stat(file); r.Request.Method == http.MethodPost {
			written <- err == nil
		}
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusing.Load() && r.Method == http.MethodPost {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	c := startNodeClient(t, env, "poccd", "mcp", "record", "--url", front.URL, "--", "node", filesystemServer, folder)

	refusing.Store(true)
	mustHold(t, c.call("write_file", jsonArgs{"path": file + "-refused", "content": "x"}), "thrown", "the tool did not run")
	refusing.Store(false)
	mustHold(t, c.call("write_file", jsonArgs{"path": file, "content": "x"}), "Successfully")
	c.close()
	if atCommit, atFulfill := <-written, <-written; atCommit || !atFulfill {
		t.Errorf("the file was there at the COMMIT: %t, and at the FULFILL: %t", atCommit, atFulfill)
	}
	if files := must.Get(os.ReadDir(folder))(t); len(files) != 1 {
		t.Errorf("the tool wrote %v", files)
	}
}
