package ledger

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/ledger/boltlog"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// maxSkew is how far a new ledger lets an action's timestamp stray from its own
// clock.
const maxSkew = 300 * time.Second

// create writes a new ledger into an empty folder: fresh keys, and a log that
// holds its genesis.
func create(f *folder, options Options) error {
	origin := options.Origin
	if origin == "" {
		origin = "pocc.local/" + strings.ToLower(rand.Text())
	}
	logKey, authority := identity.GenerateKey(), identity.GenerateKey()
	vkey, err := merkle.LogKey(origin, logKey.Public())
	if err != nil {
		return err
	}
	charter := dag.Charter{Origin: origin, LogKey: vkey, Authority: authority.DID(), MaxSkew: maxSkew, Rules: dag.RulesVersion}
	now := options.Now().Truncate(time.Millisecond)
	genesis, err := schema.Sign(charter.Genesis(now), authority, origin)
	if err != nil {
		return err
	}
	err = f.lay(schema.Entry{Action: genesis, ReceivedAt: now}.Bytes(), vkey)
	if err != nil {
		return err
	}
	err = errors.Join(
		durable.Create(f.path(logKeyFile), logKey.PEM(), 0o600),
		durable.Create(f.path(AuthorityKeyFile), authority.PEM(), 0o600),
	)
	if err != nil || options.OnCreate == nil {
		return err
	}
	return options.OnCreate()
}

// lay writes the files of a ledger that has only its entry 0, but for the keys.
func (f *folder) lay(genesis []byte, vkey string) error {
	log, err := boltlog.Open(f.path(logFile))
	if err != nil {
		return err
	}
	entries, tree := [][]byte{genesis}, merkle.NewTree()
	return errors.Join(
		log.Append(0, entries, extend(tree, entries)),
		log.Close(),
		content.Create(f.path(contentFile), vkey),
		durable.Create(f.path(headFile), headText(tree.Head()), 0o600),
		durable.Create(f.path(formatFile), []byte(format+"\n"), 0o600),
	)
}
