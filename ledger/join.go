package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

const joinAdvice = "to add a node, copy " + logKeyFile + ", " + AuthorityKeyFile + " and " + PolicyFile + " into its folder from another's"

// found makes a new ledger in an empty folder and an empty database: in the one, and then
// moves it to the other.
func found(dir string, options Options) error {
	db, err := pgstore.Open(options.Store)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.State(); !errors.Is(err, pgstore.ErrEmpty) {
		return cmp.Or(err, fmt.Errorf("%s holds a ledger, and %s has no keys; %s", db, dir, joinAdvice))
	}
	if err := db.CheckSettings(); err != nil {
		return err
	}
	local := options
	local.Store = ""
	l, err := Open(dir, local)
	if err != nil {
		return err
	}
	if err := l.Close(); err != nil {
		return err
	}
	if _, err := Migrate(context.Background(), dir, options, func(_, _ uint64) {}); err != nil {
		return fmt.Errorf("%w; the new ledger is still in %s, and `poccd migrate` finishes moving it", err, dir)
	}
	return durable.Remove(l.folder.path(logFile))
}

// connect reaches the database of a node's folder, or of one that has only the files to join with.
func (l *Ledger) connect(options Options) error {
	f := l.folder
	if f.isData() {
		return fmt.Errorf("%s holds a ledger of its own; move it to the database with `poccd migrate`, or %s", f.dir, joinAdvice)
	}
	if !f.has(PolicyFile) {
		return fmt.Errorf("%s is missing; %s", f.path(PolicyFile), joinAdvice)
	}
	db, err := pgstore.Open(options.Store)
	if err != nil {
		return err
	}
	l.node = &node{Ledger: l, db: &nodeStore{DB: db}, keysLost: options.KeysLost, left: map[string]bool{}}
	l.node.standing.Store(&pgstore.Standing{})
	l.store, l.files, l.queue.limit = l.node.db, db, maxTurn
	switch s, err := l.node.look(); {
	case errors.Is(err, pgstore.ErrEmpty):
		return fmt.Errorf("%w, and to begin one anew with the keys in %s would fork their log; name the right database, or restore it", err, f.dir)
	case err == nil && !s.Ready:
		return fmt.Errorf("the move to %s has not ended; run `poccd migrate` again", db)
	default:
		return err
	}
}

// join enters the node among the others, and takes up the log, unless that lacks what the node has signed.
func (n *node) join(guest bool) error {
	if err := n.checkDatabase(); err != nil {
		return err
	}
	f := n.folder
	f.syncsHead = true
	if !f.has(formatFile) {
		err := shelf.Dir(f.dir).Write(headFile, headText(merkle.NewTree().Head()))
		if err = cmp.Or(err, f.becomeNode()); err != nil {
			return err
		}
	}
	signed, err := f.openHead()
	if err != nil {
		return err
	}
	if n.member.Name, err = f.nodeName(); err != nil {
		return err
	}
	n.member.Run, n.member.Guest = rand.Text(), guest
	s := n.read
	if err := n.vouch(s, signed); err != nil {
		return err
	}
	if n.tree, err = merkle.LoadTree(n.store, s.Size); err == nil && n.tree.Head() != s.Head {
		err = fmt.Errorf("%s is %w: its hashes do not lead to its head", n.db, ErrDamaged)
	}
	return err
}

// checkDatabase refuses another ledger's database, before the node writes to it. With the log key,
// every head from here on must have its seal. Without, the node signs none, and goes by its policy.
func (n *node) checkDatabase() error {
	if n.logKey != nil {
		n.db.SealWith(n.logKey)
		_, err := n.look()
		return err
	}
	named, err := n.policyNamesLog()
	if err == nil && !named {
		err = fmt.Errorf("%s is another ledger's than %s names; name the right database",
			n.db, n.folder.path(PolicyFile))
	}
	return err
}

// vouch tells the others that the database has all that the node has signed.
func (n *node) vouch(s pgstore.State, signed merkle.Head) error {
	if err := n.compare(s.Size, signed); err != nil {
		return err
	}
	n.left[n.member.Vouched], n.member.Vouched = true, s.Era
	return n.report(s)
}

// compare puts every node on hold if a database of some size lacks a head that this one has signed.
func (n *node) compare(size uint64, signed merkle.Head) error {
	err := n.checkReaches(size, signed, "this node's head", "the database has gone back in time")
	switch {
	case !errors.Is(err, ErrLost):
		return err
	case signed.Size <= n.disowned.Load():
		return fmt.Errorf("%w; %w", err, problem.New(problem.Unavailable, "this node has signed a history that was disowned; give it a new folder"))
	}
	refusal := problem.New(problem.Unavailable, "this node has signed entries that its database lacks, so all are on hold; its operator runs `poccd resume` on a new spare folder")
	evidence, readErr := n.ownCheckpoint()
	if n.signer != nil {
		evidence, readErr = n.signer.Sign(signed), nil // it has signed that before
	}
	return fmt.Errorf("%w; %w", err, cmp.Or[error](n.holdFor(evidence), readErr, refusal))
}

// adopt ends the hold, unless the database or the hold has changed since they were judged.
func (n *node) adopt() error {
	n.writing.Lock()
	defer n.writing.Unlock()
	s, err := n.look()
	if err != nil {
		return err
	}
	had := true
	if hold := n.Hold(); hold != nil && hold.Checkpoint != "" {
		_, shown, _ := merkle.Claims(hold.Checkpoint)
		had, err = n.Had(shown)
	}
	if !had || len(n.left) > 1 || s.Era != n.member.Vouched {
		return cmp.Or(err, fmt.Errorf("%s has changed meanwhile; run this again", n.db))
	}
	return n.db.Adopt(s)
}

func (f *folder) becomeNode() error {
	return shelf.Dir(f.dir).Write(formatFile, []byte(nodeFormat+"\n"))
}

// nodeName stays with the folder, as does the memory of what the node has signed.
func (f *folder) nodeName() (string, error) {
	name, err := textfile.Load(f.path(nodeFile), 1<<10, func(file []byte) (string, error) { return textfile.Trim(file), nil })
	if !errors.Is(err, fs.ErrNotExist) {
		return name, err
	}
	host, _ := os.Hostname() // only to help a person
	name = host + "-" + strings.ToLower(rand.Text()[:10])
	return name, shelf.Dir(f.dir).Write(nodeFile, []byte(name+"\n"))
}
