package identity

import (
	"bytes"
	"crypto/sha512"
	"sync"
	"sync/atomic"

	"filippo.io/edwards25519"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// A key's table takes 165 KB, and as long to build as ten checks.
	maxTables = 256
	// A key earns a table with busyAfter good signatures, made while it is among
	// the last maxCounted keys seen. A flood of new keys therefore builds none.
	busyAfter  = 64
	maxCounted = 4096
)

// A Verifier gives the verdict of [PublicKey.Verify], in a third of the time for
// keys that it sees often. It is safe for concurrent use, and holds at most 43 MB.
//
// Ed25519 accepts (R, S) if R is the encoding of [S]B - [k]A. The standard check
// finds that point by some 250 doublings; with the multiples of B and of A in
// tables, 75 additions do. Each signature still gets its own equation.
type Verifier struct {
	tables *lru.Cache[PublicKey, *table]
	counts *lru.Cache[PublicKey, *atomic.Int32]
}

// A Check is one signature to verify, and its verdict.
type Check struct {
	Key                PublicKey
	Message, Signature []byte
	Valid              bool
}

// NewVerifier returns a Verifier that has seen no key.
func NewVerifier() *Verifier {
	tables, _ := lru.New[PublicKey, *table](maxTables) // fails only for a size below 1
	counts, _ := lru.New[PublicKey, *atomic.Int32](maxCounted)
	return &Verifier{tables, counts}
}

// Verify sets Valid in each check. A few at a time share the cost of encoding.
func (v *Verifier) Verify(checks []Check) {
	pending, points := make([]*Check, 0, len(checks)), make([]point, 0, len(checks))
	for i := range checks {
		c := &checks[i]
		if minusA, ok := v.tables.Get(c.Key); !ok {
			if c.Valid = c.Key.Verify(c.Message, c.Signature); c.Valid {
				v.count(c.Key)
			}
		} else if r, ok := expectedR(minusA, c); ok {
			pending, points = append(pending, c), append(points, r)
		} else {
			c.Valid = false
		}
	}
	normalize(points)
	for i, c := range pending {
		c.Valid = bytes.Equal(points[i].encode(), c.Signature[:32])
	}
}

func (v *Verifier) count(key PublicKey) {
	if count, ok := v.counts.Get(key); !ok {
		v.counts.Add(key, new(atomic.Int32))
	} else if count.Add(1) == busyAfter {
		a, _ := new(edwards25519.Point).SetBytes(key.point[:]) // a PublicKey is a point
		v.tables.Add(key, newTable(a.Negate(a), keyWindow))
		v.counts.Remove(key)
	}
}

var baseTable = sync.OnceValue(func() *table { return newTable(edwards25519.NewGeneratorPoint(), baseWindow) })

// expectedR returns [S]B - [k]A, unless the signature's form rules it out.
func expectedR(minusA *table, c *Check) (point, bool) {
	var s, k edwards25519.Scalar
	if !c.Key.admits(c.Signature) {
		return point{}, false
	}
	if _, err := s.SetCanonicalBytes(c.Signature[32:]); err != nil {
		return point{}, false
	}
	hash := sha512.New()
	hash.Write(c.Signature[:32])
	hash.Write(c.Key.point[:])
	hash.Write(c.Message)
	_, _ = k.SetUniformBytes(hash.Sum(make([]byte, 0, sha512.Size))) // takes any 64 bytes
	r := pointOf(edwards25519.NewIdentityPoint())
	baseTable().addMultiple(&r, &s)
	minusA.addMultiple(&r, &k)
	return r, true
}
