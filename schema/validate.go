package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

func invalid(field, format string, args ...any) *problem.Error {
	return problem.At(field, problem.InvalidAction, format, args...)
}

// Pointer returns the JSON pointer of the member reached by the given names.
func Pointer(names ...string) string {
	var p jsontext.Pointer
	for _, name := range names {
		p = p.AppendToken(name)
	}
	return string(p)
}

// CheckMember checks that text could be the named member of an ASSERT. Its
// error continues a sentence: "must be ...".
func CheckMember(name, text string) error {
	member := schemas().actionMembers[name]
	if member.Validate(text) != nil || len(text) > MaxIDSize || !utf8.ValidString(text) {
		return errors.New("must be " + cmp.Or(member.Ref, member).Description)
	}
	return nil
}

// CheckAgent checks that text could be an agent_id.
func CheckAgent(text string) error {
	err := CheckMember("agent_id", text)
	if err == nil && identity.IsDID(text) {
		_, err = identity.ParseDID(text)
	}
	if err != nil {
		return fmt.Errorf("agent %.80q: %w", text, err)
	}
	return nil
}

// checkObject checks what must hold before members can be read at all.
func checkObject(doc document) *problem.Error {
	if _, ok := doc.value.(map[string]any); !ok {
		return invalid("", "an action is a JSON object; several go in a batch")
	}
	if doc.unsafeNumber != nil {
		return invalid(*doc.unsafeNumber, "the number at %s is beyond ±(2^53−1), where languages disagree; write it as a string", printable(*doc.unsafeNumber))
	}
	return nil
}

// checkShape holds a document against the schema of its type.
func checkShape(doc document) *problem.Error {
	if refusal := checkObject(doc); refusal != nil {
		return refusal
	}
	c, members := schemas(), object(doc.value.(map[string]any))
	if refusal := checkNames(members, c.actionMembers); refusal != nil {
		return refusal
	}
	if refusal := checkNames(members.object("statement"), c.statementMembers, "statement"); refusal != nil {
		return refusal
	}
	if refusal := checkNames(members.object("source"), c.actionMembers["source"].Properties, "source"); refusal != nil {
		return refusal
	}
	t := Type(members.text("action_type"))
	if fits := c.shortcuts[t]; fits != nil && fits(doc.value) {
		return nil
	}
	if err := cmp.Or(c.byType[t], c.common).Validate(doc.value); err != nil {
		return c.explain(err, t)
	}
	return nil
}

// checkNames refuses a name that a reader which ignores case, as Go's does,
// could take for a defined one.
func checkNames(members object, defined map[string]*jsonschema.Schema, path ...string) *problem.Error {
	var unknown []string
	for name := range members {
		if defined[name] == nil {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	for _, name := range unknown {
		if len(path) == 0 && !isASCII(name) {
			return invalid(Pointer(name), "the top-level name %.80q is not ASCII; rename it, or move it into metadata", name)
		}
		if folded := strings.ToLower(strings.ToUpper(name)); defined[folded] != nil {
			return invalid(Pointer(append(path, name)...), "%q differs from %q only in letter case; write it in lower case", name, folded)
		}
	}
	return nil
}

// checkMeaning checks what JSON Schema cannot say.
func checkMeaning(a *Action, refs []Reference, doc document) *problem.Error {
	if refusal := cmp.Or(checkLengths(a, refs), checkAgents(a), checkPins(a, refs), checkLogBy(a)); refusal != nil || a.Statement == nil {
		return refusal
	}
	if want := HashOf(doc.text[doc.statement.start:doc.statement.end]); a.ContentHash != want {
		return invalid("/content_hash", "content_hash must be the SHA-256 of the statement's RFC 8785 form, %s", want)
	}
	if a.Statement.Type == RunClose && a.RunID == "" {
		return invalid("/run_id", "run.close needs the run_id of the run that it closes")
	}
	if s := a.Statement; s.Type == ContentErase && len(slices.DeleteFunc([]string{s.TargetID, s.RunID, s.Agent, s.Before}, func(m string) bool { return m == "" })) != 1 {
		return invalid("/statement", "content.erase needs exactly one of target_action_id, run_id, agent_id and before")
	}
	return nil
}

// checkLengths counts bytes, where the schema counts characters.
func checkLengths(a *Action, refs []Reference) *problem.Error {
	labels := [...]Reference{
		{ID: a.ID, member: "/action_id"},
		{ID: a.RunID, member: "/run_id"},
		{ID: a.AgentLabel, member: "/agent_label"},
		{ID: cmp.Or(a.Source, &Source{}).Name, member: "/source/name"},
		{ID: cmp.Or(a.Statement, noStatement).RunID, member: "/statement/run_id"},
	}
	for _, group := range [][]Reference{labels[:], refs} {
		for _, label := range group {
			if len(label.ID) > MaxIDSize {
				return invalid(label.Field(), "%s is %d bytes in UTF-8; shorten it to %d", label.Field()[1:], len(label.ID), MaxIDSize)
			}
		}
	}
	return nil
}

func checkAgents(a *Action) *problem.Error {
	s := cmp.Or(a.Statement, noStatement)
	for i, party := range [...]struct{ field, agent string }{
		{"/agent_id", a.Agent}, {"/beneficiary_id", a.BeneficiaryID}, {"/delegate_id", a.DelegateID},
		{"/statement/key", s.Key}, {"/statement/agent_id", s.Agent},
	} {
		if (i == 1 || i == 2) && party.agent == a.Agent {
			return invalid(party.field, "%s must be another agent than the author; a promise to oneself is a COMMIT with no beneficiary", party.field[1:])
		}
		if !identity.IsDID(party.agent) {
			continue
		}
		if _, err := identity.ParseDID(party.agent); err != nil {
			return invalid(party.field, "%s: %v; use a key made by `poccd key new` or any Ed25519 library", party.field[1:], err)
		}
	}
	if a.ChallengerID != "" && a.ChallengerID != a.Agent {
		return invalid("/challenger_id", "challenger_id must equal agent_id, or be left out")
	}
	return nil
}

func checkPins(a *Action, refs []Reference) *problem.Error {
	for id := range a.Pins {
		if refersTo(refs, id) {
			continue
		}
		strays := slices.DeleteFunc(slices.Sorted(maps.Keys(a.Pins)), func(id string) bool { return refersTo(refs, id) })
		return invalid(Pointer("pins", strays[0]), "%.80q is pinned, but the action does not refer to it; add it to dependencies, or drop the pin", strays[0])
	}
	return nil
}

func checkLogBy(a *Action) *problem.Error {
	if a.LogBy == "" {
		return nil
	}
	if wait := Instant(a.LogBy).Sub(Instant(a.Timestamp)); wait < 0 || wait > MaxLogBy {
		return invalid("/log_by", "log_by must lie between timestamp and 30 days after it")
	}
	return nil
}
