package openapi

import (
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pocc-ledger/pocc/problem"
)

// codesKey holds the meaning of every code in the source, and the codes of each problem
// response in the document.
const codesKey = "x-problem-codes"

func operations(doc object) iter.Seq[object] {
	return func(yield func(object) bool) {
		for _, methods := range at(doc, "paths") {
			for _, operation := range methods.(object) {
				if !yield(operation.(object)) {
					return
				}
			}
		}
	}
}

// expand writes out all shorthands but those in references.
func expand(doc object) {
	meanings, shared := at(doc, codesKey), object{}
	delete(doc, codesKey)
	at(doc, "components")["responses"] = shared
	at(doc, "components", "schemas")["ProblemCode"] = object{"type": "string", "enum": slices.Sorted(maps.Keys(meanings))}
	for name, parameter := range at(doc, "components", "parameters") {
		expandParameter(parameter.(object), name)
	}
	for operation := range operations(doc) {
		parameters := list(operation["parameters"])
		for i, parameter := range parameters {
			if name, ok := parameter.(string); ok {
				parameters[i] = object{"$ref": "#/components/parameters/" + name}
			} else {
				expandParameter(parameter.(object), "")
			}
		}
		if body := at(operation, "requestBody"); body != nil {
			body["required"] = true
			expandBody(body)
		}
		responses := at(operation, "responses")
		for _, response := range responses {
			expandBody(response.(object))
		}
		for status, codes := range refusalsOf(operation) {
			response := problemResponse(status, codes, meanings)
			if len(codes) == 1 {
				shared[codes[0]], response = response, object{"$ref": "#/components/responses/" + codes[0]}
			}
			responses[strconv.Itoa(status)] = response
		}
		delete(operation, "refusals")
	}
}

func expandParameter(parameter object, name string) {
	for member, usual := range (object{"name": name, "in": "query", "required": parameter["in"] == "path"}) {
		if parameter[member] == nil {
			parameter[member] = usual
		}
	}
}

func expandBody(body object) {
	if name, ok := body["json"]; ok {
		body["content"] = object{"application/json": object{"schema": object{"$ref": name}}}
		delete(body, "json")
	}
}

// refusalsOf returns an operation's codes by status.
func refusalsOf(operation object) map[int][]string {
	codes := []problem.Code{problem.BadRequest, problem.Internal, problem.Unavailable}
	if len(list(operation["security"])) > 0 {
		codes = append(codes, problem.Unauthorized, problem.Forbidden, problem.RateLimited)
	}
	if operation["requestBody"] != nil {
		codes = append(codes, problem.TooLarge)
	}
	byStatus := map[int][]string{}
	for _, code := range append(codes, codesIn(operation["refusals"])...) {
		byStatus[code.Status()] = append(byStatus[code.Status()], string(code))
	}
	return byStatus
}

// codesIn takes lists within lists, since YAML has no other way to add to one.
func codesIn(value any) (codes []problem.Code) {
	if code, ok := value.(string); ok {
		return []problem.Code{problem.Code(code)}
	}
	for _, item := range list(value) {
		codes = append(codes, codesIn(item)...)
	}
	return codes
}

func problemResponse(status int, codes []string, meanings object) object {
	var lines []string
	for _, code := range codes {
		lines = append(lines, fmt.Sprintf("`%s`: %s.", code, meanings[code].(string)))
	}
	response := object{
		"description": strings.Join(lines, "\n\n"), codesKey: codes,
		"content": object{"application/problem+json": object{"schema": object{"$ref": "Problem"}}},
	}
	switch status {
	case http.StatusUnauthorized:
		response["headers"] = object{"WWW-Authenticate": object{"required": true, "schema": object{"type": "string"}}}
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		response["headers"] = object{"Retry-After": object{"required": true, "schema": object{"type": "integer"}}}
	}
	return response
}
