// Tessera serves a Tessera log on POSIX storage for the benchmark. POST /add is the route of
// Tessera's own conformance server, whose settings are fixed.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
)

func main() {
	dir := flag.String("data", "", "the log's folder")
	size := flag.Uint("batch", tessera.DefaultBatchMaxSize, "the most entries in a batch")
	age := flag.Duration("age", tessera.DefaultBatchMaxAge, "how long a batch waits for more")
	interval := flag.Duration("checkpoints", tessera.DefaultCheckpointInterval, "the time between checkpoints")
	await := flag.Bool("await", false, "answer only once a checkpoint covers the entry, so that it could be proved")
	flag.Parse()

	ctx := context.Background()
	key, _, err := note.GenerateKey(nil, "bench.example/tessera")
	check(err)
	signer, err := note.NewSigner(key)
	check(err)
	driver, err := posix.New(ctx, posix.Config{Path: *dir})
	check(err)
	appender, _, reader, err := tessera.NewAppender(ctx, driver,
		tessera.NewAppendOptions().WithCheckpointSigner(signer).WithBatching(*size, *age).WithCheckpointInterval(*interval))
	check(err)
	published := tessera.NewPublicationAwaiter(ctx, reader.ReadCheckpoint, 2*time.Millisecond)

	http.HandleFunc("POST /add", func(w http.ResponseWriter, r *http.Request) {
		var index tessera.Index
		entry, err := io.ReadAll(r.Body)
		if err == nil && *await {
			index, _, err = published.Await(r.Context(), appender.Add(r.Context(), tessera.NewEntry(entry)))
		} else if err == nil {
			index, err = appender.Add(r.Context(), tessera.NewEntry(entry))()
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, index.Index)
	})
	// Tessera has no such route. It shows what the library does without the cost of a request for each entry.
	http.HandleFunc("POST /add-lines", func(w http.ResponseWriter, r *http.Request) {
		var added []tessera.IndexFuture
		body, err := io.ReadAll(r.Body)
		for line := range bytes.Lines(body) {
			added = append(added, appender.Add(r.Context(), tessera.NewEntry(line)))
		}
		for i := 0; i < len(added) && err == nil; i++ {
			_, err = added[i]()
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	log.Printf("serving url=http://%s", listener.Addr())
	check(http.Serve(listener, nil))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
