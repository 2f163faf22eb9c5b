// Package nodetest tests several nodes on real PostgreSQL servers: what they share, how they
// ride out faults, and that they sign nothing on a database that has gone back in time.
package nodetest
