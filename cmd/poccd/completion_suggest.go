package main

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

type suggestion struct{ word, meaning string }

// A place is how far some words have got in the model. Kong's own parser would stop at
// the first value that it does not like, and a line that is being typed has those.
type place struct {
	command   *kong.Node
	arguments int
	// awaited is a flag that has yet to get its value.
	awaited *kong.Flag
	// plain says that there can be no more flags.
	plain bool
}

// suggest returns what the last of the words could become, or else says that it names a file.
// For --flag=value, it returns values.
func suggest(root *kong.Node, words []string) (_ []suggestion, files bool) {
	p, last := place{command: root}, words[len(words)-1]
	for i, word := range words[:len(words)-1] {
		if i > 0 || word != "help" {
			p.pass(word)
		}
	}
	var all []suggestion
	name, value, joined := strings.Cut(last, "=")
	switch flag := !p.plain && strings.HasPrefix(last, "-"); {
	case p.awaited != nil:
		return suggestValues(p.awaited.Value, last)
	case flag && joined:
		if f := p.flag(name); f != nil {
			return suggestValues(f.Value, value)
		}
	case !flag && p.argument() != nil:
		return suggestValues(p.argument(), last)
	case !flag && !p.command.Leaf():
		for _, child := range p.command.Children {
			if !child.Hidden {
				all = append(all, suggestion{child.Name, child.Help})
			}
		}
	case !p.plain:
		for _, f := range p.flags() {
			if !f.Hidden {
				all = append(all, suggestion{"--" + f.Name, f.Help})
			}
		}
	}
	return beginningWith(last, all), false
}

func (p *place) pass(word string) {
	child := slices.IndexFunc(p.command.Children, func(n *kong.Node) bool { return n.Name == word })
	switch {
	case p.awaited != nil:
		p.awaited = nil
	case !p.plain && word == "--":
		p.plain = true
	case !p.plain && word != "-" && strings.HasPrefix(word, "-"):
		if f := p.flag(word); f != nil && !f.IsBool() {
			p.awaited = f
		}
	case child >= 0:
		p.command = p.command.Children[child]
	case p.argument() != nil && p.argument().Target.Type() == reflect.TypeFor[commandLine]():
		p.plain = true
	default:
		p.arguments++
	}
}

func (p *place) argument() *kong.Value {
	if p.arguments >= len(p.command.Positional) {
		return nil
	}
	return p.command.Positional[p.arguments]
}

// flags includes those of a subcommand whose name can be left out.
func (p *place) flags() []*kong.Flag {
	command := p.command
	if command.DefaultCmd != nil {
		command = command.DefaultCmd
	}
	return slices.Concat(command.AllFlags(false)...)
}

func (p *place) flag(word string) *kong.Flag {
	for _, f := range p.flags() {
		if word == "--"+f.Name || f.Short != 0 && word == "-"+string(f.Short) {
			return f
		}
	}
	return nil
}

func suggestValues(v *kong.Value, typed string) (all []suggestion, files bool) {
	choices := choicesOf(v)
	for _, choice := range choices {
		all = append(all, suggestion{word: choice})
	}
	return beginningWith(typed, all), choices == nil && namesFile(v)
}

func beginningWith(typed string, all []suggestion) []suggestion {
	return slices.DeleteFunc(all, func(s suggestion) bool { return !strings.HasPrefix(s.word, typed) })
}

// listedChoices finds the choices of a value that is checked by its command, and so has no
// enum, in a help that ends like "open, claimed or closed."
var listedChoices = regexp.MustCompile(`(?:^|: )((?:\w+, )*\w+ or \w+)\.$`)

func choicesOf(v *kong.Value) []string {
	switch listed := listedChoices.FindStringSubmatch(v.Help); {
	case v.Enum != "":
		return v.EnumSlice()
	case v.Target.Type() == reflect.TypeFor[[]api.Scope]():
		return lowerCase(api.Scopes)
	case v.Target.Type() == reflect.TypeFor[api.ExceptionKind]():
		return lowerCase(api.ExceptionKinds)
	case v.Name == "statement":
		return lowerCase(schema.StatementTypes)
	case v.Name == "type" && v.Tag.PlaceHolder == "TYPE":
		return lowerCase(schema.Types)
	case listed != nil && !v.IsBool():
		return strings.Split(strings.Replace(listed[1], " or ", ", ", 1), ", ")
	}
	return nil
}

func lowerCase[T ~string](choices []T) (words []string) {
	for _, choice := range choices {
		words = append(words, strings.ToLower(string(choice)))
	}
	return words
}

var (
	filePlaceholder = regexp.MustCompile(`(^|\|)(FILE|DIR|POLICY)($|\|)`)
	// fileNames are for what has no placeholder: arguments, and flags that show their default.
	fileNames = []string{"file", "output", "bundle", "log", "data", "passport", "request", "presentation", "command"}
)

func namesFile(v *kong.Value) bool {
	return filePlaceholder.MatchString(v.Tag.PlaceHolder) || v.Tag.PlaceHolder == "" && slices.Contains(fileNames, v.Name)
}
