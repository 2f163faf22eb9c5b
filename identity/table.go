package identity

import (
	"encoding/binary"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"
)

const (
	keyWindow  = 6
	baseWindow = 8
	// A scalar has 253 bits, and its signed digits may carry into one more.
	scalarBits = 254
	maxRows    = (scalarBits + keyWindow - 1) / keyWindow
)

// A point is (x/z, y/z) on the curve, with t = xy/z.
type point struct{ x, y, z, t field.Element }

func pointOf(p *edwards25519.Point) point {
	x, y, z, t := p.ExtendedCoordinates()
	return point{*x, *y, *z, *t}
}

// A term is a point with z = 1, in the form that is cheapest to add.
type term struct{ yPlusX, yMinusX, xy2d field.Element }

// add is the addition of RFC 8032, section 5.1.4, which holds for any two points.
func (p *point) add(q *term, negate bool) {
	plus, minus := &q.yPlusX, &q.yMinusX
	var a, b, c, d, e, f, g, h field.Element
	if c.Multiply(&p.t, &q.xy2d); negate {
		plus, minus = minus, plus
		c.Negate(&c)
	}
	a.Multiply(a.Subtract(&p.y, &p.x), minus)
	b.Multiply(b.Add(&p.y, &p.x), plus)
	d.Add(&p.z, &p.z)
	p.x.Multiply(e.Subtract(&b, &a), f.Subtract(&d, &c))
	p.y.Multiply(g.Add(&d, &c), h.Add(&b, &a))
	p.t.Multiply(&e, &h)
	p.z.Multiply(&f, &g)
}

// normalize divides each point's x and y by its z, with one inversion for all.
// No z is zero, so no point can spoil another.
func normalize(points []point) {
	if len(points) == 0 {
		return
	}
	before := make([]field.Element, len(points)) // the product of the earlier z
	product := new(field.Element).One()
	for i := range points {
		before[i] = *product
		product.Multiply(product, &points[i].z)
	}
	product.Invert(product)
	for i := len(points) - 1; i >= 0; i-- {
		p, inverse := &points[i], before[i].Multiply(&before[i], product)
		product.Multiply(product, &p.z)
		p.x.Multiply(&p.x, inverse)
		p.y.Multiply(&p.y, inverse)
	}
}

// encode returns the canonical bytes of a point that has been normalized.
func (p *point) encode() []byte {
	encoded := p.y.Bytes()
	encoded[31] |= byte(p.x.IsNegative() << 7)
	return encoded
}

// A table holds multiples of a point P: row i has 1, 2, 3… times 2^(window×i) × P.
// Looking one up leaks the scalar through timing, which is fine for public ones.
type table struct {
	window, rows, width int
	terms               []term
}

func newTable(p *edwards25519.Point, window int) *table {
	t := &table{window: window, rows: (scalarBits + window - 1) / window, width: 1 << (window - 1)}
	points, unit := make([]point, 0, t.rows*t.width), new(edwards25519.Point).Set(p)
	for range t.rows {
		multiple := edwards25519.NewIdentityPoint()
		for range t.width {
			points = append(points, pointOf(multiple.Add(multiple, unit)))
		}
		unit.Add(multiple, multiple)
	}
	normalize(points)
	var twoD field.Element // d = -121665/121666
	twoD.Invert(twoD.Mult32(twoD.One(), 121666))
	twoD.Negate(twoD.Mult32(&twoD, 2*121665))
	t.terms = make([]term, len(points))
	for i := range points {
		p, q := &points[i], &t.terms[i]
		q.yPlusX.Add(&p.y, &p.x)
		q.yMinusX.Subtract(&p.y, &p.x)
		q.xy2d.Multiply(q.xy2d.Multiply(&p.x, &p.y), &twoD)
	}
	return t
}

// addMultiple adds [scalar]P to sum. It writes the scalar in signed digits, which
// halves the table, and fetches all terms first, so that their cache misses overlap.
func (t *table) addMultiple(sum *point, scalar *edwards25519.Scalar) {
	var bits [33]byte
	var digits [maxRows]int
	var terms [maxRows]term
	copy(bits[:], scalar.Bytes())
	radix, carry := 2*t.width, 0
	for i := range t.rows {
		at := i * t.window
		digit := int(binary.LittleEndian.Uint16(bits[at/8:]))>>(at%8)&(radix-1) + carry
		carry = (digit + t.width - 1) >> t.window
		digits[i] = digit - carry*radix
	}
	for i, digit := range digits[:t.rows] {
		terms[i] = t.terms[i*t.width+max(digit, -digit, 1)-1]
	}
	for i, digit := range digits {
		if digit != 0 {
			sum.add(&terms[i], digit < 0)
		}
	}
}
