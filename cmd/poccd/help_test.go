package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
)

func TestHelpHasExamplesWithRealFlags(t *testing.T) {
	t.Parallel()
	flags := regexp.MustCompile(` --[a-z-]+`)
	for _, command := range []string{
		"serve", "witness serve", "witness add", "bundle", "verify", "audit",
		"register add", "register attest", "register get", "register list", "register verify", "register revoke",
	} {
		help := string(must.Get(exec.Command("poccd", append(strings.Fields(command), "--help")...).Output())(t))
		before, listed, _ := strings.Cut(help, "\nFlags:")
		_, examples, _ := strings.Cut(before, "\nExample")
		if !strings.Contains(examples, "poccd "+strings.TrimSuffix(command, " serve")) {
			t.Errorf("%s has no example:\n%s", command, help)
		}
		for _, flag := range flags.FindAllString(examples, -1) {
			if !strings.Contains(listed, flag) {
				t.Errorf("an example of %s has%s, which it does not list", command, flag)
			}
		}
	}
}
