package schema

// A Series is a kind of numbered thing that the authority issues for an agent's key,
// and may revoke.
type Series struct {
	// Prefix begins its serials, as in PR-2027-00001.
	Prefix        string
	Issue, Revoke StatementType
	// Indexed names the members of its body by which it can be looked up.
	Indexed []string
}

// Records is the series of the register.
var Records = &Series{Prefix: "PR", Issue: RecordIssue, Revoke: RecordRevoke, Indexed: []string{"origin", "product_name", "product_version", "vendor"}}

// Series returns the series of which t issues or revokes one, or nil.
func (t StatementType) Series() *Series {
	for _, s := range [...]*Series{Records} {
		if t == s.Issue || t == s.Revoke {
			return s
		}
	}
	return nil
}
