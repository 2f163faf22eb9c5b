package httpapi

import (
	"compress/gzip"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

func (s *Server) checkpoint(c *call) error {
	under, err := s.under(c, c.params.Flag("witnessed"))
	return answerBytes(c, textType, func() ([]byte, error) { return []byte(under.Note), err })
}

// proofFile waits for witnesses only if they have not seen the entry itself.
func (s *Server) proofFile(c *call) error {
	witnessed := c.params.Flag("witnessed")
	return answerBytes(c, textType, func() ([]byte, error) {
		index, err := s.Ledger.IndexOf(c.wildcard)
		under := s.Witnesses.Newest()
		if err == nil && witnessed {
			under, err = s.await(c, index+1)
		}
		if err != nil {
			return nil, err
		}
		proofs, err := s.Ledger.ProofFiles(under, index)
		if err != nil {
			return nil, err
		}
		return proofs[0].Marshal(), nil
	})
}

func (s *Server) inclusion(c *call) error {
	index, size := c.params.Required("index"), c.params.Required("size")
	return answer(c, func() (api.Proof, error) {
		hashes, err := s.Ledger.ProveInclusion(index, size)
		return api.Proof{Hashes: hashes}, err
	})
}

func (s *Server) consistency(c *call) error {
	from, to := c.params.Required("from"), c.params.Required("to")
	return answer(c, func() (api.Proof, error) {
		hashes, err := s.Ledger.ProveConsistency(from, to)
		return api.Proof{Hashes: hashes}, err
	})
}

func (s *Server) hashTile(c *call) error { return s.tile(c, false) }

// Most of an entry is hashes and keys, which no further effort would shorten.
var compressed, _ = gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed)) // fails only for a bad option

// entryBundle compresses its answer for a client that accepts that. Hashes would
// gain nothing.
func (s *Server) entryBundle(c *call) error {
	compressed(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.w = w
		if err := s.tile(c, true); err != nil {
			s.refuse(c, err)
		}
	})).ServeHTTP(c.w, c.r)
	return nil
}

// tile is told whether its route is the one for entries, so that no spelling of a
// path gets them through the public route for hashes.
func (s *Server) tile(c *call, entries bool) error {
	return answerBytes(c, binaryType, func() ([]byte, error) {
		tile, ok := merkle.ParseTilePath(strings.TrimPrefix(c.r.URL.Path, "/"))
		if !ok || entries != (tile.Level == merkle.EntryLevel) {
			return nil, problem.New(problem.NotFound, "not the path of a tile, such as /tile/0/x001/234.p/5 or /tile/entries/000")
		}
		data, err := s.Ledger.ReadTile(tile)
		switch {
		case err != nil: // a cached 404 for a future tile would stall its readers
		case c.public:
			c.w.Header().Set("Cache-Control", "public, max-age=604800, immutable")
		default:
			c.w.Header().Set("Cache-Control", "private, max-age=604800, immutable")
		}
		return data, err
	})
}
