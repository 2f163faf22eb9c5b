package schema

import (
	"bytes"
	"cmp"
	"embed"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

//go:embed json/*.json
var embedded embed.FS

// Files holds the JSON Schemas (draft 2020-12). They refer to each other by
// file name, and action.json is the one for an action of any type.
var Files = must(fs.Sub(embedded, "json"))

// base is an address for the compiler to resolve file names against.
const base = "pocc:///"

// A catalogue is the compiled schemas, and what messages need to know of them.
type catalogue struct {
	common, posting *jsonschema.Schema
	byType          map[Type]*jsonschema.Schema
	shortcuts       map[Type]shortcut
	// descriptions says what a value must be, by the location of its schema.
	descriptions map[string]string
	// The schema of each defined member, by name. All names are lower case.
	actionMembers, statementMembers map[string]*jsonschema.Schema
}

var schemas = sync.OnceValue(func() *catalogue {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseRegexpEngine(compilePattern)
	for _, name := range must(fs.Glob(Files, "*.json")) {
		if err := compiler.AddResource(base+name, must(jsonschema.UnmarshalJSON(bytes.NewReader(must(fs.ReadFile(Files, name)))))); err != nil {
			panic(err)
		}
	}
	c := &catalogue{
		common:       compiler.MustCompile(base + "common.json"),
		posting:      compiler.MustCompile(base + "posting.json"),
		byType:       map[Type]*jsonschema.Schema{},
		shortcuts:    map[Type]shortcut{},
		descriptions: map[string]string{},
	}
	for _, t := range Types {
		c.byType[t] = compiler.MustCompile(base + strings.ToLower(string(t)) + ".json")
		c.describe(c.byType[t])
	}
	c.describe(c.posting)
	// Every type's schema names every member: its own, and the others' as false.
	c.actionMembers = membersOf(c.byType[Assert])
	c.statementMembers = membersOf(compiler.MustCompile(base + "statement.json"))
	for t, s := range c.byType {
		flatten(s)
		c.shortcuts[t] = shortcutOf(s)
	}
	return c
})

// flatten resolves the references of one type's compiled schema ahead of time,
// since following them costs as much as the checks at their ends. It relies on
// how the files are written: the type's schema adds members to common.json, and
// nothing stands beside the $ref of a member or an item.
func flatten(s *jsonschema.Schema) {
	members := membersOf(s.Ref)
	maps.Copy(members, s.Properties)
	for name, member := range members {
		members[name] = cmp.Or(member.Ref, member)
		if item := member.Items2020; item != nil {
			member.Items2020 = cmp.Or(item.Ref, item)
		}
	}
	s.Properties, s.Required, s.Ref = members, slices.Concat(s.Ref.Required, s.Required), nil
}

// parts returns the schemas that apply to the same value as s.
func parts(s *jsonschema.Schema) []*jsonschema.Schema {
	if s == nil {
		return nil
	}
	all := []*jsonschema.Schema{s}
	for _, part := range append([]*jsonschema.Schema{s.Ref, s.Then}, s.AllOf...) {
		all = append(all, parts(part)...)
	}
	return all
}

func membersOf(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	members := map[string]*jsonschema.Schema{}
	for _, part := range parts(s) {
		maps.Copy(members, part.Properties)
	}
	return members
}

func (c *catalogue) describe(s *jsonschema.Schema) {
	for _, part := range parts(s) {
		c.descriptions[part.Location] = part.Description
		for _, member := range slices.AppendSeq([]*jsonschema.Schema{part.Items2020}, maps.Values(part.Properties)) {
			c.describe(member)
		}
	}
}

// must is for the embedded files, which tests have read.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
