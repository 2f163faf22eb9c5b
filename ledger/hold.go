package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A Hold says that a folder may lack entries which its key has signed for, so that one more
// would fork the log. It serves reads, but no content, which may have been erased since. Its
// checkpoint is of a part of the true log, and so conflicts with none.
type Hold struct {
	Why Why `json:"why"`
	// Checkpoint is the largest of the log's own that it was shown and did not have.
	Checkpoint string `json:"checkpoint,omitzero"`
	// Copied is how far a copy has got in the content of its source.
	Copied content.Place `json:"copied,omitzero"`
	// Whole is the size of the log when a backup last had all that goes with it.
	Whole uint64 `json:"whole,omitzero"`
}

// DisownedFile holds the size up to which checkpoints of another history are ignored.
const DisownedFile = "disowned"

// Why is how a folder came to be on hold.
type Why string

// The causes of a hold.
const (
	Backup    Why = "backup"
	Restoring Why = "restoring"
	Restored  Why = "restored"
	Behind    Why = "behind"
)

// Refusal is the answer to whatever the hold stops.
func (h *Hold) Refusal() error {
	return problem.New(problem.Unavailable, "the ledger is on hold, and serves only reads without content, because %s; its operator stops it and runs `%s`", map[Why]string{
		Backup: "it is a backup", Restoring: "its restore has not ended", Restored: "it was restored, and may be behind what it once signed",
		Behind: "it was shown a checkpoint of its own that it does not have",
	}[h.Why], map[bool]string{true: "poccd restore", false: "poccd resume"}[h.Why == Backup || h.Why == Restoring])
}

func (f *folder) writeHold(h Hold) error {
	file, _ := json.Marshal(h) // a checkpoint that opens is UTF-8
	return durable.Replace(f.path(holdFile), 0o600, durable.Bytes(append(file, '\n')))
}

func (l *Ledger) openHold() error {
	if err := l.openDisowned(); err != nil {
		return err
	}
	h, err := textfile.Load(l.folder.path(holdFile), 1<<20, func(file []byte) (h Hold, _ error) {
		err := json.Unmarshal([]byte(textfile.Trim(file)), &h)
		return h, err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	l.held.Store(&h)
	l.queue.fail(h.Refusal())
	return err
}

// Hold returns nil unless the ledger is on hold.
func (l *Ledger) Hold() *Hold { return l.held.Load() }

// PutOnHold stops the ledger from taking actions, now and after a restart. If it is on hold
// already, change is given that hold.
func (l *Ledger) PutOnHold(change func(*Hold)) error {
	l.holding.Lock()
	defer l.holding.Unlock()
	var before Hold
	if h := l.Hold(); h != nil {
		before = *h
	}
	h := before
	if change(&h); h == before && !l.holdUnsaved {
		return nil
	}
	l.held.Store(&h)
	l.queue.fail(h.Refusal())
	err := l.folder.writeHold(h)
	if l.holdUnsaved = err != nil; err != nil {
		l.logger.Error("the hold could not be saved, so after a restart the ledger would sign again; do not serve this folder", "cause", err)
	}
	return err
}

// Disown lets the ledger ignore the checkpoint that has put it on hold, and any no larger, as
// those of a stray copy. It holds from the next time that the folder is opened.
func (l *Ledger) Disown() error {
	_, stray, _ := merkle.Claims(l.Hold().Checkpoint) // without one, nothing is disowned
	return durable.Replace(l.folder.path(DisownedFile), 0o600, durable.Bytes(fmt.Appendln(nil, max(stray.Size, l.disowned))))
}

func (l *Ledger) openDisowned() (err error) {
	l.disowned, err = textfile.Load(l.folder.path(DisownedFile), 1<<10, func(file []byte) (uint64, error) { return strconv.ParseUint(textfile.Trim(file), 10, 64) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Release ends the hold, from the next time that the folder is opened.
func (l *Ledger) Release() error { return durable.Remove(l.folder.path(holdFile)) }

// Had reports whether the log once had a head.
func (l *Ledger) Had(head merkle.Head) (bool, error) {
	if head.Size > l.Checkpoint().Size {
		return false, nil
	}
	tree, err := merkle.LoadTree(l.store, head.Size)
	return err == nil && tree.Head() == head, err
}

// Confront reports whether the log has a checkpoint that someone shows it. If not, though its
// own key has signed that, it is an older copy or one of two, and goes on hold.
func (l *Ledger) Confront(note string) (shown merkle.Checkpoint, has bool, _ error) {
	shown, err := l.own.Open(note)
	if err != nil {
		return shown, false, problem.New(problem.BadRequest, "not a checkpoint of this ledger: %v", err)
	}
	if has, err := l.Had(shown.Head); has || err != nil || l.Hold() == nil && shown.Size <= l.disowned {
		return shown, has, err
	}
	return shown, false, l.PutOnHold(func(h *Hold) {
		if h.Why == "" {
			h.Why = Behind
			l.logger.Error("the ledger was shown a checkpoint of its own that it does not have, and signs no more; it is an older copy, or another copy has run",
				"entries", l.Checkpoint().Size, "shown", shown.Size)
		}
		if _, kept, _ := merkle.Claims(h.Checkpoint); shown.Size > kept.Size {
			h.Checkpoint = shown.Bare()
		}
	})
}
