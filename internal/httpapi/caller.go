package httpapi

import (
	"bytes"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/internal/httpapi/fair"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// enter lets an admitted request in, before any of its body is read.
func (s *Server) enter(c *call) error {
	if c.caller.ID == "" {
		c.caller = fair.Caller{ID: networkOf(s.addressOf(c.r)).String(), Tokenless: true}
	}
	if err := s.spend(c, 0, 1); err != nil || slices.Contains(probes, c.route.pattern) {
		return err
	}
	if err := c.takePlace(s.load.requests); err != nil || c.route.method != http.MethodGet {
		return err // a body gets its turn once it has arrived
	}
	return c.turnToRead()
}

// addressOf believes X-Forwarded-For only as far back as trusted proxies have written it.
func (s *Server) addressOf(r *http.Request) netip.Addr {
	address := parseAddress(r.RemoteAddr)
	trusted := func(p netip.Prefix) bool { return p.Contains(address) }
	for hops := strings.Join(r.Header.Values("X-Forwarded-For"), ","); slices.ContainsFunc(s.proxies, trusted); {
		comma := strings.LastIndexByte(hops, ',')
		before := parseAddress(strings.TrimSpace(hops[comma+1:]))
		if !before.IsValid() {
			break
		}
		address, hops = before, hops[:max(comma, 0)]
	}
	return address
}

// parseAddress returns the zero Addr unless text is an address, with or without a port.
func parseAddress(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(text)
	}
	return address.Unmap().WithZone("")
}

// networkOf gives the same for all the addresses that one machine can pick from.
func networkOf(address netip.Addr) netip.Prefix {
	network, _ := address.Prefix(min(address.BitLen(), 64)) // the length is within the address
	return network
}

// spend raises what the request counts for against its token's rate, from paid to cost.
func (s *Server) spend(c *call, paid, cost int) error {
	if c.token == nil || c.token.Rate == 0 {
		return nil
	}
	if c.retryAfter = s.tokens.Spend(c.token, paid, cost, time.Now()); c.retryAfter == 0 {
		return nil
	}
	return problem.New(problem.RateLimited, "this token is limited to %d requests a second, and each action of a batch counts as one; retry in %d s", c.token.Rate, seconds(c.retryAfter))
}

// spendOnBatch counts the actions without parsing them.
func (s *Server) spendOnBatch(c *call, body []byte) error {
	if c.token.Rate == 0 {
		return nil
	}
	actions := 0
	for splitter := schema.NewSplitter(bytes.NewBuffer(body)); actions < schema.MaxBatch; actions++ {
		if _, err := splitter.Next(); err != nil {
			break
		}
	}
	return s.spend(c, 1, max(actions, 1))
}

// seconds rounds up, to 1 or more.
func seconds(d time.Duration) int { return max(int((d+time.Second-1)/time.Second), 1) }
