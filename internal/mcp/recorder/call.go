package recorder

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/mcp/mask"
	"github.com/pocc-ledger/pocc/schema"
)

// This file says which actions a tool call becomes.

// A call is one tools/call.
type call struct {
	// tool is fit to be kept for ever, as a source's name.
	tool   string
	commit *schema.Signed
	// asked is the tool and its arguments before masking, by which a retry is known. It is kept until the call ends.
	asked jsontext.Value
	// err says why the COMMIT is not known to be in the log.
	err error
}

// newCall signs the COMMIT of a tools/call.
func (j *journal) newCall(m message) (*call, error) {
	params, doubt := members(m.params, "name", "arguments", "inputResponses", "requestState")
	if doubt != nil {
		return nil, doubt
	}
	if params["name"].Kind() != '"' {
		return nil, errors.New("the call names no tool; give params.name as a string")
	}
	c := &call{tool: mask.Text(text(params["name"]))}
	if schema.CheckMember("agent_label", c.tool) != nil {
		c.tool = "(unfit name)"
	}
	what := fmt.Appendf(nil, `{"tool":%s`, params["name"])
	for _, name := range []string{"arguments", "inputResponses", "requestState"} {
		if value := params[name]; value != nil {
			what = fmt.Appendf(what, `,%q:%s`, name, value)
		}
	}
	what = append(what, '}')
	c.asked = what
	content, err := j.content(c, what)
	if err != nil {
		return nil, err
	}
	var options []client.Option
	if failure := j.failures.take(c.asked); failure != nil {
		options = append(options, client.DependsOn(client.Held{Signed: failure}))
	}
	c.commit, err = j.sign(client.Commit(content, map[string]string{"tool": c.tool}), options...)
	return c, err
}

// end records how a call has ended. A failure is remembered only once it is logged, since the ledger would refuse a
// retry that depended on an action which it lacks.
func (j *journal) end(c *call, ending *schema.Signed) {
	logged := j.deliver(ending)
	if logged && ending.Statement != nil && ending.Statement.Outcome == schema.Failed {
		j.failures.add(c.asked, ending)
		c.asked = nil
	}
}

// answer is the action for the server's answer to a call.
func (j *journal) answer(r request, m message) *schema.Signed {
	flags, doubt := members(m.result, "isError")
	said, failed := m.result, flags["isError"].Kind() == 't'
	switch {
	case cmp.Or(m.doubt, doubt) != nil: // the client may read it either way, so all of it is kept
		said, failed = m.raw, true
	case m.fault != nil && m.fault.Kind() != 'n':
		said, failed = m.fault, true
	case m.result == nil:
		said, failed = m.raw, true
	}
	content, err := j.content(r.call, said)
	if err != nil {
		return j.failure(r.call, "The server's answer could not be masked: "+err.Error())
	}
	task, options := client.Held{Signed: r.call.commit}, []client.Option{client.Reporting("tool", r.call.tool)}
	if r.shared {
		options = append(options, client.Metadata(map[string]any{"shared_request_id": true}))
	}
	switch {
	case r.cancelled: // the task has ended, but the tool has had its effect
		return j.signOrWarn(client.Assert(content), append(options, client.DependsOn(task))...)
	case failed:
		return j.signOrWarn(client.CloseTask(task, schema.Failed), append(options, client.Because(content))...)
	default:
		return j.signOrWarn(client.Fulfill(task, content), options...)
	}
}

// failure ends a call for which the server gave no answer.
func (j *journal) failure(c *call, why string) *schema.Signed {
	return j.signOrWarn(client.CloseTask(client.Held{Signed: c.commit}, schema.Failed), client.Because(client.Text(mask.Text(why))))
}

// withdraw ends a call that the server was not sent.
func (j *journal) withdraw(c *call) {
	ending := j.failure(c, "The call was not passed to the server, since it or its batch could not be recorded.")
	switch {
	case c.err == nil:
		j.end(c, ending)
	case errors.Is(c.err, client.ErrUnconfirmed):
		// The COMMIT may be in the log, where it would stay open as if the tool had run.
		j.keep(c.commit, c.err)
		j.keep(ending, c.err)
	}
}

func (j *journal) content(c *call, value jsontext.Value) (client.Content, error) {
	masked, err := mask.JSON(value)
	if len(masked) > schema.MaxContentSize {
		j.warnf("a message of the tool %q is over %d MiB, so only its hash is recorded", c.tool, schema.MaxContentSize>>20)
		return client.Hash(schema.HashOf(masked)), nil
	}
	return client.Bytes(masked), err
}
