package main

import (
	"archive/zip"
	"bytes"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// rezip FROM TO MEMBER [TEXT] copies a zip without a member, or with that text for it.
	scriptCommands["rezip"] = func(ts *testscript.TestScript, _ bool, args []string) {
		from, err := zip.OpenReader(ts.MkAbs(args[0]))
		ts.Check(err)
		defer from.Close()
		var file bytes.Buffer
		to := zip.NewWriter(&file)
		for _, member := range from.File {
			if member.Name != args[2] {
				ts.Check(to.Copy(member))
			}
		}
		for _, text := range args[3:] {
			member, err := to.Create(args[2])
			ts.Check(err)
			_, _ = member.Write([]byte(text))
		}
		ts.Check(to.Close())
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), file.Bytes(), 0o600))
	}
}
