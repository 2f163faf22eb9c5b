package client

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var errEncoding = errors.New("have the server or its proxy send gzip or no encoding")

// decodeBody undoes a response's content encoding. The transport does so only where it has asked for
// gzip itself, but tlog-tiles lets a server compress entry bundles unasked, as a bucket does.
func decodeBody(response *http.Response) error {
	encoding := strings.Join(response.Header.Values("Content-Encoding"), ", ")
	switch strings.ToLower(encoding) {
	case "", "identity":
		return nil
	case "gzip", "x-gzip":
		unpacked, err := gzip.NewReader(response.Body)
		if err != nil {
			return fmt.Errorf("%w: it is marked as gzip, but: %w", ErrUnreadable, err)
		}
		response.Body = struct {
			io.Reader
			io.Closer
		}{unpacked, response.Body}
		return nil
	}
	return fmt.Errorf("%w: it has the content encoding %.40q; %w", ErrUnreadable, encoding, errEncoding)
}
