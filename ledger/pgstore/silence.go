package pgstore

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A node that is frozen or cut off keeps its locks until the server notices, which can take
// hours. So whoever waits ends the sessions that block and are silent, and a node that is only
// busy takes care to be heard.
const (
	application = "poccd"
	// large announces a statement that may take long to arrive.
	large  = `SELECT 'a large one follows'`
	unseat = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database())
		AND usename = current_user AND starts_with(application_name, '` + application + `') AND wait_event_type = 'Client'
		AND state_change < clock_timestamp() - CASE WHEN query = $1 THEN interval '10 s' ELSE interval '700 ms' END`
	listenEvery = 200 * time.Millisecond
	// maxPart arrives in time at 6 Mbit/s.
	maxPart = 512 << 10
	// maxBusy is how long a node can keep its turn by being heard.
	maxBusy = 10 * time.Second
)

// unseatMeanwhile goes on until ctx ends, unless it is stopped before it has begun.
func (d *DB) unseatMeanwhile(ctx context.Context) *time.Timer {
	return time.AfterFunc(listenEvery, func() {
		for tick := time.Tick(listenEvery); ctx.Err() == nil; <-tick {
			_, _, _ = d.flights.Do(unseat, func() (any, error) { // the wait has a limit of its own
				return nil, d.read(d.own, quick, unseat, []any{large}, []any{nil}, func() {})
			})
		}
	})
}

// stayHeard uses a connection now and then, until hush is called.
func stayHeard(conn *pgxpool.Conn) (hush func()) {
	done := make(chan struct{})
	var speaking sync.WaitGroup
	speaking.Go(func() {
		for range maxBusy / listenEvery {
			select {
			case <-done:
				return
			case <-time.After(listenEvery):
			}
			ctx, cancel := context.WithTimeout(context.Background(), quick)
			_, _ = conn.Exec(ctx, `SELECT`) // the commit meets the same failure
			cancel()
		}
	})
	return sync.OnceFunc(func() { close(done); speaking.Wait() })
}

// inParts has a statement queued for each run of values, since the server hears only of whole ones.
func inParts(b *pgx.Batch, values [][]byte, queue func(start, end int)) {
	for start, end := 0, 0; start < len(values); start = end {
		size := len(values[start])
		for end++; end < len(values) && size+len(values[end]) <= maxPart; end++ {
			size += len(values[end])
		}
		if size > maxPart {
			b.Queue(large)
		}
		queue(start, end)
	}
}
