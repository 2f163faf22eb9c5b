package schema

import (
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A pattern is a regular expression with a short cut. Most of an action's
// bytes are hashes, keys and ids, whose patterns are a literal and then a run of
// one character class. Package regexp takes longer over those than all the rest
// of validation, so ASCII text that fits such a shape is passed from a table.
// Everything else, every refusal included, is left to the real expression.
type pattern struct {
	*regexp.Regexp
	shapes []shape
}

type shape struct {
	prefix   string
	class    [256]bool
	min, max int
}

func compilePattern(expr string) (jsonschema.Regexp, error) {
	compiled, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	p := &pattern{Regexp: compiled}
	tree, _ := syntax.Parse(expr, syntax.Perl) // it has just compiled
	if tree.Op != syntax.OpConcat || len(tree.Sub) != 3 || tree.Sub[0].Op != syntax.OpBeginText || tree.Sub[2].Op != syntax.OpEndText {
		return p, nil
	}
	choices := tree.Sub[1:2]
	if choices[0].Op == syntax.OpAlternate {
		choices = choices[0].Sub
	}
	for _, choice := range choices {
		if s, ok := shapeOf(choice); ok {
			p.shapes = append(p.shapes, s)
		}
	}
	return p, nil
}

func shapeOf(re *syntax.Regexp) (s shape, ok bool) {
	if re.Op == syntax.OpConcat && len(re.Sub) == 2 && re.Sub[0].Op == syntax.OpLiteral {
		s.prefix, re = string(re.Sub[0].Rune), re.Sub[1]
	}
	if re.Op != syntax.OpRepeat || re.Sub[0].Op != syntax.OpCharClass {
		return s, false
	}
	s.min, s.max = re.Min, re.Max
	for bounds := re.Sub[0].Rune; len(bounds) > 0; bounds = bounds[2:] {
		for r := bounds[0]; r <= bounds[1] && r < utf8.RuneSelf; r++ {
			s.class[r] = true
		}
	}
	return s, true
}

func (s *shape) fits(text string) bool {
	if n := len(text) - len(s.prefix); n < s.min || n > s.max || text[:len(s.prefix)] != s.prefix {
		return false
	}
	for i := len(s.prefix); i < len(text); i++ {
		if !s.class[text[i]] {
			return false
		}
	}
	return true
}

func (p *pattern) MatchString(text string) bool {
	for i := range p.shapes {
		if p.shapes[i].fits(text) {
			return true
		}
	}
	return p.Regexp.MatchString(text)
}
