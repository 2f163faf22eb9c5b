package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A Hold says why a ledger takes no actions, and serves only reads.
//
// Most holds mean that the log may lack entries which its key has signed for, so that one more would
// fork it. Such a ledger serves no content, which may have been erased since. Its checkpoint is of a
// part of the true log, and so conflicts with none. A ledger that has only lost a key knows all its
// erasures, and serves content.
type Hold struct {
	Why Why `json:"why"`
	// Checkpoint is the largest of the log's own that it was shown and did not have.
	Checkpoint string `json:"checkpoint,omitzero"`
	// Copied is how far a copy has got in the content of its source.
	Copied content.Place `json:"copied,omitzero"`
	// Whole is the size of the log when a copy last had all that goes with it.
	Whole uint64 `json:"whole,omitzero"`

	// detail says which key is lost.
	detail string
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
	// Objected is a pause that `poccd resume` has refused to end, and so has stored.
	Objected Why = "objected"
	// Unconfirmed ends by itself, once every node has compared a database that has restarted or changed.
	Unconfirmed Why = "unconfirmed"
	// Paused rests on the unsigned word of witnesses, and KeyLost on the key files as they were at
	// the start. Neither is stored.
	Paused  Why = "paused"
	KeyLost Why = "key lost"
)

// MayLackEntries reports whether the hold puts the log itself in doubt. Like the next two, it is false for nil.
func (h *Hold) MayLackEntries() bool { return h != nil && h.Why != KeyLost }

// NeedsRestore reports whether the folder is a backup or half restored, so that it cannot be resumed yet.
func (h *Hold) NeedsRestore() bool { return h != nil && (h.Why == Backup || h.Why == Restoring) }

// awaitsNodes reports whether the hold ends by itself, once every node has compared the database.
func (h *Hold) awaitsNodes() bool { return h != nil && h.Why == Unconfirmed }

// Refusal is the answer to whatever the hold stops.
func (h *Hold) Refusal() error {
	switch h.Why {
	case KeyLost:
		return problem.New(problem.Unavailable, "the ledger serves only reads, because %s; "+
			"its operator puts the key back from a backup and restarts it, or else starts a successor", h.detail)
	case Paused:
		return problem.New(problem.Unavailable, "signing is paused, and the ledger serves only reads without content, "+
			"because its witnesses say that they have seen entries which this copy lacks; "+
			"that ends when they stop saying so, or when its operator stops it and runs `poccd resume`")
	case Unconfirmed:
		return problem.New(problem.Unavailable,
			"the database has restarted or changed, and not every node has yet found there all that it has signed; retry shortly. If a node is gone for good, the operator runs `poccd resume`")
	}
	cause := map[Why]string{
		Backup:    "it is a backup",
		Restoring: "its restore has not ended",
		Restored:  "it was restored, and may be behind what it once signed",
		Behind:    "it was shown a checkpoint of its own that it does not have",
		Objected:  "its witnesses have said that they have seen entries which this copy lacks",
	}[h.Why]
	command := "poccd resume"
	if h.NeedsRestore() {
		command = "poccd restore"
	}
	return problem.New(problem.Unavailable, "the ledger is on hold, and serves only reads without content, "+
		"because %s; its operator stops it and runs `%s`", cause, command)
}

func writeHold(to shelf.Shelf, h Hold) error {
	file, _ := json.Marshal(h) // a checkpoint that opens is UTF-8
	return to.Write(holdFile, append(file, '\n'))
}

// readJSON leaves into as it is if there is no such file.
func (l *Ledger) readJSON(name string, into any) error {
	file, err := l.files.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && json.Unmarshal([]byte(textfile.Trim(file)), into) != nil {
		err = fmt.Errorf("the file %q of %s is damaged", name, l.files)
	}
	return err
}

func (l *Ledger) readHold() error {
	l.holding.Lock()
	defer l.holding.Unlock()
	var h *Hold
	var disowned uint64
	if err := cmp.Or(l.readJSON(holdFile, &h), l.readJSON(DisownedFile, &disowned), l.purges.load(l.files)); err != nil {
		return err
	}
	if l.disowned.Store(disowned); !l.holdUnsaved {
		l.held.Store(h)
	}
	return nil
}

