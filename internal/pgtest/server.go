//go:build unix

// Package pgtest runs real PostgreSQL servers on loopback for a test, with their default
// settings, except that a standby reconnects sooner. Without PostgreSQL the test skips, or in CI fails.
package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pocc-ledger/pocc/internal/must"
)

// A Server is one that runs until it is stopped, or its test ends.
type Server struct {
	Address string
	t       testing.TB
	dir     string
	process *exec.Cmd
}

// program finds one of PostgreSQL's, which Debian keeps off the path.
func program(t testing.TB, name string) string {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && debian != nil {
		initdb, err = debian[len(debian)-1], nil
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("PostgreSQL is not installed")
	}
	must.Do(t, err)
	return filepath.Join(filepath.Dir(must.Get(filepath.EvalSymlinks(initdb))(t)), name)
}

// owner is nil unless the test runs as root, which PostgreSQL refuses.
func owner(t testing.TB) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody := must.Get(user.Lookup("nobody"))(t)
	return &syscall.Credential{Uid: uint32(must.Get(strconv.Atoi(nobody.Uid))(t)), Gid: uint32(must.Get(strconv.Atoi(nobody.Gid))(t))}
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(program(s.t, name), args...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: owner(s.t)}
	return command
}

// Run runs one of PostgreSQL's programs in a folder of the server's, and returns what it has said.
func (s *Server) Run(name string, args ...string) []byte {
	s.t.Helper()
	said, err := s.command(name, args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v:\n%s", name, err, said)
	}
	return said
}

func prepare(t testing.TB) *Server {
	program(t, "postgres")
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	s := &Server{t: t, Address: listener.Addr().String(), dir: must.Get(os.MkdirTemp("", "pgtest"))(t)} // the test's own is private
	t.Cleanup(func() {
		s.Crash()
		must.Do(t, os.RemoveAll(s.dir))
	})
	if owner := owner(t); owner != nil {
		must.Do(t, os.Chown(s.dir, int(owner.Uid), int(owner.Gid)))
	}
	return s
}

// Start runs a new server.
func Start(t testing.TB) *Server {
	s := prepare(t)
	s.Run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
	s.Resume()
	s.Exec("postgres", `CREATE ROLE pocc LOGIN`)
	return s
}

// Resume starts a server that has been stopped.
func (s *Server) Resume() {
	s.t.Helper()
	_, port, _ := strings.Cut(s.Address, ":")
	log := must.Get(os.Create(filepath.Join(s.dir, "log")))(s.t)
	defer log.Close()
	s.process = s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "wal_retrieve_retry_interval=100ms")
	s.process.Stderr = log
	must.Do(s.t, s.process.Start())
	s.Await("postgres", `SELECT true`)
}

func (s *Server) stop(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal) // it may have ended, and how it ends is of no interest
		_ = s.process.Wait()
		s.process = nil
	}
}

// Stop shuts the server down in good order.
func (s *Server) Stop() { s.stop(syscall.SIGINT) }

// Crash ends it at once, so that its next start is a recovery.
func (s *Server) Crash() { s.stop(syscall.SIGQUIT) }

func (s *Server) ask(database, sql string, into ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.AdminURL(database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if into != nil {
		return conn.QueryRow(ctx, sql).Scan(into...)
	}
	_, err = conn.Exec(ctx, sql)
	return err
}

// Exec runs statements as the superuser, and scans a row if it is given where.
func (s *Server) Exec(database, sql string, into ...any) {
	s.t.Helper()
	must.Do(s.t, s.ask(database, sql, into...))
}

// Await returns once a query gives true.
func (s *Server) Await(database, sql string) {
	s.t.Helper()
	for giveUp, holds := time.Now().Add(time.Minute), false; !holds; time.Sleep(10 * time.Millisecond) {
		if err := s.ask(database, sql, &holds); !holds && time.Now().After(giveUp) {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			s.t.Fatalf("%s never held: %v\n%s", sql, err, log[max(len(log)-2000, 0):])
		}
	}
}

// Set changes a setting of the whole server.
func (s *Server) Set(name, value string) {
	s.t.Helper()
	s.Exec("postgres", fmt.Sprintf(`ALTER SYSTEM SET %s = '%s'`, name, value))
	s.Exec("postgres", `SELECT pg_reload_conf()`)
	s.Await("postgres", fmt.Sprintf(`SELECT current_setting('%s') = '%s'`, name, value))
}

var databases atomic.Int64

// NewDatabase returns the name of an empty one, whose owner has no other rights.
func (s *Server) NewDatabase() string {
	name := fmt.Sprint("ledger", databases.Add(1))
	s.Exec("postgres", `CREATE DATABASE `+name+` OWNER pocc`)
	return name
}

// URL returns that of a database for its owner, on whichever of the addresses takes writes.
func URL(database string, addresses ...string) string {
	return "postgres://pocc@" + strings.Join(addresses, ",") + "/" + database + "?sslmode=disable"
}

// AdminURL is [URL] for the superuser.
func (s *Server) AdminURL(database string) string {
	return strings.Replace(URL(database, s.Address), "pocc@", "postgres@", 1)
}

// Standby starts one that follows the server. Commits wait for it if it is synchronous.
func (s *Server) Standby(synchronous bool) *Server {
	standby := prepare(s.t)
	standby.Run("pg_basebackup", "-d", s.AdminURL("postgres")+"&application_name=standby", "-D", "data", "-R", "-c", "fast", "--no-sync")
	standby.Resume()
	s.Await("postgres", `SELECT count(*) > 0 FROM pg_stat_replication WHERE state = 'streaming'`)
	if synchronous {
		s.Set("synchronous_standby_names", "standby")
		s.Await("postgres", `SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'sync'`)
	}
	return standby
}

// Promote lets a standby take writes.
func (s *Server) Promote() { s.Exec("postgres", `SELECT pg_promote()`) }
