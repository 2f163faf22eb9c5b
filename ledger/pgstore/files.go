package pgstore

import (
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

type version struct {
	era   string
	files int64
}

func (d *DB) saw(v version) {
	if before := d.files.Swap(&v); v.files < before.files && v.era != before.era {
		d.forgetful.Store(v.era)
	}
}

// A cachedFile is no older than a version of the files.
type cachedFile struct {
	version version
	data    []byte
}

// Read implements [shelf.Shelf]. It may answer as of the last [DB.State].
func (d *DB) Read(name string) (data []byte, _ error) {
	version := *d.files.Load()
	if kept, ok := d.cached.Load(name); ok && kept.(cachedFile).version == version {
		return kept.(cachedFile).data, nil
	}
	err := d.read(d.reads, quick, `SELECT data FROM pocc_files WHERE name = $1`, []any{name}, []any{&data}, func() {})
	if d.cached.Delete(name); err == nil && data == nil {
		err = fmt.Errorf("%s in %s: %w", name, d, fs.ErrNotExist)
	}
	if err == nil {
		d.cached.Store(name, cachedFile{version, data})
	}
	return data, err
}

// Has implements [shelf.Shelf].
func (d *DB) Has(name string) bool {
	_, err := d.Read(name)
	return err == nil
}

// changeFile reports whether a statement has met a row.
func (d *DB) changeFile(sql, name string, args ...any) (met bool, _ error) {
	defer d.cached.Delete(name)
	var b pgx.Batch
	var made version
	b.Queue(`UPDATE pocc_head SET files = files + 1 RETURNING files, ` + era).QueryRow(func(row pgx.Row) error { return row.Scan(&made.files, &made.era) })
	b.Queue(sql, append([]any{name}, args...)...).Exec(func(tag pgconn.CommandTag) error { met = tag.RowsAffected() > 0; return nil })
	err := d.commit(d.reads, quick, &b)
	if err == nil {
		d.saw(made)
	}
	return met, err
}

// Write implements [shelf.Shelf].
func (d *DB) Write(name string, data []byte) error {
	_, err := d.changeFile(`INSERT INTO pocc_files VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET data = $2`, name, data)
	return err
}

// Remove implements [shelf.Shelf].
func (d *DB) Remove(name string) error {
	met, err := d.changeFile(`DELETE FROM pocc_files WHERE name = $1`, name)
	if err == nil && !met {
		return fs.ErrNotExist
	}
	return err
}

// List implements [shelf.Shelf].
func (d *DB) List(folder string) (names []string, _ error) {
	err := d.read(d.reads, quick, `SELECT array_agg(name ORDER BY name) FROM pocc_files WHERE starts_with(name, $1 || '/')`, []any{folder}, []any{&names}, func() {})
	return names, err
}
