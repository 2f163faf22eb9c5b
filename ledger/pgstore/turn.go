package pgstore

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// The lock has the oid of the head's table, and so is this ledger's alone.
	takeLock = `SELECT pg_advisory_xact_lock('pocc_head'::regclass::oid::bigint)`
	// swap fails for want of a size unless all is as expected, and so takes the transaction with it.
	swap = `UPDATE pocc_head SET root = $4, seal = $5, size = CASE WHEN size = $1 AND root = $2 AND ` + lossy + ` = ''
		AND ($6 OR era = ` + era + ` AND NOT EXISTS (SELECT FROM pocc_files WHERE name = '` + HoldFile + `')) THEN $3::bigint END`
	notNull = "23502"
)

// HoldFile is the small file that stops every node from adding to the log.
const HoldFile = "hold"

// A Change is what one transaction adds.
type Change struct {
	From, To merkle.Head
	Entries  [][]byte
	// Hashes are those that each entry completes.
	Hashes [][]merkle.Hash
	// Contents are by entry. One for an entry that has had any is left out.
	Contents map[uint64]*schema.Content
	// Copied says that the entries come from another copy of this log, so that no hold stops them.
	Copied bool
}

// A Turn is an open transaction, for which the other nodes wait.
type Turn struct {
	// State is from after the turn began.
	State State
	db    *DB
	conn  *pgxpool.Conn
	// hush lets the caller use the connection.
	hush func()
}

// Turn waits for one. The caller ends it.
func (d *DB) Turn() (*Turn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), quick)
	defer cancel()
	conn, err := d.own.Acquire(ctx)
	if err != nil {
		return nil, d.failed(err)
	}
	t := &Turn{db: d, conn: conn, hush: func() {}}
	defer d.unseatMeanwhile(ctx).Stop()
	var b pgx.Batch
	b.Queue(`BEGIN`)
	b.Queue(takeLock)
	b.Queue(selectState).QueryRow(func(row pgx.Row) error { return row.Scan(t.State.fields()...) })
	if err := d.check(&t.State, d.failed(conn.SendBatch(ctx, &b).Close())); err != nil {
		t.End()
		return nil, err
	}
	t.hush = stayHeard(conn)
	return t, nil
}

// End gives up what has not been committed.
func (t *Turn) End() {
	t.hush()
	if conn := t.conn.Conn().PgConn(); !conn.IsClosed() && conn.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), quick)
		defer cancel()
		_, _ = t.conn.Exec(ctx, `ROLLBACK`) // or else Release closes the connection
	}
	t.conn.Release()
}

// Commit is [DB.Commit] within the turn, and lets the next node have its own.
func (t *Turn) Commit(c Change) error {
	b := t.db.statements(c)
	b.Queue(`COMMIT`)
	t.hush()
	return t.db.swapped(t.db.commit(t.conn, slow, b))
}

// Commit makes a change if the head is still the one that it is from. After an error other
// than [ErrOvertaken] it may have been made, which only a later [Turn] is sure to see.
func (d *DB) Commit(c Change) error { return d.swapped(d.commit(d.own, slow, d.statements(c))) }

// ErrOvertaken means that a change was not made, since the database was not as expected.
var ErrOvertaken = errors.New("its head has moved, or it takes no entries now")

func (d *DB) swapped(err error) error {
	if codeOf(err) == notNull {
		return d.refuses("%w", ErrOvertaken)
	}
	return err
}

func (d *DB) statements(c Change) *pgx.Batch {
	b := new(pgx.Batch)
	b.Queue(swap, c.From.Size, c.From.Root[:], c.To.Size, c.To.Root[:], d.seal(c.To), c.Copied)
	sealed := make(pgtype.FlatArray[[]byte], len(c.Hashes))
	for i, hashes := range c.Hashes {
		sealed[i] = make([]byte, 0, len(hashes)*merkle.HashSize+boltfile.SealSize)
		for _, hash := range hashes {
			sealed[i] = append(sealed[i], hash[:]...)
		}
		sealed[i] = boltfile.Seal(boltfile.Key(c.From.Size+uint64(i)), sealed[i])
	}
	inParts(b, c.Entries, func(start, end int) {
		b.Queue(`INSERT INTO pocc_leaves SELECT generate_series($1::bigint, $2::bigint), unnest($3::bytea[]), unnest($4::bytea[])`,
			c.From.Size+uint64(start), c.From.Size+uint64(end-1), sealed[start:end], pgtype.FlatArray[[]byte](c.Entries[start:end]))
	})
	queueContents(b, c)
	return b
}
