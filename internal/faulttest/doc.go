// Package faulttest fails the disk under a ledger, a witness, a backup and a mirror, and cuts its power.
//
// bbolt has no layer for files, so the tests work on system calls, and only on Linux. The
// test binary starts itself as a child that runs the product, under a seccomp filter that
// shows the parent each call which could change a file. The parent records those, fails the
// chosen one, and builds from the record what a disk could hold after a power cut.
//
// By default the tests take a seeded sample of the calls. With POCC_SOAK=1 they take all.
package faulttest
