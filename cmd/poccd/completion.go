package main

import (
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	// The words come on standard input, since other users can read arguments, and one may be a token.
	Suggest bool `hidden:"" help:"Complete the last of the words on standard input, each of which ends with a NUL."`
}

func (*completionCmd) Help() string {
	return `Put the line for your shell in ~/.bashrc, in ~/.zshrc after compinit, or in ~/.config/fish/config.fish. Completing never reaches a ledger.

Examples:

    eval "$(poccd completion bash)"
    source <(poccd completion zsh)
    poccd completion fish | source`
}

// Run answers a script with "files", or else with "words" and then a line for each: the
// word, a space and what it means.
func (c *completionCmd) Run(out *console, parsed *kong.Context) error {
	if !c.Suggest {
		out.text(strings.ReplaceAll(completionScripts[c.Shell], "\t", "    "))
		return nil
	}
	typed, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	suggestions, files := suggest(parsed.Model.Node, strings.Split(strings.TrimSuffix(string(typed), "\x00"), "\x00"))
	if files {
		out.linef("files")
		return nil
	}
	out.linef("words")
	for _, s := range suggestions {
		out.linef("%s %s", s.word, s.meaning)
	}
	return nil
}

// The scripts evaluate nothing that was typed, and leave files to the shell, which knows
// how to quote them.
var completionScripts = map[string]string{
	"bash": `_poccd() {
	local line=${COMP_LINE:0:COMP_POINT} words=() word kind meaning
	# Bash has split words at = and :, so join those that had no space between them.
	for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		[[ ${#words[@]} == 0 || $line == [[:space:]]* ]] && words+=("")
		line=${line#"${line%%[![:space:]]*}"}
		words[${#words[@]}-1]+=${line:0:${#word}}
		line=${line:${#word}}
	done
	COMPREPLY=()
	{
		read -r kind
		while read -r word meaning; do COMPREPLY+=("$word"); done
	} < <(printf '%s\0' "${words[@]:1}" | "${1/#\~/$HOME}" completion bash --suggest 2>/dev/null)
	[[ $kind == files ]] || compopt +o default 2>/dev/null
	return 0
}
complete -o default -F _poccd poccd
`,
	"zsh": `#compdef poccd
_poccd() {
	local -a lines
	lines=("${(@f)$(printf '%s\0' "${(@Q)words[2,CURRENT-1]}" "$PREFIX" |
		"${${(Q)words[1]}/#\~/$HOME}" completion zsh --suggest 2>/dev/null)}")
	compset -P 1 '--*='
	if [[ $lines[1] == files ]]; then
		_files
	else
		lines=("${(@)${(@)lines[2,-1]/ /:}%:}")
		_describe poccd lines
	fi
}
if [[ $funcstack[1] == _poccd ]]; then _poccd "$@"; else compdef _poccd poccd; fi
`,
	"fish": `function __poccd_ask
	set -l words (commandline -opc)
	set -l last (commandline -ct)
	set -l poccd (string replace -r -- '^~' $HOME $words[1])
	command -q $poccd; and printf '%s\0' $words[2..] "$last" | $poccd completion fish --suggest 2>/dev/null
end
function __poccd_words
	set -l flag (commandline -ct | string match -r -- '^--[^=]*=')
	for line in (__poccd_ask)[2..]
		printf '%s%s\t%s\n' "$flag" (string split -m 1 -- ' ' $line)
	end
end
complete -c poccd -f -a '(__poccd_words)'
complete -c poccd -F -n 'contains -- files (__poccd_ask)'
`,
}
