package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
)

// The files of a data folder.
const (
	// PolicyFile is the trust policy that verifiers of this ledger need.
	PolicyFile = "trust.policy"
	// AuthorityKeyFile is the key with which the operator acts.
	AuthorityKeyFile = "authority.key"

	logKeyFile     = "log.key"
	logFile        = "log.db"
	indexFile      = "index.db"
	contentFile    = "content.dat"
	contentMapFile = "content.map"
	// headFile repeats the last signed size and root outside the log file, where
	// one flipped bit in a meta page silently drops the last commit.
	headFile   = "head"
	formatFile = "format"
	lockFile   = "lock"
	holdFile   = pgstore.HoldFile
	nodeFile   = "node"
	// unfinishedFile is there from the start of a ledger's creation to its end.
	unfinishedFile = "creation-unfinished"

	format = "poccd data folder, format 1"
	// nodeFormat is also the fence of a folder whose ledger has moved.
	nodeFormat = "poccd node folder, format 1"
)

// A folder is a data folder that this process has locked.
type folder struct {
	dir       string
	lock      *flock.Flock
	head      *os.File
	syncsHead bool
	signature signatureWriter
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

var (
	// ErrInUse means that another process has locked the folder.
	ErrInUse = errors.New("in use by another poccd")
	// ErrLost means that the log's file is gone, or lacks entries that were signed for.
	ErrLost = errors.New("the log is not whole")
)

// Exists reports whether a folder is a ledger's, whole or not.
func Exists(dir string) bool {
	return slices.ContainsFunc([]string{logFile, logKeyFile, formatFile}, shelf.Dir(dir).Has)
}

func (f *folder) has(name string) bool { return shelf.Dir(f.dir).Has(name) }

// IsNode reports whether a folder is that of a node, whose ledger is in a database.
func IsNode(dir string) bool {
	file, _ := shelf.Dir(dir).Read(formatFile)
	return textfile.Trim(file) == nodeFormat
}

func (f *folder) isData() bool {
	return !IsNode(f.dir) && (f.has(formatFile) || f.has(logFile) || f.has(unfinishedFile))
}

// canJoin reports whether a folder has the least that a node needs, which is the policy.
func canJoin(dir string, options Options) bool {
	return options.Store != "" && shelf.Dir(dir).Has(PolicyFile)
}

// lockFolder takes a folder that is absent, empty or a ledger's.
func lockFolder(dir string) (*folder, error) { return lockFolderFor(dir, Options{}) }

// lockFolderFor is [lockFolder], and also takes a folder that can join the database in options.
func lockFolderFor(dir string, options Options) (*folder, error) {
	if err := CheckFormat(dir); err != nil {
		return nil, err
	}
	if err := durable.Folder(dir); err != nil {
		return nil, err
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile)), signature: signatureWriter{dir: dir}}
	names, err := f.contents()
	if err != nil {
		return nil, err
	}
	ours := func(name string) bool {
		return slices.Contains([]string{unfinishedFile, logFile, logKeyFile, formatFile}, name)
	}
	if len(names) > 0 && !slices.ContainsFunc(names, ours) && !canJoin(dir, options) {
		return nil, fmt.Errorf("%s is not empty (it holds %q), and has no %s or %s; name a ledger's folder, or a new or empty one", dir, names[0], logFile, logKeyFile)
	}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is %w; stop that one first, since two writers would fork the log", dir, ErrInUse)
	}
	return f, err
}

// contents lists the folder, but for what does not stop it counting as empty.
func (f *folder) contents() ([]string, error) {
	entries, err := os.ReadDir(f.dir)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && name != "lost+found" {
			names = append(names, name)
		}
	}
	return names, err
}

