package book

import (
	"context"
	"log/slog"
	"time"
)

// pause is the least time between two rounds of work in the background.
const pause = 250 * time.Millisecond

// Keep has a service catch up with the log again and again, until ctx ends. It logs a
// failure at most once a minute.
func Keep(ctx context.Context, logger *slog.Logger, what string, catchUp func() error) {
	for logged := (time.Time{}); ; {
		if err := catchUp(); err != nil && time.Since(logged) > time.Minute && ctx.Err() == nil {
			logger.Error(what, "cause", err)
			logged = time.Now()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
