package schema

import (
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A shortcut passes the values that plainly fit a compiled schema, without the dozen
// allocations that the validator makes for each member. Like a [pattern], it is made
// from the schema and refuses nothing: what it does not pass goes to the validator.
type shortcut func(value any) bool

// known lists the keywords that a shortcut heeds, or that mean nothing for validity.
var known = []string{
	"DraftVersion", "Location", "Title", "Description",
	"Types", "Enum", "Const", "Not", "Format", "Pattern", "Required", "Properties", "AdditionalProperties", "MaxItems", "UniqueItems", "Items2020",
}

func usesOnly(s *jsonschema.Schema, keywords ...string) bool {
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if field.IsExported() && !value.IsZero() && !slices.Contains(keywords, field.Name) {
			return false
		}
	}
	return true
}

func shortcutOf(s *jsonschema.Schema) shortcut {
	if s == nil {
		return func(any) bool { return true }
	}
	if s.Ref != nil && usesOnly(s, "DraftVersion", "Location", "Ref") {
		return shortcutOf(s.Ref)
	}
	validates := func(value any) bool { return s.Validate(value) == nil }
	rest, isSchema := s.AdditionalProperties.(*jsonschema.Schema)
	if !usesOnly(s, known...) || s.AdditionalProperties != nil && !isSchema || s.Not != nil && (s.Not.Enum == nil || !usesOnly(s.Not, "DraftVersion", "Location", "Enum")) {
		return validates
	}
	allows := func(kind string) bool { return s.Types == nil || slices.Contains(s.Types.ToStrings(), kind) }
	listed := s.Enum != nil || s.Const != nil || s.Not != nil
	texts, flags, objects, arrays := allows("string"), allows("boolean"), allows("object") && !listed, allows("array") && !listed
	members, others, items := map[string]member{}, shortcutOf(rest), shortcutOf(s.Items2020)
	for name, property := range s.Properties {
		members[name] = member{shortcutOf(property), slices.Contains(s.Required, name)}
	}
	required := len(slices.Compact(slices.Sorted(slices.Values(s.Required))))
	return func(value any) bool {
		switch v := value.(type) {
		case string:
			return texts && (s.Pattern == nil || s.Pattern.MatchString(v)) && fitsLists(s, value)
		case bool:
			return flags && fitsLists(s, value)
		case map[string]any:
			return objects && fitsObject(v, members, others, required)
		case []any:
			return arrays && (len(v) == 1 && (s.MaxItems == nil || *s.MaxItems > 0) && items(v[0]) || validates(value))
		}
		return validates(value)
	}
}

// fitsLists takes a string or a boolean, which can be compared with any value.
func fitsLists(s *jsonschema.Schema, value any) bool {
	return (s.Const == nil || *s.Const == value) && (s.Enum == nil || slices.Contains(s.Enum.Values, value)) &&
		(s.Not == nil || !slices.Contains(s.Not.Enum.Values, value)) && (s.Format == nil || s.Format.Validate(value) == nil)
}

type member struct {
	fits     shortcut
	required bool
}

func fitsObject(object map[string]any, members map[string]member, others shortcut, required int) bool {
	for name, value := range object {
		m, defined := members[name]
		if !defined {
			m.fits = others
		}
		if !m.fits(value) {
			return false
		}
		if m.required {
			required--
		}
	}
	return required == 0
}
