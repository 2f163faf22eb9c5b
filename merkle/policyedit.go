package merkle

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pocc-ledger/pocc/internal/textfile"
)

// allWitnesses names the group that [AddWitness] keeps.
const allWitnesses = "witnesses"

// AddWitness returns a policy file with one more witness, and a quorum over all its
// witnesses. The threshold is a number, any or all; by default it is a majority, unless
// it was any or all. A line with the same key or URL is replaced, which is how the other
// changes, and by default the threshold then stays.
func AddWitness(file []byte, name, vkey, url, threshold string) ([]byte, error) {
	before, err := ParsePolicy(file)
	if err != nil {
		return nil, err
	}
	if name == "" || vkey == "" || url == "" || strings.ContainsAny(name+vkey+url+threshold, " \t\n") {
		return nil, errors.New("a witness's name, key and URL, and the threshold, are one word each")
	}
	var lines, names []string
	var earlier string
	for line := range strings.SplitSeq(textfile.Trim(file), "\n") {
		switch f := append(fieldsOf(line), "", "", "", ""); {
		case f[0] == "witness" && (f[2] == vkey || f[3] == url):
		case f[0] == "witness":
			lines, names = append(lines, line), append(names, f[1])
		case f[0] != "group" && f[0] != "quorum":
			lines = append(lines, line)
		case f[1] != noQuorum && (f[1] != allWitnesses || before.quorum == nil || len(before.quorum.members) != len(before.witnesses)):
			return nil, fmt.Errorf("the policy has a quorum of its own design; add the line %q to it by hand", strings.Join([]string{"witness", name, vkey, url}, " "))
		case f[0] == "group":
			earlier = f[2]
		}
	}
	if names = append(names, name); len(names) == len(before.witnesses) || earlier == "any" || earlier == "all" {
		threshold = cmp.Or(threshold, earlier)
	}
	edited := fmt.Appendf(nil, "%s\nwitness %s %s %s\ngroup %s %s %s\nquorum %[5]s\n", strings.Join(lines, "\n"), name, vkey, url,
		allWitnesses, cmp.Or(threshold, strconv.Itoa(len(names)/2+1)), strings.Join(names, " "))
	if _, err := ParsePolicy(edited); err != nil {
		return nil, fmt.Errorf("with that witness, the policy would be refused at %w", err)
	}
	return edited, nil
}
