package pgstore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// Beat is how often a node reports.
	Beat = time.Second
	// A node that is silent for this long is forgotten, and loses the lead.
	lease = 5 * Beat
)

// A Node is one of those that serve the ledger.
type Node struct {
	// Name goes with its folder, and Run with its process.
	Name, Run string
	// Vouched is the last era in which it has found, in the database, all that it has signed.
	Vouched string
	// Unfit gives the lead to any other.
	Unfit bool
	// A Guest is a command. It serves nobody, so it is not entered, and takes nobody's place.
	Guest bool

	// joined is set by the first report, which takes the name over from any other run.
	joined bool
}

// A Standing is the answer to a report.
type Standing struct {
	Era string
	// Leads says that this node does the work that one does for all.
	Leads bool
	// Awaited are the nodes that have yet to vouch for the era.
	Awaited []string
}

// Report enters a node among those that may have signed lately. It is a commit, so when it
// returns in the era of an earlier [State], that state's head has reached any synchronous standby.
//
// Whatever was signed, some node has signed it, and remembers. So a new era is confirmed once all
// of them have vouched, and until then none is forgotten.
func (d *DB) Report(n *Node) (s Standing, _ error) {
	var b pgx.Batch
	var ours bool
	if n.Guest {
		b.Queue(`UPDATE pocc_head SET size = size`) // only what has written waits for the standby
	} else {
		b.Queue(`INSERT INTO pocc_nodes AS n (name, run, era) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET run = $2, era = $3, seen = now(), joined = CASE WHEN $5 THEN now() ELSE n.joined END
			WHERE n.run = $2 OR NOT $4 OR n.era <> `+era, n.Name, n.Run, n.Vouched, n.joined, n.Unfit)
		b.Queue(`UPDATE pocc_head SET era = ` + era + ` WHERE era <> ` + era + ` AND place = ` + place + ` AND NOT EXISTS (SELECT FROM pocc_nodes WHERE era <> ` + era + `)`)
		b.Queue(`DELETE FROM pocc_nodes WHERE name IN (SELECT name FROM pocc_nodes WHERE seen < now() - $1::interval FOR UPDATE SKIP LOCKED)
			AND (SELECT era FROM pocc_head) = `+era, lease)
	}
	b.Queue(`SELECT `+era+`, bool_or(run = $1) IS TRUE, ((array_agg(run ORDER BY joined, name))[1] = $1) IS TRUE,
		array_agg(name ORDER BY name) FILTER (WHERE era <> `+era+`) FROM pocc_nodes`, n.Run).
		QueryRow(func(row pgx.Row) error { return row.Scan(&s.Era, &ours, &s.Leads, &s.Awaited) })
	if err := d.commit(d.own, quick, &b); err != nil {
		return Standing{}, err
	}
	if n.joined = true; !ours && !n.Guest {
		return Standing{}, d.refuses("has another node with the name %s, as when a whole folder was copied; stop this one, and delete the file `node` in its folder", n.Name)
	}
	return s, nil
}

// Leave takes out a node that will sign no more, unless it is the last: one has to remember.
func (d *DB) Leave(n *Node) error {
	var b pgx.Batch
	b.Queue(`SELECT FROM pocc_head FOR UPDATE`) // or all could leave at once
	b.Queue(`DELETE FROM pocc_nodes WHERE run = $1 AND era = `+era+` AND EXISTS (SELECT FROM pocc_nodes WHERE run <> $1 AND seen > now() - $2::interval)`, n.Run, 2*Beat)
	return d.commit(d.own, quick, &b)
}

// HasRunningNode reports whether any node still reports. One that has just stopped may keep its row,
// and one may be reconnecting after the server's start, so an answer of false can take a lease.
func (d *DB) HasRunningNode(ctx context.Context) (bool, error) {
	const selectNewest = `SELECT newest, newest < now() - $1::interval
		FROM (SELECT greatest(max(seen), pg_postmaster_start_time()) AS newest FROM pocc_nodes) AS reports`
	var first, newest time.Time
	var silent bool
	for {
		if err := d.read(d.reads, quick, selectNewest, []any{lease}, []any{&newest, &silent}, func() {}); err != nil {
			return false, err
		}
		if first.IsZero() {
			first = newest
		}
		if silent || !newest.Equal(first) {
			return !silent, nil
		}
		select {
		case <-time.After(Beat / 10):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
