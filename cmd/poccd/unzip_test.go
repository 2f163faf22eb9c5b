package main

import (
	"archive/zip"
	"io/fs"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// unzip-member ZIP NAME prints one file of an archive.
	scriptCommands["unzip-member"] = func(ts *testscript.TestScript, _ bool, args []string) {
		archive, err := zip.OpenReader(ts.MkAbs(args[0]))
		ts.Check(err)
		defer archive.Close()
		member, err := fs.ReadFile(archive, args[1])
		ts.Check(err)
		_, err = ts.Stdout().Write(member)
		ts.Check(err)
	}
}
