// Package witness is both sides of C2SP tlog-witness. A [Witness] cosigns the
// checkpoints of any log that keeps to one history. A [Collector] brings a log's
// checkpoints to its witnesses, and keeps the newest that has a quorum.
package witness

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// The endings of the files that a witness keeps for a log.
const (
	// headSuffix: the newest checkpoint that it has accepted.
	headSuffix = ".checkpoint"
	// knownSuffix: a mark that it has accepted one, so that losing that is not taken for a new log.
	knownSuffix = ".known"
	// ForkSuffix: the first fork that it could prove.
	ForkSuffix = ".fork.json"
	// refusedSuffix: a recent checkpoint whose proof failed without proving a fork.
	refusedSuffix = ".refused"
)

// A Witness remembers the newest checkpoint of each of its logs. It is safe for
// concurrent use.
type Witness struct {
	cosigner *merkle.Cosigner
	store    Store
	policy   *merkle.Policy
	logger   *slog.Logger
	logs     map[string]*watched // by LogID
}

// A watched is what a witness knows of one log.
type watched struct {
	id string
	// mu makes comparing a checkpoint with the newest, and storing it, one step.
	mu sync.Mutex
	// Unless loaded is set, only the store knows the newest checkpoint.
	loaded      bool
	newest      merkle.Checkpoint
	cosignature string
	refused     time.Time
	// marked is set once this process has written the log's mark.
	marked bool
}

// LogID names a log in a witness's URLs and files.
func LogID(origin string) string { return schema.HashOf([]byte(origin)) }

// New returns a witness for the logs in the given policies. Nothing else may write to
// the store, or sign with the cosigner's key.
func New(cosigner *merkle.Cosigner, store Store, logger *slog.Logger, logs ...*merkle.Policy) (*Witness, error) {
	w := &Witness{cosigner: cosigner, store: store, policy: merkle.Logs(logs...), logger: logger, logs: map[string]*watched{}}
	for _, origin := range w.policy.Origins() {
		log := &watched{id: LogID(origin)}
		if err := w.load(log); err != nil {
			return nil, fmt.Errorf("the log %s: %w", origin, err)
		}
		w.logs[log.id] = log
	}
	return w, nil
}

func (w *Witness) load(log *watched) error {
	if log.loaded {
		return nil
	}
	note, err := w.store.Read(log.id + headSuffix)
	if errors.Is(err, fs.ErrNotExist) && log.cosignature == "" {
		if err := w.checkNew(log); err != nil {
			return err
		}
		log.newest, log.loaded = merkle.Checkpoint{Head: merkle.NewTree().Head()}, true
		return nil
	}
	if err != nil {
		return err
	}
	newest, err := w.policy.Open(string(note))
	if err != nil || LogID(newest.Origin) != log.id {
		return fmt.Errorf("%s is damaged, or signed by a key that is no longer named; without it the witness could cosign a fork, so restore it or name that key too", log.id+headSuffix)
	}
	// A write that failed or was killed can be read, yet not survive a power cut.
	if err := w.save(log, note); err != nil {
		return err
	}
	log.newest, log.cosignature, log.loaded = newest, w.cosigner.Cosign(newest, time.Now()), true
	return nil
}

