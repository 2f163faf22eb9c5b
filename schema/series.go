package schema

import "strings"

// A Series is a kind of numbered thing that the authority issues for an agent's key,
// and may revoke.
type Series struct {
	// Prefix begins its serials, as in PR-2027-00001.
	Prefix        string
	Issue, Revoke StatementType
	// Indexed names the members of its body by which it can be looked up.
	Indexed []string
}

// The series.
var (
	Records   = &Series{Prefix: "PR", Issue: RecordIssue, Revoke: RecordRevoke, Indexed: []string{"origin", "bundle_kind", "product_name", "product_version", "vendor"}}
	Stamps    = &Series{Prefix: "PS", Issue: StampIssue, Revoke: StampRevoke}
	Passports = &Series{Prefix: "AP", Issue: PassportIssue, Revoke: PassportRevoke}
)

// Series returns the series of which t issues or revokes one, or nil.
func (t StatementType) Series() *Series {
	for _, s := range [...]*Series{Records, Stamps, Passports} {
		if t == s.Issue || t == s.Revoke {
			return s
		}
	}
	return nil
}

// BodyText returns a member of the statement's body that is a string, or "".
func (s *Statement) BodyText(member string) string {
	body, _ := s.Body.(map[string]any)
	return object(body).text(member)
}

// IsSerial reports whether text could be one of the series' serials.
func (s *Series) IsSerial(text string) bool {
	return strings.HasPrefix(text, s.Prefix+"-") && schemas().statementMembers["serial"].Validate(text) == nil
}
