package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	methodCall   = "tools/call"
	methodCancel = "notifications/cancelled"
)

// A message is one JSON-RPC request, notification or response. Its values point into its line.
type message struct {
	raw                       jsontext.Value
	id, params, result, fault jsontext.Value
	method                    string
	// doubt says how another parser could read the message differently.
	doubt error
}

func (m message) isRequest() bool  { return m.id != nil && m.method != "" }
func (m message) isResponse() bool { return m.id != nil && m.method == "" }

// decoder takes what JavaScript and Python take, such as half an emoji.
func decoder(value []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// next reads a value of source, which d decodes, without copying it.
func next(d *jsontext.Decoder, source []byte) (jsontext.Value, error) {
	value, err := d.ReadValue()
	end := int(d.InputOffset())
	return source[end-len(value) : end], err
}

// parseLine returns the one message of a line or those of a batch, and none for a blank line.
func parseLine(line []byte) (messages []message, batch bool, _ error) {
	d := decoder(line)
	value, err := next(d, line)
	if errors.Is(err, io.EOF) {
		return nil, false, nil
	}
	if _, rest := d.ReadToken(); err != nil || !errors.Is(rest, io.EOF) {
		return nil, false, errors.New("the line is not one JSON value; send each message as standard JSON on a line of its own")
	}
	if value.Kind() != '[' {
		return []message{parseMessage(value)}, false, nil
	}
	d = decoder(value)
	for _, _ = d.ReadToken(); d.PeekKind() != ']'; {
		member, _ := next(d, value) // the whole is valid
		messages = append(messages, parseMessage(member))
	}
	return messages, true, nil
}

func parseMessage(value jsontext.Value) message {
	found, doubt := members(value, "id", "method", "params", "result", "error")
	m := message{raw: value, id: found["id"], method: text(found["method"]), params: found["params"], result: found["result"], fault: found["error"], doubt: doubt}
	switch {
	case value.Kind() == '[':
		m.doubt = errors.New("a batch holds a batch; send one flat array")
	case bytes.IndexByte(value, '\r') >= 0:
		m.doubt = errors.New("a carriage return inside the message ends the line for some servers; leave it out")
	case found["method"] != nil && found["method"].Kind() != '"' && found["method"].Kind() != 'n':
		m.doubt = errors.New(`"method" is not a string; make it one`)
	case m.method != methodCall && loose(m.method) == loose(methodCall):
		m.doubt = fmt.Errorf("some servers would take the method for %q; spell it so", methodCall)
	}
	return m
}

// members returns those of a valid object that have one of the names; of repeated ones
// the last. Doubt is set if another parser could find different ones.
func members(object jsontext.Value, names ...string) (found map[string]jsontext.Value, doubt error) {
	if object.Kind() != '{' {
		return nil, nil
	}
	d, found := decoder(object), map[string]jsontext.Value{}
	for _, _ = d.ReadToken(); d.PeekKind() == '"'; {
		quoted, _ := next(d, object)
		value, _ := next(d, object)
		name := text(quoted)
		like := loose(name)
		for _, wanted := range names {
			if like == loose(wanted) && (name != wanted || found[name] != nil) {
				doubt = fmt.Errorf("the member %q is repeated or spelled another way, which parsers read differently; give it once, spelled so", wanted)
			}
			if name == wanted {
				found[name] = value
			}
		}
	}
	return found, doubt
}

// loose is a name as the laxest parsers compare it: Go's ignore case, by Unicode's rules,
// and some punctuation, and C's stop at a NUL.
func loose(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// text returns the value if it is a string, or else "".
func text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	unquoted, _ := jsontext.AppendUnquote(nil, value) // what is not Unicode becomes U+FFFD
	return string(unquoted)
}

// idKey is the same for an id and its echo, which a server may spell another way or round.
func idKey(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + text(id)
	}
	if number, err := strconv.ParseFloat(string(id), 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return string(id)
}

// JSON-RPC's error codes.
const (
	codeInvalid  = -32600
	codeInternal = -32603
)

// errorLine answers the requests of a line that the server did not get. With no request
// among them there is no answer, since MCP allows no null id.
func errorLine(messages []message, batch bool, code int, why error) []byte {
	quoted, _ := jsontext.AppendQuote(nil, why.Error())
	answer := func(id jsontext.Value) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, quoted)
	}
	var answers []string
	for _, m := range messages {
		// A response has an id of the server's, which may be that of a request of the client's too.
		if m.id != nil && m.result == nil && m.fault == nil {
			answers = append(answers, answer(m.id))
		}
	}
	switch {
	case len(answers) == 0:
		return nil
	case batch:
		return []byte("[" + strings.Join(answers, ",") + "]\n")
	}
	return []byte(answers[0] + "\n")
}
