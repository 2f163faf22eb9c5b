package query

import (
	"cmp"
	"crypto/sha256"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/schema"
)

// excerptWidth is how many characters of a text a row of the report holds.
const excerptWidth = 200

// Words are what a report takes from one entry.
type Words struct {
	// SignedTool is the tool that the action itself names, which any reader may see.
	SignedTool string
	// The next three come from its content. Tool is the tool that a task's content names, and Text is then the start
	// of the arguments. Error is Text, or the message alone if the content is an error in a form that our recorders write.
	Tool, Text, Error string

	// hash is the action's one hash, and digest that of its content if the content was read.
	hash   string
	digest [sha256.Size]byte
}

// WordsOf reads an action, and its content unless that is nil.
func WordsOf(action *schema.Signed, content *schema.Content) Words {
	w := Words{SignedTool: textfile.Excerpt(signedTool(action), excerptWidth), hash: *action.Content()}
	if content == nil {
		return w
	}
	isTask := action.Type == schema.Commit || action.Type == schema.Delegate
	if isTask {
		w.digest = sha256.Sum256(content.Data)
	}
	if !utf8.Valid(content.Data) {
		return w
	}
	w.Text = excerpt(content.Data)
	var said recorded
	if json.Unmarshal(content.Data, &said) != nil { // most content is plain text, or JSON of some other form
		said = recorded{}
	}
	w.Error = cmp.Or(textfile.Excerpt(said.message(), excerptWidth), w.Text)
	if tool := cmp.Or(said.Tool, said.Function); isTask && tool != "" {
		w.Tool, w.Text = textfile.Excerpt(tool, excerptWidth), excerpt(said.Arguments)
	}
	return w
}

func excerpt(text []byte) string { return textfile.Excerpt(string(text), excerptWidth) }

// signedTool finds the tool's name where the MCP recorder, the LangGraph adapter or the agent itself has put it.
func signedTool(a *schema.Signed) string {
	conditions, _ := a.Conditions.(map[string]any)
	marks, _ := a.Metadata["langgraph"].(map[string]any)
	for _, member := range []any{conditions["tool"], a.Scope["tool"], marks["name"]} {
		if name, _ := member.(string); name != "" {
			return name
		}
	}
	if a.Source != nil && a.Source.Kind == "tool" {
		return a.Source.Name
	}
	return ""
}

// recorded has the members of the calls and errors that the SDKs and the MCP recorder store.
type recorded struct {
	Tool      string         `json:"tool"`
	Function  string         `json:"function"`
	Arguments jsontext.Value `json:"arguments"`

	Error   string `json:"error"`
	Message string `json:"message"`
	// Content is that of an MCP result.
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
}

func (r recorded) message() string {
	switch {
	case r.Error != "" && r.Message != "":
		return r.Error + ": " + r.Message
	case len(r.Content) > 0:
		return r.Content[0].Text
	}
	return cmp.Or(r.Error, r.Message)
}

// A Task is the words of a task and of its ending.
type Task struct{ Order, Ending Words }

func (t Task) tool() string { return cmp.Or(t.Order.SignedTool, t.Order.Tool, t.Ending.SignedTool) }

// IsSameWork reports whether two tasks are known to call the same tool. If neither names a tool, they must have the same
// content, or else any task that follows a failure would make up for it.
func (t Task) IsSameWork(other Task) bool {
	return t.tool() != "" && t.tool() == other.tool() || t.IsSameCall(other)
}

// IsSameCall reports whether two tasks are known to have the same content, and do not differ in their tool.
func (t Task) IsSameCall(other Task) bool {
	wasRead := t.Order.digest != [sha256.Size]byte{}
	return t.tool() == other.tool() && (t.Order.hash == other.Order.hash || wasRead && t.Order.digest == other.Order.digest)
}
