package pgstore

import "github.com/jackc/pgx/v5"

// signatureRow is the row of pocc_files that has the newest checkpoint which a node has signed. Nodes do
// not cache it, so writing it leaves the version of the small files as it is.
const signatureRow = "head.sig"

// SaveSignature keeps the record of a checkpoint of some size, unless the database has fewer entries or
// a later record. A record must begin with its size, in 20 digits.
func (d *DB) SaveSignature(size uint64, record []byte) error {
	var b pgx.Batch
	b.Queue(`INSERT INTO pocc_files AS f SELECT $1::text, $2::bytea FROM pocc_head WHERE size >= $3
		ON CONFLICT (name) DO UPDATE SET data = $2 WHERE substr(f.data, 1, 20) <= substr($2, 1, 20)`,
		signatureRow, record, size)
	return d.commit(d.reads, quick, &b)
}

// Signature returns the record that [DB.SaveSignature] has kept, or nil if there is none.
func (d *DB) Signature() (record []byte, _ error) {
	const query = `SELECT data FROM pocc_files WHERE name = $1`
	err := d.read(d.reads, quick, query, []any{signatureRow}, []any{&record}, func() {})
	return record, err
}
