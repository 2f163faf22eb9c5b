package bench_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// randomSubjects returns what a path may name, from a run anywhere in the log.
func randomSubjects(b *testing.B, c *client.Client) *strings.Replacer {
	size := c.Checkpoint().Size
	tile := merkle.TileAt(size, merkle.EntryLevel, rand.Uint64N(size/merkle.TileWidth-2))
	byType := map[schema.Type]schema.Entry{}
	for _, raw := range must.Get(tile.Split(must.Get(c.Fetch(b.Context(), tile.Path()))(b)))(b) {
		entry := must.Get(schema.ParseEntry(raw))(b)
		byType[entry.Action.Type] = entry
	}
	task, claim := byType[schema.Delegate], byType[schema.Revise].Action.OriginalID
	return strings.NewReplacer(
		"AGENT", task.Action.Agent, "TASK", task.Action.ID, "RUN", task.Action.RunID, "HASH", task.Action.TaskHash,
		"CLAIM", claim, "TIME", schema.FormatTime(task.ReceivedAt), "SIZE", fmt.Sprint(tile.First()+merkle.TileWidth))
}

// firstPages times questions over HTTP, with content, each time about another
// part of the log. It asks them all twice: the first time may have to read the disk.
// It also reports how many items came back, and how many of the pages were cut short
// by their budget, since an empty page is quick.
func firstPages(b *testing.B, server poccd, c *client.Client) {
	transport := client.NewTransport(nil)
	subjects := make([]*strings.Replacer, 200)
	for _, path := range []string{
		"actions", "actions?agent=AGENT", "actions?type=REVISE", "actions?run=RUN", "actions?hash=HASH", "actions?depends_on=TASK",
		"actions?from=TIME", "actions?agent=AGENT&type=CHALLENGE&from=TIME", "actions?status=open", "actions?status=fulfilled",
		"actions?status=failed", "actions?status=declined", "actions?agent=AGENT&status=failed", "actions?type=REVISE&status=superseded",
		"actions?type=REASON&status=current", "actions?agent=AGENT&statement=task.close",
		"actions/TASK", "actions/TASK/state", "actions/CLAIM/state", "actions/CLAIM/state?as_of=TIME",
		"actions?status=open&as_of=SIZE", "agents/AGENT/inbox", "agents/AGENT/inbox?as_of=SIZE",
		"actions/CLAIM/lineage", "actions/TASK/impact", "runs?from=TIME", "runs/RUN", "report?run=RUN", "report?agent=AGENT&from=TIME",
	} {
		for i := range subjects {
			subjects[i] = randomSubjects(b, c)
		}
		b.Run(strings.ReplaceAll(path, "/", " "), func(b *testing.B) {
			var first, waits []time.Duration
			var answer bytes.Buffer
			ask := func(url string) time.Duration {
				answer.Reset()
				start := time.Now()
				must.Do(b, request(transport, http.MethodGet, url, server.Token, nil, &answer))
				return time.Since(start)
			}
			items, short := 0, 0
			for _, subject := range subjects {
				first = append(first, ask(server.URL+"/v1/"+subject.Replace(path)))
			}
			for b.Loop() {
				for _, subject := range subjects {
					waits = append(waits, ask(server.URL+"/v1/"+subject.Replace(path)))
					found := bytes.Count(answer.Bytes(), []byte(`"index":`)) + bytes.Count(answer.Bytes(), []byte(`"by_type":`))
					if items += found; bytes.Count(answer.Bytes(), []byte(`"next_cursor":`)) > found/100 {
						short++
					}
				}
			}
			reportWaits(b, waits)
			slices.Sort(first)
			b.ReportMetric(first[len(first)/2].Seconds()*1000, "first-ms")
			b.ReportMetric(float64(items)/float64(len(waits)), "items")
			b.ReportMetric(100*float64(short)/float64(len(waits)), "short-%")
		})
	}
}
