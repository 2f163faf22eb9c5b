package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/internal/must"
)

func commandModel(t *testing.T) *kong.Node {
	return must.Get(kong.New(&commands{}, kong.Vars{"data": defaultData, "listen": defaultListen, "url": defaultURL}))(t).Model.Node
}

func TestSuggestions(t *testing.T) {
	t.Parallel()
	root := commandModel(t)
	for line, want := range map[string]string{
		"li":                             "lineage list",
		"help li":                        "lineage list",
		"--json key ":                    "new show",
		"version ":                       "--help --json",
		"completion ":                    "bash fish zsh",
		"completion bash --s":            "",
		"lineage --format ":              "dot json mermaid tree",
		"lineage --format=m":             "mermaid",
		"lineage --format=dot --de":      "--depth",
		"lineage ":                       "",
		"list --type a":                  "assert",
		"list --statement run":           "run.close",
		"list --status a":                "answered",
		"register list --status ":        "active retired revoked suspended",
		"report --kind la":               "late_task",
		"token create ci --scope a":      "admin append",
		"serve --log-level w":            "warn",
		"agent report --json coder s":    "sandbox_violation",
		"agent report --as list coder m": "malicious",
		"act assert --text --":           "",
		"act assert --text --key --ke":   "--key",
		"act assert --key ":              "FILES",
		"act assert --key=":              "FILES",
		"prove -o ":                      "FILES",
		"serve --data ":                  "FILES",
		"verify ":                        "FILES",
		"verify -- -":                    "FILES",
		"witness --lis":                  "--listen",
		"witness --log ":                 "FILES",
		"mcp record -- server --":        "FILES",
		"mcp record server --":           "FILES",
		"list --unknown=":                "",
	} {
		suggestions, files := suggest(root, strings.Split(line, " "))
		var words []string
		for _, s := range suggestions {
			words = append(words, s.word)
		}
		if files {
			words = append(words, "FILES")
		}
		if slices.Sort(words); strings.Join(words, " ") != want {
			t.Errorf("%q: got %q, want %q", line, words, want)
		}
	}
}

// The scripts part a word from its meaning at a space, and do not quote it.
func TestEveryCommandAndFlagIsSuggestedAsAPlainWord(t *testing.T) {
	t.Parallel()
	root := commandModel(t)
	offered := func(word string, words ...string) {
		suggestions, _ := suggest(root, append(slices.Clone(words), word))
		plain := strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
		if !plain || !slices.ContainsFunc(suggestions, func(s suggestion) bool { return s.word == word }) {
			t.Errorf("%q is not offered after %q, or needs quotes", word, words)
		}
	}
	var visit func(command *kong.Node, words []string)
	visit = func(command *kong.Node, words []string) {
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			offered("--"+flag.Name, words...)
			for _, choice := range choicesOf(flag.Value) {
				offered(choice, append(slices.Clone(words), "--"+flag.Name)...)
			}
		}
		for _, child := range command.Children {
			offered(child.Name, words...)
			visit(child, append(slices.Clone(words), child.Name))
		}
	}
	visit(root, nil)
}

const oddFile = `odd name; $(touch ran) 'x'.pem`

// Each shell is given the script, and then a line with a tab in it. What it does with the
// line shows in the arguments that it prints, one to a line.
var shells = map[string][]string{
	"bash": {"--norc", "--noprofile", "-c", `
		exec bash --norc --noprofile -i <<-END
		eval "\$(poccd completion bash)"
		bind '"\C-o": "\C-ashow \C-m"'
		show() { printf '<%s>\n' "\$@"; }
		${LINE}$(printf '\017')
		END`},
	// Zsh edits lines only on a terminal.
	"zsh": {"-f", "-c", `
		zmodload zsh/zpty
		zpty shell zsh -fi
		zpty -w shell 'autoload -U compinit; compinit -Du; source <(poccd completion zsh); bindkey -e; show() { printf "\n<%s>\n" "$@"; }; echo RE""ADY'
		zpty -r shell said '*READY*'
		zpty -w shell "$LINE"$'\C-ashow \C-e; echo DO""NE'
		zpty -r shell said '*DONE*'
		zpty -d shell
		print -r -- "${said//$'\r'}"`},
	"fish": {"--no-config", "-c", `
		poccd completion fish | source
		set before (string split \t -- $LINE)[1]
		echo $before | read --tokenize --list words
		printf '<%s>\n' $words[1..-2] (complete -C $before | string split -f 1 \t)`},
}

func TestCompletionInShells(t *testing.T) {
	t.Parallel()
	for shell, args := range shells {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(shell); err != nil {
				t.Skipf("%s is not installed", shell)
			}
			dir := t.TempDir()
			must.Do(t, os.WriteFile(filepath.Join(dir, oddFile), nil, 0o600))
			for line, want := range map[string]string{
				`poccd lineaTAB`: "lineage",
				`poccd lineage --as-of=a:b --format=merTAB`:             "--format=mermaid",
				`poccd agent report 'two words' sandTAB`:                "sandbox_violation",
				`poccd act assert --text '$(touch ran); *' --key odTAB`: oddFile,
				`poccd act assert --key=odTAB`:                          "--key=" + oddFile,
				`poccd act assert --text odTAB`:                         "od",
			} {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				command := exec.CommandContext(ctx, shell, args...)
				command.Dir, command.Env = dir, append(os.Environ(), "LINE="+strings.Replace(line, "TAB", "\t", 1), "HOME="+t.TempDir(), "TERM=dumb", "INPUTRC=/dev/null")
				said, err := command.Output()
				cancel()
				printed := slices.DeleteFunc(strings.Split(string(said), "\n"), func(s string) bool { return !strings.HasPrefix(s, "<") || !strings.HasSuffix(s, ">") })
				if shell == "fish" && want == "od" {
					want = "--text" // it lists what it would put in the word's place, which is nothing
				}
				if err != nil || len(printed) == 0 || printed[len(printed)-1] != "<"+want+">" {
					t.Errorf("%s: got %q and %v, want it to end with %q", line, said, err, want)
				}
			}
			if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
				t.Error("a word was run as a command")
			}
		})
	}
}
