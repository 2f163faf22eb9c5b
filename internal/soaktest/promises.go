package soaktest

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

// A promise is what the answers have said of one action.
type promise struct {
	index      uint64
	hash       merkle.Hash
	receivedAt int64
	content    api.ContentStatus
}

func (p promise) String() string {
	return fmt.Sprintf("entry %d (hash %s, received at %d, content %s)", p.index, p.hash, p.receivedAt, p.content)
}

// Content that may be erased begins with a marker and the id of its action, so it can be found
// in any file.
const (
	marker         = "the secret of "
	erasablePrefix = "erasable-"
)

var erasable = regexp.MustCompile(marker + "(" + erasablePrefix + "[0-9a-f-]{36})")

func promiseOf(r *client.Record) promise {
	p := promise{r.Index, r.Action.Hash(), r.ReceivedAt.UnixMilli(), r.Content}
	if p.content == "" {
		p.content = api.NeverStored
	}
	return p
}

// promise needs mu, as does erase.
func (l *Load) promise(records []*client.Record, erases []string) {
	for _, r := range records {
		earlier, repeated := l.promises[r.Action.ID]
		if !repeated {
			l.ids = append(l.ids, r.Action.ID)
		} else if err := earlier.keptBy(r, true); err != nil {
			l.t.Error(err)
		}
		if l.promises[r.Action.ID] = promiseOf(r); r.Content == api.Stored && earlier.content != api.Stored {
			l.figures.WithContent++
		}
	}
	l.erase(erases)
}

func (l *Load) erase(ids []string) {
	for _, id := range ids {
		if p := l.promises[id]; p.content != api.Erased {
			p.content = api.Erased
			l.promises[id] = p
			l.figures.Erased++
		}
	}
}

// keptBy checks a record, whose content the client has held against its hash. Under load,
// content may have been sent or erased since the promise.
func (p promise) keptBy(r *client.Record, underLoad bool) error {
	got := promiseOf(r)
	sent := p.content == api.NeverStored && got.content == api.Stored
	erased := got.content == api.Erased && strings.HasPrefix(r.Action.ID, erasablePrefix)
	if underLoad && (sent || erased) {
		p.content = got.content
	}
	if got != p {
		return fmt.Errorf("%s was acknowledged as %v, but is now %v", r.Action.ID, p, got)
	}
	return nil
}

// Verify holds a ledger that is at rest to every answer. It must have the acknowledged actions
// and no other, with their content unless that was erased, and extend every checkpoint.
func (l *Load) Verify(c *client.Client) {
	l.mu.Lock()
	unmet := maps.Clone(l.heads)
	l.mu.Unlock()
	tree := merkle.NewTree()
	for record, err := range c.List(l.t.Context(), api.Filter{}) {
		must.Do(l.t, err)
		if want, ok := l.promises[record.Action.ID]; ok {
			must.Do(l.t, want.keptBy(record, false))
		} else if record.Index > 0 {
			l.t.Fatalf("entry %d, %s, was refused or never sent", record.Index, record.Action.ID)
		}
		tree.Append(merkle.LeafHash(record.Proof().Entry))
		delete(unmet, tree.Head())
	}
	if int(tree.Size()) != 1+len(l.promises) {
		l.t.Errorf("the log has %d entries, want the genesis and the %d acknowledged", tree.Size(), len(l.promises))
	}
	for head := range unmet {
		l.t.Fatalf("the log does not extend %d of the checkpoints that were seen, such as %v", len(unmet), head)
	}
}

// CheckErased looks for erased content in every file of a folder.
func (l *Load) CheckErased(dir string) {
	must.Do(l.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			l.checkFile(path, 0)
		}
		return err
	}))
}

// checkNewContent is [Load.CheckErased] for what the last server wrote.
func (l *Load) checkNewContent(dir string) {
	l.scanned = l.checkFile(filepath.Join(dir, "content.dat"), l.scanned)
}

func (l *Load) checkFile(path string, from int64) (end int64) {
	file := must.Get(os.Open(path))(l.t)
	defer file.Close()
	must.Get(file.Seek(from, io.SeekStart))(l.t)
	data := must.Get(io.ReadAll(file))(l.t)
	for _, found := range erasable.FindAllSubmatch(data, -1) {
		if id := found[1]; l.promises[string(id)].content == api.Erased {
			l.t.Fatalf("the content of %s was erased, but is still in %s", id, path)
		}
	}
	return from + int64(len(data))
}
