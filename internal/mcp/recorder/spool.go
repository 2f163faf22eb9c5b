package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// The spool has a file for each action, so sessions can share it. Ids are UUIDv7, so the
// names sort as the actions were signed.
const (
	unsentSuffix  = ".jsonl"
	refusedSuffix = ".refused"
)

func (j *journal) file(action *schema.Signed, suffix string) string {
	return filepath.Join(j.Spool, action.ID+suffix)
}

// final reports whether the rules refused an action. A token or an outage can be put right.
func final(err error) bool {
	refusal, ok := errors.AsType[*problem.Error](err)
	return ok && (refusal.Code.Status() == http.StatusUnprocessableEntity || refusal.Code == problem.IDConflict)
}

// keep saves an action that the ledger has not confirmed, and says so.
func (j *journal) keep(action *schema.Signed, why error) {
	if action == nil {
		return
	}
	kind, path := export.Kind(action), j.file(action, unsentSuffix)
	if final(why) {
		path = j.file(action, refusedSuffix)
	}
	err := os.MkdirAll(j.Spool, 0o700)
	if err == nil {
		err = durable.Create(path, append(action.Submission(), '\n'), 0o600)
	}
	switch {
	case err != nil:
		j.abandon("a %s is neither recorded (%v) nor saved (%v); pass the next line to `poccd append`, and give --spool a folder that can be written", kind, why, err)
		j.Warn(string(action.Submission()))
	case final(why):
		j.abandon("the ledger refused a %s, which is saved as %s: %v", kind, path, why)
	default:
		j.warnf("a %s waits in %s, and will be sent again: %v", kind, path, why)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.unsent = append(j.unsent, bare(action))
	}
}

// resend empties this session's part of the spool, or says why it cannot yet. Its caller
// holds j.resending.
func (j *journal) resend() error {
	for {
		j.mu.Lock()
		unsent := j.unsent
		j.mu.Unlock()
		if len(unsent) == 0 {
			return nil
		}
		path := j.file(unsent[0], unsentSuffix)
		action, err := readSpooled(path, unsent[0])
		if err != nil {
			return err
		}
		switch err := j.append(action); {
		case final(err):
			j.keep(action, err)
		case err != nil:
			return err
		}
		_ = os.Remove(path) // a file that stays would be a duplicate, which is harmless
		j.mu.Lock()
		j.unsent = j.unsent[1:]
		j.mu.Unlock()
	}
}

// readSpooled returns an action with the content that was saved with it. If the file is gone, someone has sent it, or
// else the action is logged without its content.
func readSpooled(path string, bare *schema.Signed) (*schema.Signed, error) {
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return bare, nil
	}
	if err != nil {
		return nil, err
	}
	whole, err := schema.ParseSubmission(saved)
	if err != nil {
		// This is no refusal by the ledger, so the cause is not wrapped.
		return nil, fmt.Errorf("%s is damaged: %s", path, err.Error())
	}
	return whole, nil
}
