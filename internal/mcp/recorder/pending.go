package recorder

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A request is one that the server has been sent.
type request struct {
	id   jsontext.Value
	call *call // nil for another method
	// cancelled: its task is closed, but the server may answer all the same.
	cancelled bool
	// shared: another request had its id at the same time, so the answer may be the other's.
	shared bool
}

// pending holds the requests that have no answer yet. It holds those of every method, or
// the answer to a ping could pass for the result of a call that has the same id.
type pending struct {
	mu   sync.Mutex
	byID map[string][]*request
}

func (p *pending) add(id jsontext.Value, c *call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := idKey(id)
	r := &request{id: id.Clone(), call: c}
	for _, other := range p.byID[key] {
		other.shared, r.shared = true, true
	}
	// Most servers never answer what was cancelled, so the next answer is taken for the new request's.
	p.byID[key] = append(slices.DeleteFunc(p.byID[key], func(other *request) bool { return other.cancelled }), r)
}

// find returns the place of the oldest request with that very id, or else with one like it.
func find(requests []*request, id jsontext.Value) int {
	return max(0, slices.IndexFunc(requests, func(r *request) bool { return bytes.Equal(r.id, id) }))
}

// answer removes the request that an answer is for. It is the zero request if there is none.
func (p *pending) answer(id jsontext.Value) request {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := idKey(id)
	requests := p.byID[key]
	if len(requests) == 0 {
		return request{}
	}
	i := find(requests, id)
	r := requests[i]
	if p.byID[key] = slices.Delete(requests, i, i+1); len(requests) == 1 {
		delete(p.byID, key)
	}
	return *r
}

// cancel returns the call that a cancellation ends, if any.
func (p *pending) cancel(id jsontext.Value) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.byID[idKey(id)]
	if id == nil || len(requests) == 0 {
		return nil
	}
	r := requests[find(requests, id)]
	if r.cancelled {
		return nil
	}
	r.cancelled = true
	return r.call
}

// open returns the calls that are neither answered nor cancelled.
func (p *pending) open() (calls []*call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, requests := range p.byID {
		for _, r := range requests {
			if r.call != nil && !r.cancelled {
				calls = append(calls, r.call)
			}
		}
	}
	return calls
}
