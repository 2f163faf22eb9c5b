package handshake

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// pathMark begins the challenge of a requester that takes an audience with a path. It is in the challenge
// because whoever relays a request cannot change that.
const pathMark = "path"

func (r Request) takesPath() bool {
	return strings.HasPrefix(r.Challenge, hex.EncodeToString([]byte(pathMark)))
}

// An audience is whom a presenter means to answer.
type audience struct {
	// name is an address's scheme and host, as any presenter that dials it spells them. Other text stays as it is.
	name      string
	isAddress bool
	// path is an address's, with its escapes, or is empty.
	path string
}

func (a audience) String() string { return a.name + a.path }

func parseAudience(text string) audience {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return audience{name: text}
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	host := strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return audience{name: u.Scheme + "://" + host, isAddress: true, path: u.EscapedPath()}
}

// audienceAt returns the audience of a request to an address. It always has a path.
func audienceAt(u *url.URL) audience {
	a := parseAudience(u.String())
	a.path = cmp.Or(a.path, "/")
	return a
}

// isSamePlace reports whether two addresses differ at most in a slash at the end.
func (a audience) isSamePlace(b audience) bool {
	return strings.TrimSuffix(a.String(), "/") == strings.TrimSuffix(b.String(), "/")
}

// requestedPath returns the path that a request came with, before any handler stripped a prefix.
func requestedPath(r *http.Request) string {
	u, err := url.ParseRequestURI(r.RequestURI)
	if err != nil { // the request was not read from a connection
		u = r.URL
	}
	return cmp.Or(u.EscapedPath(), "/")
}

// mismatch says why an answer that is meant for an audience is not for a, or is empty if it is. A requester
// whose own address has a path owns all below that. Any other goes by the requested path, if there is one.
func (a audience) mismatch(meant audience, requested string) string {
	switch {
	case meant.name != a.name, a.path != "" && meant.path != "" && !isWithin(meant.path, a.path):
		return fmt.Sprintf("the answer was relayed: it is meant for %.300q, and this is %q", meant, a)
	case a.path != "" && meant.path == "":
		return fmt.Sprintf("the answer may have been relayed: its audience has no path, and this is %q", a)
	case a.path == "" && meant.path != "" && requested != "" && meant.path != requested:
		return fmt.Sprintf("the answer was relayed: it is meant for %.300q, and this is %.300q; if a proxy rewrites "+
			"paths, the requester's audience needs its public path", meant, a.name+requested)
	}
	return ""
}

// isWithin reports whether a path is at or below another, however a server resolves it.
func isWithin(path, parent string) bool {
	plain, err := url.PathUnescape(path)
	return err == nil && !strings.Contains(plain, "/..") && strings.HasPrefix(path+"/", parent+"/")
}
