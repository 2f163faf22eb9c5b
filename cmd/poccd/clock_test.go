package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

// TestTimeScript is apart from the other scripts, since it needs OpenSSL.
func TestTimeScript(t *testing.T) {
	beacon, authority := clocktest.NewBeacon(t), clocktest.NewAuthority(t)
	testscript.Run(t, testscript.Params{Dir: "testdata/clock", Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
		env.Setenv("BEACON", beacon.URL)
		env.Setenv("AUTHORITY", authority.URL)
		if err := os.WriteFile(env.WorkDir+"/roots.pem", clocktest.PEM(beacon.Root, authority.Root), 0o600); err != nil {
			return err
		}
		return setUpScript(env)
	}})
}
