package audit

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pocc-ledger/pocc/merkle"
)

// mendStep is how many entries one call of [Mirror.Mend] checks, so that a call is quick for any log.
const mendStep = 16 * merkle.TileWidth

// Mend checks a part of the folder against its checkpoint, and writes again whatever is lost or damaged
// there. It returns the paths of those files. Each call checks the checkpoint, the newest tiles and the next
// 4,096 entries, and so the calls go round the whole log. It is for after a [Mirror.Update] that succeeded.
func (m *Mirror) Mend(ctx context.Context, source Source) ([]string, error) {
	if m.held.Size == 0 {
		return nil, nil
	}
	if m.mendFrom == nil { // an export that is often restarted must not always check the same part
		m.mendFrom = new(rand.N(m.held.Size) / mendStep * mendStep)
	}
	first := *m.mendFrom
	c := m.newCopier(m.folder, m.held)
	if c.checkEdge(ctx) != nil {
		c = m.newCopier(source, m.held)
		if err := c.checkEdge(ctx); err != nil {
			return nil, err
		}
	}
	c.source = markedSource{source}
	c.recheck = func(tile merkle.Tile) bool {
		shift := tile.Level * merkle.TileHeight
		start, end := tile.First()<<shift, (tile.First()+merkle.TileWidth)<<shift
		return tile.Width < merkle.TileWidth || start < first+mendStep && first < end
	}
	if err := c.run(ctx); err != nil {
		return nil, err
	}
	if err := c.settle(); err != nil {
		return nil, err
	}
	*m.mendFrom = first + mendStep
	if *m.mendFrom >= m.held.Size {
		*m.mendFrom = 0
	}
	slices.Sort(c.written)
	if file, _ := m.folder.Fetch(ctx, merkle.CheckpointPath); string(file) == m.held.Note {
		return c.written, nil
	}
	if err := m.folder.Write(merkle.CheckpointPath, []byte(m.held.Note)); err != nil {
		return c.written, err
	}
	return append(c.written, merkle.CheckpointPath), nil
}
