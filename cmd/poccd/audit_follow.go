package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// following is the flags of a monitor.
type following struct {
	Follow bool   `group:"Monitor" xor:"since,save,bundle" help:"Keep auditing as the log grows, and compare it with the policy's witnesses, until something is wrong."`
	State  string `group:"Monitor" placeholder:"DIR" help:"Where the monitor keeps its place: monitor-data by default."`
	Every  period `group:"Monitor" placeholder:"DURATION" help:"How often it looks: 2s by default."`
}

func (c *auditCmd) follow(ctx context.Context, out *console, source audit.Source, policy *merkle.Policy) error {
	if _, static := source.(audit.Folder); static {
		return errors.New("--follow takes a ledger's URL; an export would lag behind the witnesses")
	}
	if len(policy.Witnesses()) > 0 && isMirror(ctx, source) {
		return errors.New("with witnesses, --follow takes a ledger's URL, since a mirror lags behind them; audit a mirror at intervals, with --since and --save")
	}
	dir := cmp.Or(c.State, "monitor-data")
	monitor, err := audit.OpenMonitor(dir, source, policy)
	if err != nil {
		return err
	}
	defer monitor.Close()
	c.Evidence = cmp.Or(c.Evidence, filepath.Join(dir, "evidence"))
	w := watch{out: out, troubles: map[string]string{}}
	ctx = untilSignal(ctx)
	for tick := time.Tick(cmp.Or(time.Duration(c.Every), 2*time.Second)); ; {
		bar := out.progress("auditing")
		monitor.Progress = bar.set
		status, err := monitor.Check(ctx)
		bar.end()
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			err = w.show(status)
		case w.size > 0 && mayPass(err):
			w.trouble("the ledger", err)
			err = nil
		}
		if err != nil {
			return c.failure(err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// mayPass reports whether a failure to read the log could end by itself.
func mayPass(err error) bool {
	return errors.Is(err, audit.ErrUnreachable) && !errors.Is(err, problem.Unauthorized) && !errors.Is(err, problem.Forbidden)
}

// A watch tells of what a monitor or a mirror finds, each thing once.
type watch struct {
	out *console
	// size and witnessed are as they were last shown.
	size, witnessed uint64
	troubles        map[string]string
}

func (w *watch) trouble(source string, err error) {
	was, now := w.troubles[source], ""
	if err != nil {
		now = err.Error()
	}
	if w.troubles[source] = now; (was == "") == (now == "") {
		return
	}
	if w.out.json {
		w.out.asideJSON(map[string]string{"source": source, "trouble": now})
	} else {
		w.out.notef("%s %s: %s", time.Now().UTC().Format(time.RFC3339), source, cmp.Or(now, "all is well again"))
	}
}

func (w *watch) show(s audit.Status) error {
	w.trouble("the ledger", nil)
	w.trouble("the quorum", s.NoQuorum)
	compared := map[string]uint64{}
	for _, seen := range s.Witnesses {
		err := uncompared(seen)
		if w.trouble("the witness "+seen.Witness, err); err == nil {
			compared[seen.Witness] = seen.Checkpoint.Size
		}
	}
	if s.Checkpoint.Size == w.size && s.Witnessed.Size == w.witnessed {
		return nil
	}
	w.size, w.witnessed = s.Checkpoint.Size, s.Witnessed.Size
	result := struct {
		Tree      treeSummary       `json:"tree"`
		Witnessed treeSummary       `json:"witnessed,omitzero"`
		Compared  map[string]uint64 `json:"compared"`
	}{summarize(s.Checkpoint), summarize(s.Witnessed), compared}
	err := w.out.result(result, func() {
		vouching := s.Checkpoint.Vouching()
		if w.witnessed > 0 {
			vouching = fmt.Sprintf("the first %d are %s", w.witnessed, s.Witnessed.Vouching())
		}
		w.out.linef("%s all holds in the %s of %s, which agree with %s; %s", time.Now().UTC().Format(time.RFC3339),
			export.Count(w.size, "entry", "entries"), s.Checkpoint.Origin, export.Count(len(compared), "witness", "witnesses"), vouching)
	})
	return cmp.Or(err, w.out.flush())
}
