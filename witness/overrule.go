package witness

import (
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/internal/shelf"
)

// Overrule records that the operator goes on against a witness's refusal. Until that witness has
// cosigned again, its objections pause nothing.
func Overrule(store Store, remote *Remote) error {
	names, err := readOverruled(store)
	if err != nil || slices.Contains(names, remote.Name) {
		return err
	}
	return writeOverruled(store, append(names, remote.Name))
}

// reinstate undoes [Overrule].
func reinstate(store Store, remote *Remote) error {
	names, err := readOverruled(store)
	if err != nil || !slices.Contains(names, remote.Name) {
		return err
	}
	return writeOverruled(store, slices.DeleteFunc(names, func(name string) bool { return name == remote.Name }))
}

// readOverruled returns the names of the overruled witnesses.
func readOverruled(store Store) ([]string, error) {
	file, err := shelf.ReadOptional(store, shelf.Overruled)
	return strings.FieldsFunc(string(file), func(r rune) bool { return r == '\n' }), err
}

func writeOverruled(store Store, names []string) error {
	return store.Write(shelf.Overruled, []byte(strings.Join(names, "\n")+"\n"))
}
