package formattest

import (
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
)

var dump = flag.String("dump", "", "write the database to which this release moves the ledger to this new `file`")

// The folder, moved by this release, and the dump of the first that could move it give the same answers.
func TestFormat1InPostgreSQL(t *testing.T) {
	t.Parallel()
	s, server := unpack(t), pgtest.Start(t)
	dir, recorded := s.path("ledger"), s.recording("ledger")
	check := func(store string) {
		l := startOn(t, dir, store, recorded.Time)
		recorded.check(t, l)
		judge(t, l, "")
		l.Stop()
	}
	database := server.NewDatabase()
	options := ledger.Options{Store: pgtest.URL(database, server.Address), Logger: quiet}
	must.Get(ledger.Migrate(t.Context(), dir, options, func(_, _ uint64) {}))(t)
	if *dump != "" {
		sql := server.Run("pg_dump", "--inserts", "--no-owner", server.AdminURL(database))
		must.Do(t, durable.Create(*dump, regexp.MustCompile(`(?m)^(--|\\|$).*\n`).ReplaceAll(sql, nil), 0o644))
	}
	check(options.Store)

	database = server.NewDatabase()
	options.Store = pgtest.URL(database, server.Address)
	server.Exec(database, "SET ROLE pocc;"+string(must.Get(os.ReadFile("../../testdata/format1/database.sql"))(t)))
	must.Do(t, os.Remove(s.path("ledger", "index.db")))
	must.Get(backup.Resume(t.Context(), dir, backup.Evidence{None: true}, options))(t)
	check(options.Store)
}