// createOnce runs create if the folder holds no ledger. Until that has ended
// nothing was served, so whatever a crash left of it is cleared away first.
func (f *folder) createOnce(create func() error) error {
	names, err := f.contents()
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		err = durable.Create(f.path(unfinishedFile), nil, 0o600)
	case !slices.Contains(names, unfinishedFile):
		return nil
	case slices.Contains(names, indexFile) || slices.Contains(names, PolicyFile):
		// Creation writes neither, so a backup has been restored over its remains.
		return fmt.Errorf("%s holds both a ledger that has run and the mark of an unfinished one; if the ledger's files are whole, delete %s", f.dir, f.path(unfinishedFile))
	}
	for _, name := range names {
		if name != unfinishedFile {
			err = errors.Join(err, os.RemoveAll(f.path(name)))
		}
	}
	if err != nil {
		return err
	}
	if err := create(); err != nil {
		return fmt.Errorf("creating a ledger in %s: %w", f.dir, err)
	}
	return durable.Remove(f.path(unfinishedFile))
}

// checkWhole refuses a folder of another format, or without a file that nothing
// can replace.
func (f *folder) checkWhole() error {
	return f.checkFiles(formatFile, logFile, headFile, contentFile)
}

func (f *folder) checkFiles(names ...string) error {
	for _, name := range names {
		info, err := os.Stat(f.path(name))
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
			if err = fmt.Errorf("%s is missing or empty; restore it from a backup, since making it anew could disown or fork the log", f.path(name)); name == logFile {
				err = fmt.Errorf("%w: %w", ErrLost, err)
			}
		}
		if err != nil {
			return err
		}
		if name == formatFile {
			if _, err := textfile.Load(f.path(name), 1<<10, checkFormat); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckFormat refuses a folder that names another format, where even the lock and the other
// files' names may mean something else. So it comes before anything that writes there.
func CheckFormat(dir string) error {
	var named bool
	_, err := textfile.Load(filepath.Join(dir, formatFile), 1<<10, func(file []byte) (string, error) {
		named = anyFormat.MatchString(textfile.Trim(file)) && textfile.Trim(file) != nodeFormat
		return checkFormat(file)
	})
	if !named { // absent or torn, perhaps by a crash in its creation, which is for the caller to judge
		return nil
	}
	return err
}

var anyFormat = regexp.MustCompile(`^poccd (data|node) folder, format \d+(\s|$)`)

func checkFormat(file []byte) (string, error) {
	found := textfile.Trim(file)
	if found == nodeFormat {
		return "", errors.New("this is the folder of a node, whose ledger is in PostgreSQL; name that with --store")
	}
	if found != format {
		return "", fmt.Errorf("says %q, but this release reads only %q; a newer release may have written it", found, format)
	}
	return found, nil
}

// headText has one length for all heads, so it is overwritten in place, within
// one disk sector.
func headText(head merkle.Head) []byte { return fmt.Appendf(nil, "%020d %s\n", head.Size, head.Root) }

// readHead returns the last head that the ledger is known to have signed.
func (f *folder) readHead() (merkle.Head, error) {
	return textfile.Load(f.path(headFile), 1<<10, func(file []byte) (head merkle.Head, _ error) {
		size, root, _ := strings.Cut(textfile.Trim(file), " ")
		var err error
		if head.Size, err = strconv.ParseUint(size, 10, 64); err != nil || head.Root.UnmarshalText([]byte(root)) != nil {
			return head, errors.New("damaged: it should hold a tree size and a root hash")
		}
		return head, nil
	})
}

// openHead is readHead, and also opens the file for writeHead.
func (f *folder) openHead() (merkle.Head, error) {
	head, err := f.readHead()
	if err == nil {
		f.head, err = os.OpenFile(f.path(headFile), os.O_WRONLY, 0)
	}
	return head, err
}

// writeHead guards against damage, not against a power cut, after which it is merely behind.
// But a node's is all that it remembers if the database goes back in time.
func (f *folder) writeHead(head merkle.Head) error {
	_, err := f.head.WriteAt(headText(head), 0)
	if err == nil && f.syncsHead {
		err = f.head.Sync()
	}
	return err
}

func (f *folder) close() error {
	var err error
	if f.head != nil {
		err = f.head.Close()
	}
	return errors.Join(err, f.signature.close(), f.lock.Close())
}
