package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// openPolicy writes the policy if there is none, and refuses one with which
// every verifier would reject this ledger.
func (l *Ledger) openPolicy() error {
	path := l.folder.path(PolicyFile)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if err := l.writePolicy(path); err != nil {
			return err
		}
	}
	const advice = "correct it, or put back the copy that a backup or any verifier has"
	policy, err := merkle.ReadPolicy(path)
	if err != nil {
		return fmt.Errorf("%w; %s", err, advice)
	}
	named, err := l.policyNamesLog()
	if err != nil {
		return err
	}
	if !named {
		return fmt.Errorf("%s does not name this ledger's log key; %s", path, advice)
	}
	l.policy = policy
	return nil
}

// writePolicy writes a policy without witnesses. It refuses if the ledger has had some, since their
// protection would end unnoticed.
func (l *Ledger) writePolicy(path string) error {
	witnessed, err := shelf.ReadOptional(l.files, shelf.Witnessed)
	if err != nil {
		return err
	}
	if witnessed != nil {
		return fmt.Errorf("%s is missing or empty, and this ledger has had witnesses; put back the copy that a backup "+
			"or any verifier has. To go on without witnesses, write this in it:\n%s", path, merkle.PolicyFile(l.charter.LogKey))
	}
	if l.Size() > 1 {
		l.logger.Warn("the policy was lost, and is written again with the log key alone; add any witnesses again", "file", path)
	}
	return durable.Replace(path, 0o644, durable.Bytes(merkle.PolicyFile(l.charter.LogKey)))
}

// policyNamesLog reports whether the folder's policy has a line for the key in the log's first entry.
func (l *Ledger) policyNamesLog() (bool, error) {
	file, err := shelf.Dir(l.folder.dir).Read(PolicyFile)
	return slices.ContainsFunc(textfile.Lines(file), func(line string) bool {
		fields := strings.Fields(line)
		return len(fields) > 1 && fields[0] == "log" && fields[1] == l.charter.LogKey
	}), err
}
