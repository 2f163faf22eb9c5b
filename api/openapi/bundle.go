package openapi

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/schema"
)

// Generators make little of if and then, of a schema that is false, or of members beside
// a $ref. So this file says what the JSON Schemas do as two tagged unions of flat objects.

const schemaPrefix = "#/components/schemas/"

func readSchemas() object {
	files := object{}
	for _, name := range must(fs.Glob(schema.Files, "*.json")) {
		var file object
		if err := json.Unmarshal(must(fs.ReadFile(schema.Files, name)), &file); err != nil {
			panic(err)
		}
		walk(file, adapt)
		files[name] = file
	}
	return files
}

// adapt spells out what JSON Schema takes for granted, and generators do not.
func adapt(s object) {
	delete(s, "$schema")
	delete(s, "$comment")
	if s["format"] == "date-time" {
		delete(s, "format") // or a client would parse a time and spell it anew, which breaks a signature
	}
	types := append([]any{s["type"]}, list(s["type"])...)
	if slices.Contains(types, "object") && s["additionalProperties"] == nil {
		s["additionalProperties"] = true // or a client would drop members that are signed
	}
	if slices.Contains(types, "array") && s["items"] == nil {
		s["items"] = object{} // some generators insist
	}
	if s["const"] == true {
		s["type"], s["enum"] = "boolean", []any{true} // some generators take a const only if it is text
		delete(s, "const")
	}
	if _, enum := s["enum"]; enum && s["type"] == nil {
		s["type"] = "string"
	}
	if ref, ok := s["$ref"].(string); ok && !strings.Contains(ref, "/properties/") {
		s["$ref"] = pascal(strings.TrimSuffix(path.Base(ref), ".json"))
	}
}

// bundle returns the components that the files give.
func bundle(files object) object {
	components, actions, statements := object{"Posting": files["posting.json"]}, object{}, object{}
	for name := range files {
		for def, s := range at(files, name, "$defs") {
			merge(components, object{pascal(def): s})
		}
	}
	for _, t := range schema.Types {
		name := strings.ToLower(string(t))
		actions[pascal(name)+"Action"] = flatten(at(files, "common.json"), at(files, name+".json"))
	}
	statement := at(files, "statement.json")
	for _, branch := range list(statement["allOf"]) {
		s := flatten(statement, at(branch.(object), "if"), at(branch.(object), "then"))
		types := valuesOf(at(s, "properties", "type"))
		s["description"] = strings.Join(types, ", ")
		statements[pascal(commonPart(types))+"Statement"] = s
	}
	merge(components, actions)
	merge(components, statements)
	components["Action"] = union(at(files, "action.json")["title"], "action_type", actions)
	components["Statement"] = union(statement["title"], "type", statements)
	return components
}

// flatten returns one schema for an object that fits all the parts. Where two have the same
// member, the later must be the narrower.
func flatten(parts ...object) object {
	flat, properties := object{"type": "object", "additionalProperties": true}, object{}
	var required, forbidden []any
	for _, part := range parts {
		maps.Copy(properties, at(part, "properties"))
		for _, name := range list(part["required"]) {
			if !slices.Contains(required, name) {
				required = append(required, name)
			}
		}
		flat["description"] = part["title"]
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if properties[name] == false {
			forbidden = append(forbidden, name)
			delete(properties, name)
		}
	}
	if flat["properties"], flat["required"] = properties, required; forbidden != nil {
		flat["propertyNames"] = object{"not": object{"enum": forbidden}}
	}
	return flat
}

func union(description any, tag string, variants object) object {
	var oneOf []any
	mapping := object{}
	for _, name := range slices.Sorted(maps.Keys(variants)) {
		oneOf = append(oneOf, object{"$ref": name})
		for _, value := range valuesOf(at(variants, name, "properties", tag)) {
			mapping[value] = schemaPrefix + name
		}
	}
	return object{"description": description, "oneOf": oneOf, "discriminator": object{"propertyName": tag, "mapping": mapping}}
}

func valuesOf(s object) (values []string) {
	for _, value := range append(list(s["enum"]), s["const"]) {
		if text, ok := value.(string); ok {
			values = append(values, text)
		}
	}
	return values
}

// commonPart returns the words that all the types have: "issue" for record.issue and stamp.issue.
func commonPart(types []string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(types[0], "."), func(word string) bool {
		return slices.ContainsFunc(types, func(t string) bool { return !slices.Contains(strings.Split(t, "."), word) })
	}), ".")
}

func pascal(dotted string) (name string) {
	for word := range strings.SplitSeq(dotted, ".") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// resolve writes out the shorthands in references.
func resolve(doc, files object) {
	walk(doc, func(s object) {
		ref, _ := s["$ref"].(string)
		if file, pointer, ok := strings.Cut(ref, "#/"); ok && file != "" {
			target := at(at(files, file), strings.Split(pointer, "/")...)
			if target == nil {
				panic(fmt.Errorf("there is no schema at %s", ref))
			}
			delete(s, "$ref")
			maps.Copy(s, target)
			ref, _ = s["$ref"].(string)
		}
		if ref != "" && !strings.HasPrefix(ref, "#") {
			s["$ref"] = schemaPrefix + ref
		}
	})
}