// Hold returns nil unless the ledger is on hold.
func (l *Ledger) Hold() *Hold { return cmp.Or(l.historyHold(), l.keyHold) }

// historyHold returns nil unless the log may lack entries, and so may not know of an erasure.
func (l *Ledger) historyHold() *Hold { return cmp.Or(l.storedHold(), l.pause()) }

// SetPaused begins or ends a hold that is not stored, and that no other node shares.
func (l *Ledger) SetPaused(paused bool) { l.pausedByWitnesses.Store(paused) }

func (l *Ledger) pause() *Hold {
	if !l.pausedByWitnesses.Load() {
		return nil
	}
	return &Hold{Why: Paused}
}

// storedHold returns the hold that is in the folder or the database, if any.
func (l *Ledger) storedHold() *Hold {
	if h := l.held.Load(); h != nil || l.node == nil {
		return h
	}
	return l.node.doubt.Load()
}

// PutOnHold stops the ledger from taking actions, now and after a restart. If a hold is
// stored already, change is given that one.
func (l *Ledger) PutOnHold(change func(*Hold)) error {
	l.holding.Lock()
	defer l.holding.Unlock()
	var before Hold
	if h := l.storedHold(); h != nil {
		before = *h
	}
	h := before
	if change(&h); h == before && !l.holdUnsaved {
		return nil
	}
	l.held.Store(&h)
	err := writeHold(l.files, h)
	if l.holdUnsaved = err != nil; err != nil {
		l.logger.Error("the hold could not be saved, so after a restart the ledger would sign again; do not serve this folder", "cause", err)
	}
	return err
}

// Disown lets the ledger ignore the checkpoint that has put it on hold, and any no larger, as
// those of a stray copy. It holds from the next time that the folder is opened.
func (l *Ledger) Disown() error {
	_, stray, _ := merkle.Claims(cmp.Or(l.Hold(), &Hold{}).Checkpoint) // without one, nothing is disowned
	return l.files.Write(DisownedFile, fmt.Appendln(nil, max(stray.Size, l.disowned.Load())))
}

// Release ends the hold: for nodes at once, and for a folder from the next time that it is opened.
func (l *Ledger) Release() error {
	if l.node != nil {
		return l.node.adopt()
	}
	if l.storedHold() == nil { // it was only paused
		return nil
	}
	return l.files.Remove(holdFile)
}

// Had reports whether the log once had a head.
func (l *Ledger) Had(head merkle.Head) (bool, error) {
	if head.Size > l.Size() {
		return false, nil
	}
	tree, err := merkle.LoadTree(l.store, head.Size)
	return err == nil && tree.Head() == head, err
}

// Confront reports whether the log has a checkpoint that someone shows it. If not, though its
// own key has signed that, it is an older copy or one of two, and goes on hold. A ledger without its
// log key keeps a checkpoint that covers more of the log than its own.
func (l *Ledger) Confront(note string) (shown merkle.Checkpoint, has bool, _ error) {
	shown, err := l.own.Open(note)
	if err != nil {
		return shown, false, problem.New(problem.BadRequest, "not a checkpoint of this ledger: %v", err)
	}
	// Another node may have signed it. One that is on hold is still brought up to date.
	if err := l.Sync(); err != nil && (l.storedHold() == nil || errors.Is(err, pgstore.ErrUnreachable)) {
		return shown, false, err
	}
	has, err = l.Had(shown.Head)
	if has && l.logKey == nil {
		l.writing.Lock()
		defer l.writing.Unlock()
		return shown, true, l.publishIfNewer(shown)
	}
	if has || err != nil || l.storedHold() == nil && shown.Size <= l.disowned.Load() {
		return shown, has, err
	}
	return shown, false, l.holdFor(shown)
}

func (l *Ledger) holdFor(shown merkle.Checkpoint) error {
	return l.PutOnHold(func(h *Hold) {
		if h.Why == "" || h.awaitsNodes() {
			h.Why = Behind
			l.logger.Error("the log does not have a checkpoint that its key has signed, so the ledger signs no more; it is an older copy, or another copy has run",
				"log", l.logName(), "signed", shown.Size)
		}
		if _, kept, _ := merkle.Claims(h.Checkpoint); shown.Size > kept.Size {
			h.Checkpoint = shown.Bare()
		}
	})
}