// checkNew refuses to begin a log from nothing if the store shows that it has cosigned that log before.
func (w *Witness) checkNew(log *watched) error {
	for _, suffix := range []string{knownSuffix, ForkSuffix} {
		_, err := w.store.Read(log.id + suffix)
		if err == nil {
			return fmt.Errorf("%s is lost, and without it the witness would cosign any history; put in its place the "+
				"log's newest checkpoint from a monitor or another witness, or start a new witness in a new folder",
				log.id+headSuffix)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// save stores a log's checkpoint, and then its mark. Nothing is cosigned before both are there.
func (w *Witness) save(log *watched, note []byte) error {
	err := w.store.Write(log.id+headSuffix, note)
	if err == nil && !log.marked {
		err = w.store.Write(log.id+knownSuffix, []byte("This witness has cosigned this log.\n"))
		log.marked = err == nil
	}
	return err
}

// Why [Witness.Add] refuses, besides the reasons of [merkle.Policy.Open].
var (
	ErrMalformed    = errors.New("the request is malformed")
	ErrInconsistent = errors.New("the checkpoint does not extend the one that the witness holds")
)

// A SizeError refuses a request that starts from another size than the witness holds.
type SizeError struct{ Size uint64 }

func (e *SizeError) Error() string {
	return fmt.Sprintf("the witness holds a tree of %d entries", e.Size)
}

// Add checks that a checkpoint extends the newest, stores it, and only then returns
// its cosignature line.
func (w *Witness) Add(r Request) (string, error) {
	offered, err := w.policy.Open(r.Note)
	switch {
	case errors.Is(err, merkle.ErrUnknownLog): // the policy's own words would list the other logs
		return "", fmt.Errorf("%w than those that this witness was given", merkle.ErrUnknownLog)
	case errors.Is(err, merkle.ErrNotSigned) || errors.Is(err, merkle.ErrAltered):
		return "", err
	case err != nil:
		return "", fmt.Errorf("%w: %w", ErrMalformed, err)
	case r.Old > offered.Size:
		return "", fmt.Errorf("%w: the old size is above the checkpoint's", ErrMalformed)
	}
	log := w.logs[LogID(offered.Origin)]
	log.mu.Lock()
	defer log.mu.Unlock()
	if err := w.load(log); err != nil {
		return "", err
	}
	if r.Old != log.newest.Size {
		w.keepFork(log, offered, nil) // two roots for one size need no proof
		return "", &SizeError{log.newest.Size}
	}
	if err := merkle.CheckConsistency(log.newest.Head, offered.Head, r.Proof); err != nil {
		// Anyone can send a bad proof with a sound checkpoint, so one is kept a minute at most.
		if !w.keepFork(log, offered, r.Proof) && time.Since(log.refused) > time.Minute {
			log.refused = time.Now()
			w.logger.Warn("refused a checkpoint whose proof fails; `poccd audit --since` on that file tells whether the log has forked", "log", offered.Origin, "file", log.id+refusedSuffix)
			w.keep(log.id+refusedSuffix, []byte(offered.Bare()))
		}
		return "", fmt.Errorf("%w: %w", ErrInconsistent, err)
	}
	if offered.Bare() != log.newest.Bare() {
		if err := w.save(log, []byte(offered.Bare())); err != nil {
			log.loaded = false // the write may have landed
			return "", err
		}
	}
	log.newest, log.cosignature = offered, w.cosigner.Cosign(offered, time.Now())
	return log.cosignature, nil
}

// keepFork reports whether a checkpoint is proved to conflict with the newest. One
// proof is enough for a log, so no flood of them fills the disk.
func (w *Witness) keepFork(log *watched, offered merkle.Checkpoint, proof []merkle.Hash) bool {
	held := log.newest
	held.Note, offered.Note = held.Bare()+log.cosignature, offered.Bare()
	fork := merkle.ForkFrom(held, offered, proof)
	if fork == nil {
		return false
	}
	if _, err := w.store.Read(log.id + ForkSuffix); err != nil {
		w.logger.Error("the log has signed two histories; anyone can check the file with `poccd verify`", "log", offered.Origin, "file", log.id+ForkSuffix)
		w.keep(log.id+ForkSuffix, fork.Marshal())
	}
	return true
}

func (w *Witness) keep(name string, evidence []byte) {
	if err := w.store.Write(name, evidence); err != nil {
		w.logger.Error("the evidence could not be stored", "cause", err, "evidence", string(evidence))
	}
}

// Newest returns the last checkpoint that the witness has cosigned of the log with a
// [LogID], or an error that matches [fs.ErrNotExist].
func (w *Witness) Newest(id string) ([]byte, error) {
	log := w.logs[id]
	if log == nil {
		return nil, fs.ErrNotExist
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.cosignature == "" {
		return nil, fs.ErrNotExist
	}
	return []byte(log.newest.Bare() + log.cosignature), nil
}

// Fork is [Witness.Newest] for the evidence that the log has forked.
func (w *Witness) Fork(id string) ([]byte, error) {
	if w.logs[id] == nil {
		return nil, fs.ErrNotExist
	}
	return w.store.Read(id + ForkSuffix)
}
