package schema

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/problem"
)

// maxNumber is the largest integer on which all languages agree.
const maxNumber = 1<<53 - 1

// A document is the JSON of one action, decoded within the limits.
type document struct {
	text  []byte
	value any
	// Where the values of two top-level members lie in text.
	signature, statement span
	// unsafeNumber is the JSON pointer of the first number beyond maxNumber.
	unsafeNumber *string
	// canonical says that text is plainly in RFC 8785 form: it has no white space, escape or
	// number, and its names are ASCII and in order.
	canonical bool
}

type span struct{ start, end int }

// canonicalDocument decodes raw, and returns it with its text in RFC 8785 form.
func canonicalDocument(raw []byte) (document, *problem.Error) {
	raw = bytes.TrimRight(raw, " \t\r\n") // a last newline would cost a second decoding
	// Decoding comes first because it stops at the limits; sorting members
	// costs depth times size.
	doc, refusal := decode(raw)
	if refusal != nil && refusal.Code == problem.MalformedJSON {
		refusal = cmp.Or(overLimit(raw), refusal)
	}
	if refusal != nil {
		return document{}, refusal
	}
	canonical := jsontext.Value(raw).Clone() // known by now to be I-JSON
	if !doc.canonical {
		if err := canonical.Canonicalize(lenient...); err != nil {
			return document{}, malformed(raw, err)
		}
	}
	if len(canonical) > MaxActionSize {
		return document{}, tooLong()
	}
	if !bytes.Equal(canonical, raw) {
		return decode(bytes.Clone(canonical)) // drops the room that white space took
	}
	doc.text = canonical
	return doc, nil
}

// lenient reads past the two faults that are against I-JSON but not JSON.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// overLimit returns the refusal of malformed text that also breaks a limit in
// the part that can be read, since too_large comes first.
func overLimit(text []byte) *problem.Error {
	if _, refusal := decode(text, lenient...); refusal != nil && refusal.Code == problem.TooLarge {
		return refusal
	}
	return nil
}

type decoder struct {
	tokens jsontext.Decoder
	input  bytes.Buffer
	// source is the text as a string, of which decoded strings are slices.
	source string
	// size is a lower bound on the canonical length of what has been read.
	size int
	// plain is the length that it would have without white space, but for numbers and
	// whatever else is not plainly canonical.
	plain int
	doc   document
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

var topObjects = sync.Pool{New: func() any { return make(map[string]any, 14) }}

// release lets another document use the outermost object. Its members' values stay as they are.
func (doc document) release() {
	if members, ok := doc.value.(map[string]any); ok && len(members) <= 28 {
		clear(members)
		topObjects.Put(members)
	}
}

func decode(text []byte, options ...jsontext.Options) (document, *problem.Error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.input, d.source, d.size, d.plain, d.doc = *bytes.NewBuffer(text), string(text), 0, 0, document{text: text}
	d.tokens.Reset(&d.input, options...)

	var err error
	if d.doc.value, err = d.value(); err != nil {
		if refusal, ok := errors.AsType[*problem.Error](err); ok {
			return document{}, refusal
		}
		return document{}, malformed(text, err)
	}
	if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return document{}, problem.New(problem.MalformedJSON, "more text follows the action; send one JSON object, or send several as a batch")
	}
	d.doc.canonical = d.plain == len(text)
	return d.doc, nil
}

func (d *decoder) value() (any, error) {
	if d.size++; d.size > MaxActionSize {
		return nil, tooLong()
	}
	kind := d.tokens.PeekKind()
	if kind == '"' {
		return d.string()
	}
	token, err := d.tokens.ReadToken()
	switch {
	case err != nil || kind == 'n':
		d.plain += len("null")
		return nil, err
	case kind == '0':
		return d.number(token), nil
	case kind == 't' || kind == 'f':
		d.plain += len(token.String())
		return token.Bool(), nil
	case d.tokens.StackDepth() > MaxNesting:
		return nil, tooDeep(string(d.tokens.StackPointer()))
	case kind == '[':
		return d.array()
	}
	return d.object()
}

