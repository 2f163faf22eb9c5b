package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/internal/outbound"
)

// A token in the environment belongs to one ledger. This file keeps it from any other address that
// a command line names, such as a mirror's or another operator's register.

func isTokenFlag(flag *kong.Flag) bool { return flag.Name == "token" || flag.Name == "token-file" }

// reachOthers are the commands that are commonly pointed at a mirror, or at another operator's service.
var reachOthers = []string{"audit", "register", "handshake", "stamp", "passport", "board"}

// foreignAddress returns the address that a command is about to reach, if that is not the ledger
// of the environment's token. That ledger is at $POCC_URL, or else at --url.
func foreignAddress(parsed *kong.Context, getenv func(string) string) string {
	var typedURL, auditedURL string
	policy := getenv("POCC_POLICY")
	samePolicy := policy != ""
	for _, step := range parsed.Path {
		switch typed := step.Flag != nil && !step.Resolved; {
		case typed && step.Flag.Name == "url":
			typedURL = parsed.Value(step).String()
		case typed && step.Flag.Name == "policy":
			samePolicy = parsed.Value(step).String() == policy
		case step.Positional != nil && step.Positional.Tag.Has("address"):
			auditedURL = parsed.Value(step).String()
		}
	}
	// Under the environment's own policy, --url names another node or a proxy of the same ledger.
	command, _, _ := strings.Cut(parsed.Command(), " ")
	if samePolicy && !slices.Contains(reachOthers, command) {
		return ""
	}
	home := nodesOf(cmp.Or(strings.TrimSpace(getenv("POCC_URL")), typedURL, defaultURL))
	for _, node := range nodesOf(cmp.Or(auditedURL, typedURL)) {
		if !slices.Contains(home, node) {
			return node
		}
	}
	return ""
}

// nodesOf returns the URLs in a list with commas, each in one spelling. A folder's name has none.
func nodesOf(list string) (nodes []string) {
	for address := range strings.SplitSeq(list, ",") {
		if base, err := outbound.Base(address); err == nil {
			nodes = append(nodes, base)
		}
	}
	return nodes
}

// noteWithheldToken says why a command goes without the token in the environment.
func noteWithheldToken(out *console, parsed *kong.Context, getenv func(string) string) {
	typed := slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool {
		return step.Flag != nil && isTokenFlag(step.Flag)
	})
	foreign := foreignAddress(parsed, getenv)
	if foreign != "" && !typed && getenv("POCC_TOKEN")+getenv("POCC_TOKEN_FILE") != "" {
		warn(out, fmt.Sprintf("The token in the environment is not sent to %s, which is not the ledger at $POCC_URL. "+
			"If that address needs a token, give --token-file or --token.", foreign))
	}
}
