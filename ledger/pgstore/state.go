package pgstore

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

//go:embed schema.sql
var tables string

// format is the version of the tables.
const format = 1

const (
	// era changes whenever the database could have gone back in time: with each start of a
	// server, a promotion, and a table that is filled anew.
	era = `concat(extract(epoch FROM pg_postmaster_start_time()), ' ', pg_relation_filepath('pocc_head'))`
	// place changes when a dump is restored.
	place = `concat((pg_control_system()).system_identifier, ' ', (SELECT oid FROM pg_database WHERE datname = current_database()), ' ', 'pocc_head'::regclass::oid)`
	// lossy names a setting with which an acknowledged commit can be lost.
	lossy = `CASE
		WHEN current_setting('fsync') = 'off' THEN 'fsync = off'
		WHEN current_setting('full_page_writes') = 'off' THEN 'full_page_writes = off'
		WHEN current_setting('synchronous_commit') = 'off'
			OR current_setting('synchronous_commit') IN ('local', 'remote_write') AND current_setting('synchronous_standby_names') <> ''
			THEN 'synchronous_commit = ' || current_setting('synchronous_commit')
		ELSE coalesce((SELECT 'the unlogged table ' || min(relname::text) FROM pg_class WHERE relpersistence <> 'p'
			AND oid IN (to_regclass('pocc_head'), to_regclass('pocc_leaves'), to_regclass('pocc_content'), to_regclass('pocc_files'), to_regclass('pocc_nodes'))), '')
		END`
	selectState = `SELECT format, ready, size, root, seal, erased_through, files, ` + era + `, era = ` + era + `,
		CASE WHEN era = ` + era + ` THEN false ELSE place <> ` + place + ` END, current_setting('synchronous_standby_names') <> '', ` + lossy + ` FROM pocc_head`
)

// State is how the database stood at one moment. Its head is committed, but may not have reached
// the standby; see [DB.Report].
type State struct {
	merkle.Head
	// Ready is false until all of a ledger has been moved in.
	Ready         bool
	ErasedThrough uint64
	// Files changes with any of the small files.
	Files int64
	// Era is the present one. It is Confirmed once every node has found all that it has signed.
	Era       string
	Confirmed bool
	// Moved says that the ledger has been restored from a dump, and Forgetful that an era which is
	// not confirmed lacks a change of the small files, such as a token's revocation.
	Moved, Forgetful bool
	// Replicated says that commits wait for a standby.
	Replicated bool

	format     int
	root, seal []byte
	lossy      string
}

func (s *State) fields() []any {
	return []any{&s.format, &s.Ready, &s.Size, &s.root, &s.seal, &s.ErasedThrough, &s.Files, &s.Era, &s.Confirmed, &s.Moved, &s.Replicated, &s.lossy}
}

// ErrEmpty means that the database has no ledger's tables.
var ErrEmpty = errors.New("holds no ledger")

// SealWith gives the key with which nodes seal each head, so that none signs what only the
// database has written. Call it before anything else that reads or moves the head.
func (d *DB) SealWith(logKey *identity.Key) {
	d.secret = logKey.Sign([]byte("pocc-store-seal/v1")) // deterministic, and never shown
}

func (d *DB) seal(head merkle.Head) []byte {
	mac := hmac.New(sha256.New, d.secret)
	mac.Write(append(boltfile.Key(head.Size), head.Root[:]...))
	return mac.Sum(nil)
}

// check completes a state that has been scanned.
func (d *DB) check(s *State, err error) error {
	copy(s.Root[:], s.root)
	if strings.HasPrefix(codeOf(err), "42") { // another format need not have these columns
		if d.read(d.reads, quick, `SELECT format FROM pocc_head`, nil, []any{&s.format}, func() {}) == nil && s.format != format {
			err = nil
		}
	}
	switch {
	case codeOf(err) == "42P01": // undefined_table
		return fmt.Errorf("%s %w", d, ErrEmpty)
	case err != nil:
		return err
	case s.format != format:
		return d.refuses("has tables of format %d, but this release reads only format %d; a newer release may have written them", s.format, format)
	case s.lossy != "":
		return d.checkLossy(*s)
	case d.secret != nil && !hmac.Equal(s.seal, d.seal(s.Head)):
		return d.refuses("has a head that was not written with this log key: it is another ledger's, or damaged")
	}
	return nil
}

func (d *DB) refuses(why string, args ...any) error {
	return &failure{d.name, fmt.Errorf(why, args...)}
}

// State returns one that is no older than the call. Calls at the same time share a query.
func (d *DB) State() (State, error) {
	shared, err, _ := d.flights.Do(strconv.FormatUint(d.peeks.Load(), 10), func() (any, error) {
		d.peeking.Lock()
		defer d.peeking.Unlock()
		d.peeks.Add(1) // who comes now waits for the next
		var s State
		err := d.check(&s, d.read(d.own, quick, selectState, nil, s.fields(), func() {}))
		if err == nil {
			d.saw(version{s.Era, s.Files})
			s.Forgetful = !s.Confirmed && d.forgetful.Load() == s.Era
		}
		return s, err
	})
	return shared.(State), err
}

// CheckSettings refuses a server that can lose a commit, whether or not it has the tables.
func (d *DB) CheckSettings() error {
	var s State
	if err := d.read(d.own, quick, `SELECT `+lossy, nil, []any{&s.lossy}, func() {}); err != nil {
		return err
	}
	return d.checkLossy(s)
}

func (d *DB) checkLossy(s State) error {
	if s.lossy == "" {
		return nil
	}
	return d.refuses("could lose an acknowledged commit with %s; change that", s.lossy)
}

// Claim creates the tables, unless there are some.
func (d *DB) Claim() error {
	if _, err := d.State(); !errors.Is(err, ErrEmpty) {
		return err
	}
	if err := d.CheckSettings(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), slow)
	defer cancel()
	return d.failed(pgx.BeginFunc(ctx, d.own, func(tx pgx.Tx) error {
		empty := merkle.NewTree().Head()
		_, err := tx.Exec(ctx, tables)
		if err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO pocc_head (format, root, seal) VALUES ($1, $2, $3)`, format, empty.Root[:], d.seal(empty))
		}
		return err
	}))
}

// Adopt declares that the database is the whole ledger, if its era and files are still those of
// a state. Nodes that have not found it so are forgotten, and look for themselves when they come back.
func (d *DB) Adopt(s State) error {
	var b pgx.Batch
	b.Queue(`UPDATE pocc_head SET ready = true, era = `+era+`, place = `+place+`, files = CASE WHEN files = $1 AND `+era+` = $2 THEN files + 1 END`, s.Files, s.Era)
	b.Queue(`DELETE FROM pocc_nodes WHERE era <> ` + era)
	b.Queue(`DELETE FROM pocc_files WHERE name = $1`, HoldFile)
	err := d.commit(d.own, quick, &b)
	if codeOf(err) == notNull {
		return d.refuses("has changed meanwhile; run this again")
	}
	return err
}
