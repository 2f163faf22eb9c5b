package pgstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pocc-ledger/pocc/ledger/content"
)

func queueContents(b *pgx.Batch, c Change) {
	indexes := slices.Sorted(maps.Keys(c.Contents))
	old, _ := slices.BinarySearch(indexes, c.From.Size)
	insert := func(part []uint64, onConflict string) {
		at, bodies := make([]int64, len(part)), make(pgtype.FlatArray[[]byte], len(part))
		for i, index := range part {
			at[i], bodies[i] = int64(index), content.Body(c.Contents[index])
		}
		inParts(b, bodies, func(start, end int) {
			b.Queue(`INSERT INTO pocc_content SELECT unnest($1::bigint[]), unnest($2::bytea[]) `+onConflict, at[start:end], bodies[start:end])
		})
	}
	insert(indexes[:old], `ON CONFLICT DO NOTHING`)
	insert(indexes[old:], ``) // new entries can have none yet, and to look would take time
}

// ReadContent is as [content.Store.ReadContent]. Small pieces come in one query, and others each in its own.
func (d *DB) ReadContent(indexes []uint64, room *int) ([]content.Piece, error) {
	type stored struct {
		length int
		body   []byte
	}
	var position int64
	var row stored
	rows := map[uint64]stored{}
	where, args := positions(indexes)
	err := d.read(d.reads, slow, `SELECT position, coalesce(length(body), 0), CASE WHEN length(body) <= 16384 THEN body END FROM pocc_content`+where,
		args, []any{&position, &row.length, &row.body}, func() { rows[uint64(position)] = row })
	pieces := make([]content.Piece, len(indexes))
	for i := 0; i < len(indexes) && err == nil; i++ {
		p := &pieces[i]
		if row, p.Stored = rows[indexes[i]]; !p.Stored || !content.MayFit(int64(row.length), *room) {
			continue
		}
		if len(row.body) < row.length {
			err = d.read(d.reads, slow, `SELECT body FROM pocc_content WHERE position = $1`, []any{indexes[i]}, []any{&row.body}, func() {})
		}
		if p.Content = content.ParseBody(row.body); p.Content == nil {
			p.Damage = fmt.Errorf("in %s the content of entry %d is %w", d, indexes[i], content.ErrDamaged)
		} else {
			*room -= len(p.Data)
		}
	}
	return pieces, err
}

// HasAny reports whether content was ever stored for any entry from start to end-1.
func (d *DB) HasAny(start, end uint64) (has bool, _ error) {
	err := d.read(d.reads, quick, `SELECT EXISTS (SELECT FROM pocc_content WHERE position >= $1 AND position < $2)`, []any{start, end}, []any{&has}, func() {})
	return has, err
}

// Erase drops the content and the salt of those entries that have any.
func (d *DB) Erase(indexes []uint64) error {
	var b pgx.Batch
	where, args := positions(indexes)
	b.Queue(`UPDATE pocc_content SET body = NULL`+where+` AND body IS NOT NULL`, args...)
	defer d.unvacuumed.Store(true) // even a commit that fails may have landed
	return d.commit(d.reads, slow, &b)
}

// VacuumErased frees the old rows that [DB.Erase] has left, if any, so that new content can overwrite
// them. Reads and appends go on meanwhile: only truncation would take an exclusive lock.
func (d *DB) VacuumErased(ctx context.Context) (tried bool, _ error) {
	if !d.unvacuumed.Swap(false) {
		return false, nil
	}
	_, err := d.reads.Exec(ctx, `VACUUM (TRUNCATE false) pocc_content`)
	if err != nil {
		d.unvacuumed.Store(true)
	}
	return true, err
}

// ErasedThrough returns the size of the log whose erasures have been carried out.
func (d *DB) ErasedThrough() (uint64, error) {
	s, err := d.State()
	return s.ErasedThrough, err
}

// Erased records that every erasure in the first size entries has been passed to Erase.
func (d *DB) Erased(size uint64) error {
	var b pgx.Batch
	b.Queue(`UPDATE pocc_head SET erased_through = $1 WHERE erased_through < $1 AND $1 <= size`, size)
	return d.commit(d.reads, slow, &b)
}

// RewriteContent has the server write the table of content anew, without the bytes of erased rows.
// No node can read or store content meanwhile.
func (d *DB) RewriteContent(ctx context.Context) error {
	const selectFile = `SELECT pg_relation_filepath('pocc_content')`
	var before, after string
	err := d.read(d.reads, quick, selectFile, nil, []any{&before}, func() {})
	if err == nil {
		_, err = d.reads.Exec(ctx, `VACUUM FULL pocc_content`)
	}
	if err == nil {
		err = d.read(d.reads, quick, selectFile, nil, []any{&after}, func() {})
	}
	if err == nil && after == before { // the server skips a table of another owner with only a warning
		err = errors.New("this role may not vacuum the table")
	}
	if err != nil {
		return fmt.Errorf("the content is no longer served, but its bytes are still in the files of %s; "+
			"run `VACUUM FULL pocc_content` there: %w", d, err)
	}
	return nil
}
