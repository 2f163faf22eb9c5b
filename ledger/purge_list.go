package ledger

import (
	"fmt"
	"maps"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/schema"
)

// purgesFolder has a file for each purge, so that two at once in a database cannot lose each other.
const purgesFolder = "purges"

// A purge stands in for the erasure that a ledger could not log. It is saved before any content is
// destroyed, and for good: it is all that tells purged content from damaged.
type purge struct {
	// LogKey tells this ledger's purges from another's.
	LogKey  string   `json:"log_key"`
	At      api.Time `json:"at"`
	Entries entrySet `json:"entries"`
	// Sample is an entry whose content the purge has destroyed. If that can be read again, an older
	// copy of the content has been put back.
	Sample uint64 `json:"sample,omitzero"`
	// Done says that this copy of the ledger has carried the purge out.
	Done bool `json:"done,omitzero"`
}

// fileName is the same in every copy of the ledger.
func (p purge) fileName() string {
	set := p.Entries
	identity := fmt.Appendf(nil, "%s %q %q %q %d", p.At, set.Action, set.Run, set.Agent, set.Size)
	return purgesFolder + "/" + schema.HashOf(identity)[:32] + ".json"
}

func readPurge(from shelf.Shelf, name string) (p purge, _ error) {
	file, err := from.Read(name)
	if err != nil {
		return p, err
	}
	if json.Unmarshal([]byte(textfile.Trim(file)), &p) != nil || p.fileName() != name {
		return p, fmt.Errorf("the file %q of %s is damaged; copy it from a backup", name, from)
	}
	return p, nil
}

// purges holds purges by the names of their files.
type purges map[string]purge

// covering returns the earliest purge that covers an entry.
func (all purges) covering(n dag.Node) (earliest purge, found bool) {
	for _, p := range all {
		if p.Entries.has(n) && (!found || p.At.Before(earliest.At.Time)) {
			earliest, found = p, true
		}
	}
	return earliest, found
}

// prefix returns how many entries from the start of the log are all covered.
func (all purges) prefix() (size uint64) {
	for _, p := range all {
		if p.Entries.isPrefix() {
			size = max(size, p.Entries.Size)
		}
	}
	return size
}

// A purgeList is the purges on a ledger's shelf. The zero value is empty, and is safe for concurrent use.
type purgeList struct {
	mu sync.RWMutex
	// known is replaced, and never changed.
	known purges
}

func (l *purgeList) list() purges {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.known
}

func (l *purgeList) add(more purges) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := purges{}
	maps.Copy(all, l.known)
	maps.Copy(all, more)
	l.known = all
}

// load takes in the purges on the shelf that are new to the list.
func (l *purgeList) load(from shelf.Shelf) error {
	names, err := from.List(purgesFolder)
	if err != nil {
		return err
	}
	known, fresh := l.list(), purges{}
	for _, name := range names {
		if _, has := known[name]; has {
			continue
		}
		if fresh[name], err = readPurge(from, name); err != nil {
			return err
		}
	}
	l.add(fresh)
	return nil
}

func (l *purgeList) save(to shelf.Shelf, p purge) error {
	file, err := json.Marshal(p)
	if err != nil {
		return err
	}
	if err := to.Write(p.fileName(), append(file, '\n')); err != nil {
		return err
	}
	l.add(purges{p.fileName(): p})
	return nil
}
