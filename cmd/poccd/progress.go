package main

import (
	"iter"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/pocc-ledger/pocc/client"
)

// A progress is a bar on the terminal. It appears only once the work has proved
// long, and never in a pipe or a log file.
type progress struct {
	label string
	start time.Time
	show  bool
	bar   *progressbar.ProgressBar
}

func (c *console) progress(label string) *progress {
	return &progress{label: label, start: time.Now(), show: !c.json && isTerminal(os.Stderr)}
}

// progressBeside is for work whose results stream out meanwhile. On a terminal
// they show progress themselves, and a bar would garble them; so would a second
// bar from the next command of a pipeline.
func (c *console) progressBeside(label string) *progress {
	p := c.progress(label)
	info, err := os.Stdout.Stat()
	p.show = p.show && err == nil && info.Mode().IsRegular()
	return p
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// set shows that done of all is done. If all is 0 it is unknown, and done is
// shown as a count.
func (p *progress) set(done, all uint64) {
	if !p.show || time.Since(p.start) < 300*time.Millisecond {
		return
	}
	if p.bar == nil {
		options := []progressbar.Option{
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(p.label), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(100 * time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
		}
		if all == 0 {
			p.bar = progressbar.NewOptions64(-1, append(options, progressbar.OptionShowCount())...)
		} else {
			p.bar = progressbar.NewOptions64(int64(all), options...)
		}
	}
	_ = p.bar.Set64(int64(done)) // a bar that cannot be drawn is no reason to stop
}

func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// tracked moves a bar along with a listing.
func tracked(bar *progress, records iter.Seq2[*client.Record, error]) iter.Seq2[*client.Record, error] {
	return func(yield func(*client.Record, error) bool) {
		records(func(r *client.Record, err error) bool {
			if err == nil {
				bar.set(r.Index, r.Checkpoint.Size)
			}
			return yield(r, err)
		})
	}
}
