package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/pocc-ledger/pocc/problem"
)

// explain turns the validator's tree of complaints about an action of type t
// into one that names a member and says what it must be. The choice does not
// depend on map order, so the same action always gets the same answer.
func (c *catalogue) explain(err error, t Type) *problem.Error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return invalid("", "%v", err)
	}
	var complaints []*problem.Error
	var collect func(e *jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		if len(e.Causes) == 0 {
			complaints = append(complaints, c.complaint(e, t))
		}
		for _, cause := range e.Causes {
			collect(cause)
		}
	}
	collect(root)
	return slices.MinFunc(complaints, func(a, b *problem.Error) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Detail, b.Detail))
	})
}

func (c *catalogue) complaint(e *jsonschema.ValidationError, t Type) *problem.Error {
	field, advice := Pointer(e.InstanceLocation...), "must be "+c.descriptions[e.SchemaURL]
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		field, advice = field+Pointer(k.Missing[0]), "is required; add it"
	case *kind.FalseSchema:
		advice = fmt.Sprintf("belongs to another type of action than %s; remove it", t)
	case *kind.UniqueItems:
		field, advice = field+Pointer(strconv.Itoa(k.Duplicates[1])), "repeats an earlier item; list each once"
	case *kind.Enum:
		advice = "must be one of " + strings.ReplaceAll(strings.Trim(fmt.Sprint(k.Want), "[]"), " ", ", ")
	case *kind.Type:
		if c.descriptions[e.SchemaURL] == "" {
			advice += "a JSON " + strings.Join(k.Want, " or ")
		}
		advice += ", not " + k.Got
	}
	return invalid(field, "%s %s", printable(strings.TrimPrefix(field, "/")), advice)
}

// printable escapes a path for a message, since its names are the sender's.
func printable(path string) string {
	quoted := strconv.Quote(path)
	return quoted[1 : len(quoted)-1]
}
