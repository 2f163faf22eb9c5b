package main

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// nameVariables gives each flag of a command, and of those below it, its variable.
//
// Only an env tag shares a variable between commands. Any other name has the command in it, so
// that POCC_RUN, which says where an agent acts, is never what "erase" erases. It depends on
// no other command, so a new flag renames nothing.
func nameVariables(command *kong.Node, prefix string) {
	for _, flag := range command.Flags {
		switch {
		case flag.Hidden || flag.Name == "help":
		case len(flag.Tag.Envs) > 0:
			flag.Envs, flag.Tag.Envs = flag.Tag.Envs, nil // or kong would read it too, by other rules
		case flag.Name == "token-file":
			flag.Envs = []string{"POCC_TOKEN_FILE"}
		default:
			flag.Envs = []string{strings.ToUpper(strings.ReplaceAll(prefix+flag.Name, "-", "_"))}
		}
	}
	for _, child := range command.Children {
		if child.Name == "serve" { // so the ledger has POCC_LISTEN, and a witness POCC_WITNESS_LISTEN
			nameVariables(child, prefix)
		} else {
			nameVariables(child, prefix+child.Name+"_")
		}
	}
}

// helpWithVariable is a flag's help, with the name of its variable.
func helpWithVariable(value *kong.Value) string {
	shown := *value
	if value.Flag != nil {
		shown.Tag = &kong.Tag{Envs: value.Flag.Envs}
	}
	return kong.DefaultHelpValueFormatter(&shown)
}

// fromEnvironment gives a value to the flags that the command line leaves out.
func fromEnvironment(getenv func(string) string) kong.ResolverFunc {
	return func(parsed *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		overruled := func(given *kong.Path) bool { return given.Flag != nil && excludes(given.Flag, flag) }
		if len(flag.Envs) == 0 || slices.ContainsFunc(parsed.Path, overruled) {
			return nil, nil
		}
		if isTokenFlag(flag) && foreignAddress(parsed, getenv) != "" {
			return nil, nil
		}
		return readVariable(flag, getenv(flag.Envs[0]))
	}
}

// excludes reports whether a flag that was given takes the place of another. --token-file
// wins over --token, but not from the environment over the command line.
func excludes(given, other *kong.Flag) bool {
	return given.Name == "token" && other.Name == "token-file" ||
		slices.ContainsFunc(given.Xor, func(group string) bool { return slices.Contains(other.Xor, group) })
}

// readVariable returns what kong is to decode, or nil for a variable that says nothing.
func readVariable(flag *kong.Flag, text string) (any, error) {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return nil, nil
	}
	value, err := valueOf(flag, text, lines)
	if err != nil {
		return nil, err
	}
	trial, target := *flag.Value, reflect.New(flag.Target.Type()).Elem()
	if err := trial.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), target); err != nil {
		return nil, fmt.Errorf("$%s%s", flag.Envs[0], strings.TrimPrefix(err.Error(), flag.ShortSummary()))
	}
	if flag.IsBool() && !flag.HasDefault && target.IsZero() { // it would count as given, in a group
		return nil, nil
	}
	return value, nil
}

// valueOf reads each line of a variable as one use of its flag. Only free text and JSON keep their
// line breaks.
func valueOf(flag *kong.Flag, text string, lines []string) (any, error) {
	switch {
	case flag.IsSlice() && flag.Tag.Sep == -1: // its values may hold commas and spaces
		values := make([]any, len(lines))
		for i, line := range lines {
			values[i] = line
		}
		return values, nil
	case flag.IsSlice():
		return strings.Join(lines, string(flag.Tag.Sep)), nil
	case flag.IsMap():
		return strings.Join(lines, string(flag.Tag.MapSep)), nil
	case takesFreeText(flag):
		return text, nil
	case len(lines) > 1:
		return nil, fmt.Errorf("$%s has %d lines, but its flag takes one value", flag.Envs[0], len(lines))
	}
	return lines[0], nil
}

func takesFreeText(flag *kong.Flag) bool {
	return flag.PlaceHolder == "TEXT" || flag.PlaceHolder == "JSON"
}

var flagName = regexp.MustCompile(`--[a-z-]+`)

// blameVariables adds to an error about flags which of them the user did not type.
func blameVariables(err error, parsed *kong.Context) error {
	named := flagName.FindAllString(err.Error(), -1)
	for _, step := range parsed.Path {
		if step.Resolved && slices.Contains(named, "--"+step.Flag.Name) {
			err = fmt.Errorf("%w; $%s sets --%s", err, step.Flag.Envs[0], step.Flag.Name)
		}
	}
	return err
}
