// Package jcs gives the bytes over which the documents in package trust are signed.
package jcs

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal returns the RFC 8785 form of a value.
func Marshal(value any) (jsontext.Value, error) {
	raw, err := json.Marshal(value)
	canonical := jsontext.Value(raw)
	if err == nil {
		err = canonical.Canonicalize()
	}
	return canonical, err
}

// Without returns the RFC 8785 form of a JSON object that lacks one member. It works on
// the bytes, so members that this release does not know stay signed.
func Without(object []byte, member string) ([]byte, error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, err
	}
	delete(members, member)
	return Marshal(members)
}
