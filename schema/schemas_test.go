package schema_test

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// Clients validate with the published files and a validator as it comes, while
// Parse picks one file by type and has short cuts.
func TestThePublishedSchemasAgreeWithParse(t *testing.T) {
	const base = "file:///schemas/"
	read := func(text []byte) any { return must.Get(jsonschema.UnmarshalJSON(bytes.NewReader(text)))(t) }
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for _, name := range must.Get(fs.Glob(schema.Files, "*"))(t) {
		must.Do(t, compiler.AddResource(base+name, read(must.Get(fs.ReadFile(schema.Files, name))(t))))
	}
	anyType := must.Get(compiler.Compile(base + "action.json"))(t)

	tooMany := sample{raw: action(schema.Assert, members{"dependencies": ids(schema.MaxDependencies + 1)})}
	for _, s := range slices.Concat(valueSamples(), rowSamples(), []sample{tooMany}) {
		value, want := read(s.raw), parseError(s.raw) == nil
		if got := anyType.Validate(value) == nil; got != want {
			t.Errorf("action.json accepts: %t, Parse: %t: %s", got, want, s.raw)
		}
		kind, _ := value.(members)["action_type"].(string)
		if !slices.Contains(schema.Types, schema.Type(kind)) {
			continue
		}
		file := strings.ToLower(kind) + ".json"
		if got := must.Get(compiler.Compile(base+file))(t).Validate(value) == nil; got != want {
			t.Errorf("%s accepts: %t, Parse: %t: %s", file, got, want, s.raw)
		}
	}
}