func (d *decoder) string() (string, error) {
	quoted, err := d.tokens.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(d.tokens.InputOffset())
	text := d.source[end-len(quoted)+1 : end-1]
	if strings.Contains(text, `\`) {
		unquoted, _ := jsontext.AppendUnquote(nil, quoted) // ReadValue has checked it
		text = string(unquoted)
	}
	d.plain += len(text) + len(`""`) // an escape is longer than what it stands for
	if d.size += len(text); d.size > MaxActionSize {
		return "", tooLong()
	}
	return text, nil
}

func (d *decoder) number(token jsontext.Token) float64 {
	number, _ := strconv.ParseFloat(token.String(), 64) // the syntax is checked, and overflow gives infinity
	if math.Abs(number) > maxNumber && d.doc.unsafeNumber == nil {
		d.doc.unsafeNumber = new(string(d.tokens.StackPointer()))
	}
	return number
}

func (d *decoder) array() ([]any, error) {
	items := []any{}
	for d.tokens.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	d.plain += len("[") + max(len(items), 1)
	_, err := d.tokens.ReadToken()
	return items, err
}

func (d *decoder) object() (map[string]any, error) {
	top := d.tokens.StackDepth() == 1
	var members map[string]any
	if top {
		members = topObjects.Get().(map[string]any)
	} else {
		members = map[string]any{}
	}
	for before := ""; d.tokens.PeekKind() != '}'; {
		name, err := d.string()
		if err != nil {
			return nil, err
		}
		if name >= before && isASCII(name) {
			d.plain += len(":")
		}
		before = name
		start := int(d.tokens.InputOffset()) + len(":")
		if members[name], err = d.value(); err != nil {
			return nil, err
		}
		switch {
		case top && name == "signature":
			d.doc.signature = span{start, int(d.tokens.InputOffset())}
		case top && name == "statement":
			d.doc.statement = span{start, int(d.tokens.InputOffset())}
		case top && name == "dependencies":
			if ids, _ := members[name].([]any); len(ids) > MaxDependencies {
				return nil, problem.At(dependenciesField, problem.TooLarge,
					"%d dependencies are over the limit of %d; gather some in an action of their own, and depend on that", len(ids), MaxDependencies)
			}
		}
	}
	d.plain += len("{") + max(len(members), 1)
	_, err := d.tokens.ReadToken()
	return members, err
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func tooLong() *problem.Error {
	return problem.New(problem.TooLarge, "the action is over %d bytes in canonical form; put long text in its content, of which the action holds only the hash", MaxActionSize)
}

func tooDeep(field string) *problem.Error {
	return problem.At(field, problem.TooLarge, "the action nests more than %d levels deep; flatten it", MaxNesting)
}

// malformed says why text, or the part of it read so far, is not I-JSON.
func malformed(text []byte, err error) *problem.Error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return problem.New(problem.MalformedJSON, "there is no JSON here; send an action as a JSON object")
	}
	why := syntax.Err.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		why = "the text ends in the middle of a value"
	case errors.Is(err, jsontext.ErrDuplicateName):
		why = "a member appears twice; keep one"
	case strings.Contains(why, "surrogate"):
		why += "; half a character, often a cut emoji, must be removed or replaced by U+FFFD"
	case !utf8.Valid(text) || strings.Contains(why, `'\x`):
		why += "; save the text as UTF-8"
	case strings.Contains(why, `'\ufeff'`):
		why += "; remove the byte-order mark"
	case strings.Contains(why, "at start of"):
		why += "; JSON has no NaN, Infinity, single quotes, comments or trailing commas"
	}
	return problem.At(string(syntax.JSONPointer), problem.MalformedJSON, "not valid JSON: %s", why)
}
