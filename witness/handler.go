package witness

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"

	"github.com/pocc-ledger/pocc/merkle"
)

// Handler serves the witness. None of its calls takes a token: a log's signature is
// what lets a checkpoint in.
//
//	POST /add-checkpoint
//	GET  /{LogID}/checkpoint   the newest that it has cosigned
//	GET  /{LogID}/fork         the evidence of a fork
//	GET  /                     its verifier key
func (w *Witness) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+addPath, w.answer(func(r *http.Request) ([]byte, error) {
		body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxRequest))
		if err != nil {
			return nil, fmt.Errorf("%w: it was cut short, or is over %d KiB", ErrMalformed, maxRequest>>10)
		}
		request, err := ParseRequest(body)
		if err != nil {
			return nil, err
		}
		line, err := w.Add(request)
		return []byte(line), err
	}))
	mux.Handle("GET /{id}/checkpoint", w.answer(func(r *http.Request) ([]byte, error) { return w.Newest(r.PathValue("id")) }))
	mux.Handle("GET /{id}/fork", w.answer(func(r *http.Request) ([]byte, error) { return w.Fork(r.PathValue("id")) }))
	mux.Handle("GET /{$}", w.answer(func(*http.Request) ([]byte, error) { return []byte(w.cosigner.Key + "\n"), nil }))
	return mux
}

func (w *Witness) answer(call func(*http.Request) ([]byte, error)) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, err := call(r)
		status, contentType := http.StatusOK, textType
		if held, ok := errors.AsType[*SizeError](err); ok {
			status, contentType, body = http.StatusConflict, sizeType, append(strconv.AppendUint(nil, held.Size, 10), '\n')
		} else if err != nil {
			status, err = w.refusal(r, err)
			body = []byte(err.Error() + "\n")
		}
		out.Header().Set("Content-Type", contentType)
		out.Header().Set("X-Content-Type-Options", "nosniff")
		out.Header().Set("Cache-Control", "no-store")
		out.Header().Set("Access-Control-Allow-Origin", "*")
		out.WriteHeader(status)
		_, _ = out.Write(body) // a peer that has gone cannot be told so
	})
}

// refusal returns the status for an error, and what the caller may be told of it.
func (w *Witness) refusal(r *http.Request, err error) (int, error) {
	switch {
	case errors.Is(err, ErrMalformed):
		return http.StatusBadRequest, err
	case errors.Is(err, merkle.ErrNotSigned) || errors.Is(err, merkle.ErrAltered):
		return http.StatusForbidden, err
	case errors.Is(err, merkle.ErrUnknownLog):
		return http.StatusNotFound, err
	case errors.Is(err, ErrInconsistent):
		return http.StatusUnprocessableEntity, err
	case errors.Is(err, fs.ErrNotExist) && r.Method != http.MethodPost:
		return http.StatusNotFound, errors.New("the witness has none for that log, which is named by the SHA-256 of its origin in lower-case hex")
	}
	w.logger.Error("a request failed", "cause", err)
	return http.StatusInternalServerError, errors.New("the witness could not read or write its own files")
}
