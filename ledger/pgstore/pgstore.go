// Package pgstore keeps a ledger in PostgreSQL, for any number of nodes: its log, its content
// and its small files.
//
// No node leads. The head moves only by compare-and-swap, in the transaction that stores the
// entries. Nodes take turns so as not to waste work, but nothing rests on that.
package pgstore

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/problem"
)

const (
	// quick is the time for a statement about a few rows, and slow that for one about many.
	quick = 3 * time.Second
	slow  = 20 * time.Second
	// The plans are made once, often while the tables are still empty.
	session = `SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
		SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning`
)

// A DB is one node's connections to a ledger's database. It is safe for concurrent use.
type DB struct {
	// Readers cannot keep the node's own work waiting for a connection.
	reads, own *pgxpool.Pool
	name       string
	secret     []byte
	// warnings counts the commits that the server has confirmed though their wait for a standby was cancelled.
	warnings atomic.Uint64

	// unvacuumed says that this node has erased rows since it last had the table of content vacuumed.
	unvacuumed atomic.Bool

	peeks   atomic.Uint64
	peeking sync.Mutex
	flights singleflight.Group

	// files is the version of the small files that it last saw, and cached holds some of them.
	files  atomic.Pointer[version]
	cached sync.Map
	// forgetful is an era that began with an older version than that.
	forgetful atomic.Value
}

// Open takes a URL as libpq does, and connects when it is first used.
func Open(url string) (*DB, error) {
	url = textfile.Trim([]byte(url))
	config, err := pgxpool.ParseConfig(url)
	// The error may hold the password, and so may a host or a name that has taken a part of it.
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errors.New("the store must be a URL like postgres://pocc@db.example.com/pocc?sslmode=verify-full, with any @ / : # or % in its password percent-encoded, and name only files that exist")
	}
	c := config.ConnConfig
	for _, host := range append([]*pgconn.FallbackConfig{{Host: c.Host}}, c.Fallbacks...) {
		if !isLocal(host.Host) && !strings.Contains(url, "sslmode=") && os.Getenv("PGSSLMODE") == "" {
			return nil, fmt.Errorf("content could cross the network to %s in the clear; add sslmode=verify-full to the store's URL, or sslmode=disable if that network is private", host.Host)
		}
	}
	d := &DB{name: fmt.Sprintf("the database %s at %s", c.Database, c.Host)}
	d.files.Store(&version{})
	c.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	c.OnNotice = func(_ *pgconn.PgConn, warning *pgconn.Notice) {
		if strings.HasPrefix(warning.Routine, "SyncRep") { // its words are in the server's language
			d.warnings.Add(1)
		}
	}
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = time.Second // for each host
	}
	c.RuntimeParams["application_name"] = strings.TrimSpace(application + " " + c.RuntimeParams["application_name"])
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, quick)
		defer cancel()
		_, err := conn.Exec(ctx, session)
		return err
	}
	own := config.Copy()
	own.MaxConns, own.MinConns = 4, 0
	if d.reads, err = pgxpool.NewWithConfig(context.Background(), config); err == nil {
		d.own, err = pgxpool.NewWithConfig(context.Background(), own)
	}
	return d, err
}

func isLocal(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || host == "localhost" || strings.HasPrefix(host, "/")
}

// String names the database, without its password.
func (d *DB) String() string { return d.name }

// Close ends the connections.
func (d *DB) Close() error {
	d.reads.Close()
	d.own.Close()
	return nil
}

// ErrUnreachable is what a caller is told of any failure of the database.
var ErrUnreachable = problem.New(problem.Unavailable, "the ledger cannot use its database just now; retry shortly, which is safe for an append whether or not it was logged")

type failure struct {
	name  string
	cause error
}

func (f *failure) Error() string {
	attempts, connecting := errors.AsType[*pgconn.ConnectError](f.cause)
	if !connecting {
		return fmt.Sprintf("%s: %v", f.name, f.cause)
	}
	why := strings.ReplaceAll(attempts.Unwrap().Error(), "\n", "; ")
	if refusal, ok := errors.AsType[*pgconn.PgError](attempts); ok {
		why = refusal.Message
	}
	return fmt.Sprintf("%s cannot be reached: %s; check that it runs, the store's URL, and PGPASSWORD", f.name, why)
}

func (f *failure) Unwrap() []error { return []error{ErrUnreachable, f.cause} }

// codeOf returns the SQLSTATE of an error that the server has reported, and that has left the connection open.
func codeOf(err error) string {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok && reported.SeverityUnlocalized == "ERROR" {
		return reported.Code
	}
	return ""
}

// failed drops the other connections too if one has broken: they lead to the same server.
func (d *DB) failed(err error) error {
	if err == nil {
		return nil
	}
	if codeOf(err) == "" {
		d.reads.Reset()
		d.own.Reset()
	}
	return &failure{d.name, err}
}

// read runs a query, and calls each after it has scanned a row. A connection may have broken
// while it was idle, so it tries twice.
func (d *DB) read(pool *pgxpool.Pool, limit time.Duration, sql string, args, into []any, each func()) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for range 2 {
		rows, _ := pool.Query(ctx, sql, args...) // ForEachRow reports the error
		_, err = pgx.ForEachRow(rows, into, func() error { each(); return nil })
		if err = d.failed(err); err == nil || codeOf(err) != "" || ctx.Err() != nil {
			break
		}
	}
	return err
}

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// commit sends statements that end a transaction, or are one. When it returns nil, they and all
// that was committed before are as safe as the server's settings make a commit.
func (d *DB) commit(to batchSender, limit time.Duration, statements *pgx.Batch) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	defer d.unseatMeanwhile(ctx).Stop()
	warnings := d.warnings.Load()
	err := to.SendBatch(ctx, statements).Close()
	if err == nil && d.warnings.Load() != warnings {
		err = errors.New("a commit has stopped waiting for the standby")
	}
	return d.failed(err)
}
