package pgstore

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// The lock has the oid of the head's table, and so is this ledger's alone.
	takeLock = `SELECT pg_advisory_lock('pocc_head'::regclass::oid::bigint)`
	unlock   = `SELECT pg_advisory_unlock_all()`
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

// A Turn is a lock for which the other nodes wait.
type Turn struct {
	// State is from after the turn began.
	State State
	// GoesOn keeps the turn after the next commit.
	GoesOn bool

	db    *DB
	conn  *pgxpool.Conn
	ended bool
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
	b.Queue(takeLock)
	if err := t.look(ctx, &b); err != nil {
		t.End()
		return nil, err
	}
	return t, nil
}

// Look reads the state again.
func (t *Turn) Look() error {
	ctx, cancel := context.WithTimeout(context.Background(), quick)
	defer cancel()
	return t.look(ctx, new(pgx.Batch))
}

func (t *Turn) look(ctx context.Context, b *pgx.Batch) error {
	t.hush()
	defer func() { t.hush = stayHeard(t.conn) }()
	b.Queue(selectState).QueryRow(func(row pgx.Row) error { return row.Scan(t.State.fields()...) })
	return t.db.check(&t.State, t.db.failed(t.conn.SendBatch(ctx, b).Close()))
}

// End lets the next node have its turn.
func (t *Turn) End() {
	t.hush()
	defer t.conn.Release()
	if t.ended {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), quick)
	defer cancel()
	if _, err := t.conn.Exec(ctx, unlock); err != nil {
		_ = t.conn.Conn().Close(ctx) // which unlocks too
	}
}

// Commit is [DB.Commit] within the turn.
func (t *Turn) Commit(c Change) error {
	b := new(pgx.Batch)
	b.Queue(`BEGIN`)
	t.db.queue(b, c)
	if b.Queue(`COMMIT`); !t.GoesOn {
		b.Queue(unlock)
	}
	t.hush()
	err := t.db.swapped(t.db.commit(t.conn, slow, b))
	if t.ended = err == nil && !t.GoesOn; t.GoesOn {
		t.hush = stayHeard(t.conn)
	}
	return err
}

// Commit makes a change if the head is still the one that it is from. After an error
// it may have been made, which only a later [Turn] is sure to see.
func (d *DB) Commit(c Change) error {
	b := new(pgx.Batch)
	d.queue(b, c)
	return d.swapped(d.commit(d.own, slow, b))
}

func (d *DB) swapped(err error) error {
	if codeOf(err) == notNull {
		return d.refuses("its head has moved, or it takes no entries now")
	}
	return err
}

func (d *DB) queue(b *pgx.Batch, c Change) {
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
}
