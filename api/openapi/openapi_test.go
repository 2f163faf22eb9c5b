package openapi

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pocc-ledger/pocc/schema"
)

func decoded() object { return must(jsonschema.UnmarshalJSON(bytes.NewReader(JSON()))).(object) }

func TestDocumentIsWhole(t *testing.T) {
	doc := decoded()
	walk(doc, func(o object) {
		for name, value := range o {
			if value == nil {
				t.Errorf("%q has no value; text with a comma needs quotes between braces", name)
			}
		}
		if ref, ok := o["$ref"].(string); ok && at(doc, strings.Split(strings.TrimPrefix(ref, "#/"), "/")...) == nil {
			t.Errorf("there is nothing at %s", ref)
		}
	})
	ids := map[any]bool{nil: true}
	for operation := range operations(doc) {
		id, tag := operation["operationId"], list(operation["tags"])[0]
		if ids[id] || operation["summary"] == nil || !slices.ContainsFunc(list(doc["tags"]), func(t any) bool { return t.(object)["name"] == tag }) {
			t.Errorf("%v needs an id of its own, a summary, and a file that is named for a tag", id)
		}
		ids[id] = true
	}
}

func TestEveryProblemCodeIsDocumented(t *testing.T) {
	var codes []string
	ast.Inspect(must(parser.ParseFile(token.NewFileSet(), "../../problem/problem.go", nil, 0)), func(n ast.Node) bool {
		if spec, ok := n.(*ast.ValueSpec); ok {
			if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == "Code" {
				codes = append(codes, must(strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)))
			}
		}
		return true
	})
	if documented := valuesOf(at(decoded(), "components", "schemas", "ProblemCode")); !slices.Equal(documented, slices.Sorted(slices.Values(codes))) {
		t.Errorf("the document has the codes %q, and package problem %q", documented, codes)
	}
}

// Each type of action and of statement is tried with all its members, and then with each
// member missing, misshapen, or added from another type.
func TestUnionsAgreeWithTheSchemas(t *testing.T) {
	compiler, doc := jsonschema.NewCompiler(), decoded()
	resources := object{"openapi.json": doc}
	for _, name := range must(fs.Glob(schema.Files, "*.json")) {
		resources[name] = must(jsonschema.UnmarshalJSON(bytes.NewReader(must(fs.ReadFile(schema.Files, name)))))
	}
	for name, resource := range resources {
		if err := compiler.AddResource("pocc:///"+name, resource); err != nil {
			t.Fatal(err)
		}
	}
	for union, types := range map[string]int{"Action": len(schema.Types), "Statement": len(schema.StatementTypes)} {
		original := compiler.MustCompile("pocc:///" + strings.ToLower(union) + ".json")
		bundled := compiler.MustCompile("pocc:///openapi.json" + schemaPrefix + union)
		discriminator := at(doc, "components", "schemas", union, "discriminator")
		members, valid := object{}, []object{}
		for tag, ref := range at(discriminator, "mapping") {
			value := object{}
			for name, s := range compiler.MustCompile("pocc:///openapi.json" + ref.(string)).Properties {
				value[name] = sampleOf(t, s)
			}
			value[discriminator["propertyName"].(string)], valid = tag, append(valid, value)
			if maps.Copy(members, value); original.Validate(value) != nil {
				t.Errorf("%s: %v", tag, original.Validate(value))
			}
		}
		if len(valid) != types {
			t.Errorf("%s has %d types, want %d", union, len(valid), types)
		}
		for _, value := range valid {
			for name, sample := range members {
				with, misshapen, without := maps.Clone(value), maps.Clone(value), maps.Clone(value)
				with[name], misshapen[name] = sample, nil
				delete(without, name)
				changes := []object{with}
				if value[name] != nil {
					changes = []object{misshapen, without}
				}
				for _, changed := range changes {
					if want, got := original.Validate(changed), bundled.Validate(changed); (want == nil) != (got == nil) {
						t.Errorf("%s: the schemas say %v, and the document %v", must(json.Marshal(changed)), want, got)
					}
				}
			}
		}
	}
}

func sampleOf(t *testing.T, s *jsonschema.Schema) any {
	if s.Enum != nil {
		return s.Enum.Values[0]
	}
	if s.Const != nil {
		return *s.Const
	}
	for _, sample := range []any{
		"a", 1, true, []any{}, object{}, object{"kind": "tool", "name": "a"}, object{"type": "ledger.retire"}, "2027-01-02T07:04:18Z", "PR-2027-00001",
		strings.Repeat("a", 16), strings.Repeat("a", 32), strings.Repeat("a", 64), strings.Repeat("a", 128), "did:key:z6Mk" + strings.Repeat("a", 44),
	} {
		if s.Validate(sample) == nil {
			return sample
		}
	}
	t.Fatalf("add a sample that fits %s", s.Location)
	return nil
}
