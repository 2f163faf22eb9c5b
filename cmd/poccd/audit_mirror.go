package main

import (
	"context"
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
)

// mirrorPatience covers several updates of "export --follow", and a sync to a bucket.
const mirrorPatience = 30 * time.Second

// isMirror reports whether a source is a web server with no ledger behind it. A ledger could
// pose as one, so nothing may pass an audit for this.
func isMirror(ctx context.Context, source audit.Source) bool {
	_, err := source.Fetch(ctx, "v1/ledger")
	answer, bare := errors.AsType[*client.StatusError](err)
	return bare && answer.Status/100 == 4
}

// warnIfOnHold passes on a ledger's word that it may lack later entries. A mirror or a folder has none to give.
func warnIfOnHold(ctx context.Context, out *console, source audit.Source) {
	if info, err := client.Decode[api.Ledger](source.Fetch(ctx, "v1/ledger")); err == nil && info.OnHold {
		warn(out, onHoldWarning)
	}
}

// awaitMirror returns an [audit.Options.Await] that gives a mirror time to catch up, and a ledger none.
func awaitMirror(ctx context.Context, out *console, source audit.Source) func() bool {
	var deadline time.Time
	return func() bool {
		if deadline.IsZero() && isMirror(ctx, source) {
			out.notef("The mirror is behind a witness, and has %s to catch up.", mirrorPatience)
			deadline = time.Now().Add(mirrorPatience)
		}
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(250 * time.Millisecond)
		return true
	}
}
