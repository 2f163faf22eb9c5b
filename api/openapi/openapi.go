// Package openapi is the OpenAPI 3.1 document of the HTTP interface.
//
// It is put together from the YAML files here, and the JSON Schemas of package schema.
// Each file but common.yaml is named for the tag of its operations. They are OpenAPI,
// with these shorthands:
//
//	$ref: Page                           a schema among the components
//	$ref: common.json#/properties/pins   a copy of that part of a JSON Schema
//	json: Page                           a body in application/json
//	parameters: [limit]                  a parameter among the components
//	refusals: [not_found]                the problem responses for these codes
//
// A parameter is in the query unless it says otherwise, and a component's is named
// as the component. Refusals that follow from a token or a body need not be listed.
package openapi

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

//go:embed *.yaml
var sources embed.FS

type object = map[string]any

// JSON returns the document, which the caller must not change. It is whole in itself,
// since many generators follow no reference to another file.
func JSON() []byte { return document() }

var document = sync.OnceValue(func() []byte {
	files := readSchemas()
	doc := object{"components": object{"schemas": bundle(files)}}
	for _, name := range must(fs.Glob(sources, "*.yaml")) {
		var part object
		if err := yaml.Unmarshal(must(sources.ReadFile(name)), &part); err != nil {
			panic(fmt.Errorf("%s: %w", name, err))
		}
		for operation := range operations(part) {
			operation["tags"] = []string{strings.TrimSuffix(name, ".yaml")}
		}
		merge(doc, part)
	}
	expand(doc)
	resolve(doc, files)
	return must(json.Marshal(doc, json.Deterministic(true)))
})

func merge(into, part object) {
	for name, value := range part {
		switch _, taken := into[name]; {
		case !taken:
			into[name] = value
		case name == "paths" || name == "components" || name == "schemas" || name == "parameters":
			merge(at(into, name), value.(object))
		default:
			panic(name + " is defined twice")
		}
	}
}

// at returns the object at a path, or nil.
func at(o object, path ...string) object {
	for _, name := range path {
		o, _ = o[name].(object)
	}
	return o
}

func list(value any) []any { items, _ := value.([]any); return items }

// walk visits every object within a value, outermost first.
func walk(value any, visit func(object)) {
	o, ok := value.(object)
	if ok {
		visit(o)
	}
	for _, member := range o {
		walk(member, visit)
	}
	for _, item := range list(value) {
		walk(item, visit)
	}
}

// must is for the embedded files, which tests have read.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
