package recorder

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/schema"
)

// maxFailures is how many failed calls a session remembers.
const maxFailures = 1024

// failures holds the latest logged failures that have not been tried again, oldest first.
type failures struct {
	mu     sync.Mutex
	latest []failedCall
}

type failedCall struct {
	key    [sha256.Size]byte
	ending *schema.Signed
}

// callKey is the same for calls that differ only in spacing and in the order of members.
func callKey(asked jsontext.Value) [sha256.Size]byte {
	asked = asked.Clone()
	// What cannot be put in order, such as an object that repeats a name, stays as it was sent.
	_ = asked.Format(jsontext.ReorderRawObjects(true))
	return sha256.Sum256(asked)
}

func (f *failures) add(asked jsontext.Value, ending *schema.Signed) {
	failed := failedCall{callKey(asked), bare(ending)}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.latest) == maxFailures {
		f.latest = slices.Delete(f.latest, 0, 1)
	}
	f.latest = append(f.latest, failed)
}

// take returns the last failure of the same call, if there is one, and forgets it.
func (f *failures) take(asked jsontext.Value) *schema.Signed {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.latest) == 0 {
		return nil
	}
	key := callKey(asked)
	for i, failed := range slices.Backward(f.latest) {
		if failed.key == key {
			f.latest = slices.Delete(f.latest, i, i+1)
			return failed.ending
		}
	}
	return nil
}
