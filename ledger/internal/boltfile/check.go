package boltfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

// The layout of bbolt's file format, version 2, which is in native byte order.
const (
	headerSize   = 16 // of a page: id (8), kind (2), count (2), overflow (4)
	elementSize  = 16
	bucketHeader = 16 // root page (8), sequence (8); if the root is 0, its page follows

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10

	metaRoot, metaFreelist, metaPages = 32, 48, 56
)

var native = binary.NativeEndian

// A checker looks for the damage that no checksum of a record can catch. bbolt
// follows a loop of pages until the process dies, takes a freed page for a
// current one, writes over a page that its freelist wrongly names, and skips
// the records of a page whose count has shrunk. Tx.Check will not do: it reads
// the whole file, and falls into the same loops.
//
// Like [Unseal], a checker reports damage by panicking.
type checker struct {
	file     io.ReaderAt
	pageSize uint64
	used     []bool // by page
}

// A link leads to a page, which must begin with key unless it is a root.
type link struct {
	id  uint64
	key []byte
}

// An element is an entry of a page: a child for a branch, a record for a leaf.
type element struct {
	link
	value  []byte
	bucket bool
}

// check checks the state that the given transaction committed.
func check(file io.ReaderAt, fileSize, pageSize, txID uint64) {
	c := &checker{file: file, pageSize: pageSize}
	meta := c.read(txID%2, 1)
	pages := native.Uint64(meta[metaPages:])
	if pages > fileSize/pageSize {
		panic(Damagef("it is cut short, at %d of %d bytes", fileSize, pages*pageSize))
	}
	c.used = make([]bool, pages)
	c.use(0)
	c.use(1)
	c.freelist(native.Uint64(meta[metaFreelist:]))
	c.tree(native.Uint64(meta[metaRoot:]), true, c.bucket)
}

func expect(ok bool, id uint64, otherwise string) {
	if !ok {
		panic(Damagef("page %d %s", id, otherwise))
	}
}

func (c *checker) read(id, pages uint64) []byte {
	data := make([]byte, pages*c.pageSize)
	_, err := c.file.ReadAt(data, int64(id*c.pageSize))
	expect(!errors.Is(err, io.EOF), id, "is cut short")
	if err != nil {
		panic(readFailure{err})
	}
	return data
}

func (c *checker) use(id uint64) {
	expect(id < uint64(len(c.used)), id, "lies beyond the end")
	expect(!c.used[id], id, "is in use twice, or both in use and free")
	c.used[id] = true
}

// page reads a page that is in use, and takes those into which it overflows.
func (c *checker) page(id uint64) []byte {
	page := c.read(id, 1)
	expect(native.Uint64(page) == id, id, "bears another's number")
	overflow := uint64(native.Uint32(page[12:]))
	for i := range overflow {
		c.use(id + 1 + i)
	}
	if overflow > 0 {
		return c.read(id, 1+overflow)
	}
	return page
}

func kindOf(page []byte) uint16  { return native.Uint16(page[8:]) }
func countOf(page []byte) uint64 { return uint64(native.Uint16(page[10:])) }

func (c *checker) freelist(id uint64) {
	c.use(id)
	page := c.page(id)
	count, ids := countOf(page), page[headerSize:]
	if count == math.MaxUint16 {
		count, ids = native.Uint64(ids), ids[8:]
	}
	expect(kindOf(page) == freelistPage && count <= uint64(len(ids)/8), id, "is not a freelist")
	for i := range count {
		c.use(native.Uint64(ids[8*i:]))
	}
}

// tree checks every branch below root, and the last leaf, which the next write
// will copy. It reads the other leaves only if whole is set. Going level by
// level lets it read each in the order of the file.
func (c *checker) tree(root uint64, whole bool, visit func(element)) {
	for level := []link{{id: root}}; len(level) > 0; {
		for _, l := range level {
			c.use(l.id)
		}
		last, others := level[len(level)-1], level[:len(level)-1]
		kind, edge := c.follow(last, visit)
		if kind == leafPage && !whole {
			return
		}
		slices.SortFunc(others, func(a, b link) int { return cmp.Compare(a.id, b.id) })
		level = nil
		for _, l := range others {
			found, children := c.follow(l, visit)
			expect(found == kind, l.id, "is at the wrong depth")
			level = append(level, children...)
		}
		level = append(level, edge...)
	}
}

// follow returns the children of a branch, or visits the records of a leaf.
func (c *checker) follow(l link, visit func(element)) (kind uint16, children []link) {
	page := c.page(l.id)
	elements, _ := parse(l.id, page)
	expect(len(elements) > 0 || l.key == nil && zeros(page[headerSize:]), l.id, "has lost its records")
	expect(l.key == nil || bytes.Equal(l.key, elements[0].key), l.id, "does not begin where its parent says")
	for _, e := range elements {
		if kindOf(page) == branchPage {
			children = append(children, e.link)
		} else {
			visit(e)
		}
	}
	return kindOf(page), children
}

func zeros(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

func (c *checker) bucket(b element) {
	if !b.bucket || len(b.value) < bucketHeader {
		panic(Damagef("%.32q is not a bucket", b.key))
	}
	visit := func(e element) {
		if e.bucket {
			panic(Damagef("record %.32x is marked as a bucket", e.key))
		}
	}
	if root := native.Uint64(b.value); root != 0 {
		c.tree(root, false, visit)
		return
	}
	page := b.value[bucketHeader:]
	elements, size := parse(0, page)
	if kindOf(page) != leafPage || size != uint64(len(page)) {
		panic(Damagef("bucket %.32q has lost records", b.key))
	}
	for _, e := range elements {
		visit(e)
	}
}

// parse returns the elements of a page, and where the last one ends. bbolt leaves
// no gap after their table or between them, which vouches for the count and for
// each length.
func parse(id uint64, page []byte) (_ []element, end uint64) {
	expect(len(page) >= headerSize && (kindOf(page) == branchPage || kindOf(page) == leafPage), id, "is neither a branch nor a leaf")
	end = headerSize + countOf(page)*elementSize
	expect(end <= uint64(len(page)), id, "counts more than it can hold")
	elements := make([]element, countOf(page))
	for i := range elements {
		e, at := &elements[i], uint64(headerSize+i*elementSize)
		field := func(n uint64) uint64 { return uint64(native.Uint32(page[at+4*n:])) }
		var offset, keySize, valueSize uint64
		if kindOf(page) == branchPage {
			offset, keySize, e.id = field(0), field(1), native.Uint64(page[at+8:])
		} else {
			e.bucket, offset, keySize, valueSize = field(0)&1 != 0, field(1), field(2), field(3)
		}
		expect(at+offset == end && end+keySize+valueSize <= uint64(len(page)), id, "has a record out of place")
		e.key, e.value = page[end:][:keySize], page[end+keySize:][:valueSize]
		expect(i == 0 || bytes.Compare(elements[i-1].key, e.key) < 0, id, "has keys out of order")
		end += keySize + valueSize
	}
	return elements, end
}
