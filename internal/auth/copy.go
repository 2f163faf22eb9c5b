package auth

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// A listing is the set of a store's file names that go into a copy: those of tokens, invitations
// and records of revocations.
type listing map[string]bool

func (s *Store) listing() (listing, error) {
	names, err := s.names(func(name string) bool { return isLasting(name) || isRevocationFile(name) })
	set := listing{}
	for _, name := range names {
		set[name] = true
	}
	return set, err
}

func (l listing) sorted() []string { return slices.Sorted(maps.Keys(l)) }

func (l listing) revokes(name string) bool { return l[name+revokedSuffix] }

func listBoth(s, other *Store) (own, theirs listing, err error) {
	own, err = s.listing()
	if err != nil {
		return nil, nil, err
	}
	theirs, err = other.listing()
	return own, theirs, err
}

// RevivedIn returns the ids of the tokens that another copy accepts, though s has seen them revoked.
func (s *Store) RevivedIn(other *Store) (ids []string, _ error) {
	own, theirs, err := listBoth(s, other)
	for _, name := range theirs.sorted() {
		if isTokenFile(name) && own.revokes(name) {
			ids = append(ids, idOf(name))
		}
	}
	return ids, err
}

// TakeRevocations revokes what another copy of the ledger has revoked, and returns the ids.
//
// The other copy is known to be no older than asOf. So a token from before then that it lacks has
// been revoked too, though it may have no record of that, as the first release kept none.
func (s *Store) TakeRevocations(other *Store, asOf time.Time) (ids []string, _ error) {
	own, theirs, err := listBoth(s, other)
	if err != nil || len(theirs) == 0 { // a copy that has lost all its tokens shows nothing
		return nil, err
	}
	for _, name := range own.sorted() {
		if !isLasting(name) {
			continue
		}
		if !theirs.revokes(name) && (theirs[name] || !s.createdBefore(name, asOf)) {
			continue
		}
		file, err := s.files.Read(pathOf(name))
		if err != nil {
			return ids, err
		}
		// The record comes first, so that a copy which is cut short here does not forget the revocation.
		if err := s.files.Write(pathOf(name+revokedSuffix), file); err != nil {
			return ids, err
		}
		if err := s.files.Remove(pathOf(name)); err != nil {
			return ids, err
		}
		ids = append(ids, idOf(name))
	}
	for _, name := range theirs.sorted() {
		if isRevocationFile(name) && !own[name] {
			if err := s.copyFile(other, name); err != nil {
				return ids, err
			}
		}
	}
	return ids, nil
}

func (s *Store) createdBefore(name string, t time.Time) bool {
	credential, err := s.read(name)
	return err == nil && credential.CreatedAt.Before(t)
}

// Mirror gives s the tokens and invitations of a source, except those that either has seen revoked.
// The source is no older than asOf, as for [Store.TakeRevocations].
func (s *Store) Mirror(source *Store, asOf time.Time) error {
	if _, err := s.TakeRevocations(source, asOf); err != nil {
		return err
	}
	own, theirs, err := listBoth(s, source)
	if err != nil {
		return err
	}
	for _, name := range own.sorted() {
		if isLasting(name) && (!theirs[name] || own.revokes(name)) {
			if err := s.files.Remove(pathOf(name)); err != nil {
				return err
			}
		}
	}
	for _, name := range theirs.sorted() {
		if isLasting(name) && !own.revokes(name) {
			if err := s.copyFile(source, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile writes a file only if it differs.
func (s *Store) copyFile(source *Store, name string) error {
	want, err := source.files.Read(pathOf(name))
	if errors.Is(err, fs.ErrNotExist) { // it was revoked just now
		return nil
	}
	if err != nil {
		return err
	}
	have, err := s.files.Read(pathOf(name))
	if err == nil && bytes.Equal(have, want) {
		return nil
	}
	return s.files.Write(pathOf(name), want)
}
