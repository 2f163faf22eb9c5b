// Package modeltest holds the server and the auditor against a second opinion.
//
// The model (model*_test.go) is the protocol written naively: it scans a slice,
// and changes statuses in place where package dag derives them. It borrows dag's
// types, and must never call it. It answers every question by brute force, and
// goes back in time by living through a shorter log. A generator (generate*_test.go)
// makes histories and questions from a seed, and the checks (check*_test.go) send
// them to a real server and to the auditor.
//
// After a change to the rules, search further than the default does:
//
//	go test ./internal/modeltest -seeds 100 -forge-all
package modeltest
