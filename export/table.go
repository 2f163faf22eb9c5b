package export

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

// JSONLines writes each record on a line, as the HTTP interface spells it. It stops
// at the first error, and returns it.
func JSONLines(w io.Writer, records iter.Seq2[*client.Record, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for r, err := range records {
		if err == nil {
			err = cmp.Or(json.MarshalWrite(out, r.Item()), out.WriteByte('\n'))
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

var columns = []string{
	"index", "received_at", "timestamp", "action_id", "action_type", "statement", "agent_id", "agent_label", "source", "run_id",
	"about", "dependencies", "status", "challenges", "overdue", "late", "delayed", "content_hash", "content_status", "content", "content_base64",
	"closed_by_agent", "operator_override", "challenge_dismissed", "stolen_key", "changed_by_stolen_key",
	"changed_after_recovery", "verdict",
}

// CSV is [JSONLines] for a spreadsheet. It begins with a byte-order mark, without
// which Excel does not read UTF-8.
func CSV(w io.Writer, records iter.Seq2[*client.Record, error]) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	_ = out.Write(columns) // Error reports it
	for r, err := range records {
		if err == nil {
			err = out.Write(row(r))
		}
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func row(r *client.Record) []string {
	a, s := r.Action, r.State
	var source, about, dependencies, content, encoded string
	if a.Source != nil {
		source = a.Source.Kind + ":" + a.Source.Name
	}
	if refs := a.References(); len(refs) > 0 && !refs[0].IsDependency() {
		about = refs[0].ID
	}
	if len(a.Dependencies) > 0 {
		list, _ := json.Marshal(a.Dependencies) // they were read from JSON
		dependencies = string(list)
	}
	if text, ok := Text(r); ok {
		content = text
	} else if a.Attached != nil {
		encoded = base64.StdEncoding.EncodeToString(a.Attached.Data)
	}
	return []string{
		strconv.FormatUint(r.Index, 10), schema.FormatTime(r.ReceivedAt), a.Timestamp, asText(a.ID), string(a.Type),
		string(cmp.Or(a.Statement, &schema.Statement{}).Type), asText(a.Agent), asText(a.AgentLabel), asText(source), asText(a.RunID),
		asText(about), dependencies, string(s.Status), strconv.FormatUint(s.Challenges, 10),
		strconv.FormatBool(s.Overdue), strconv.FormatBool(s.Late), strconv.FormatBool(s.Delayed),
		asText(*a.Content()), string(r.Content), asText(content), asText(encoded),
		asText(s.ClosedByAgent), strconv.FormatBool(s.Override), strconv.FormatBool(s.ChallengeDismissed),
		asText(s.StolenKey), asText(s.ChangedByStolenKey), asText(s.ChangedAfterRecovery), string(s.Verdict),
	}
}

const (
	month = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`
	// numeric is a piece of a number, amount, date or time.
	numeric = `(?:[\d\s\pZ\p{Sc}.,:/%()+-]|` + month + `)`
	// judged is how many bytes of a cell are matched, so that a long one costs no
	// more. One that is numeric for so long is guarded, whatever follows.
	judged = 512
)

// notText matches what a spreadsheet would run as a formula or turn into a number,
// date, truth value or error, and what begins with the apostrophe that guards those.
var notText = regexp.MustCompile(`(?i)^(?:[-=+@'＝＋－＠]|(?:true|false|#(?:n/a|[a-z/0]+[!?])|` +
	numeric + `*\d` + numeric + `*(?:[et]` + numeric + `+z?|[ap]m?)?)\s*$)`)

// asText puts an apostrophe before a cell that would not stay text. Taking one
// leading apostrophe off any cell gives the original back.
func asText(cell string) string {
	visible := strings.TrimFunc(cell, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if notText.MatchString(strings.ToValidUTF8(visible[:min(len(visible), judged)], "")) {
		return "'" + cell
	}
	return cell
}
