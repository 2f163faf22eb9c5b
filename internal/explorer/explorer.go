// Package explorer holds the pages with which people read a ledger in a browser. They are
// plain modules that need no build, and use only the HTTP interface.
package explorer

import (
	"embed"
	"path"
)

//go:embed static
var static embed.FS

// Policy is the content security policy of every file. Nothing inline runs, nothing comes
// from or goes to another address, and the browser refuses to turn text into markup.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The system's table of types differs from one machine to the next.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// File returns the file at a path below the explorer's own, and its content type.
func File(name string) (file []byte, contentType string, ok bool) {
	if name == "" {
		name = "index.html"
	}
	file, err := static.ReadFile("static/" + name)
	return file, types[path.Ext(name)], err == nil
}
