package modeltest

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// A key is one that the log has bound or revoked.
type key struct {
	api.Key
	// theft is the revocation that gave StolenSince.
	theft string
}

func isDID(agent string) bool { return strings.HasPrefix(agent, "did:key:") }

func (m *model) placeOf(did string) int {
	return slices.IndexFunc(m.keys, func(k key) bool { return k.Key.Key == did })
}

func (m *model) key(did string) key {
	if i := m.placeOf(did); i >= 0 {
		return m.keys[i]
	}
	return key{Key: api.Key{Key: did}}
}

// keysOf returns all the keys that an agent has had, oldest first.
func (m *model) keysOf(agent string) (keys []api.Key) {
	if isDID(agent) {
		return []api.Key{m.key(agent).Key}
	}
	for _, k := range m.keys {
		if k.Name == agent {
			keys = append(keys, k.Key)
		}
	}
	return keys
}

// keyOf returns an agent's newest key, revoked or not.
func (m *model) keyOf(agent string) string {
	if keys := m.keysOf(agent); keys != nil {
		return keys[len(keys)-1].Key
	}
	return ""
}

func (m *model) active(agent string) bool {
	k := m.key(m.keyOf(agent))
	return k.RevokedBy == "" && (k.Name == agent || isDID(agent) && k.Name == "")
}

func (m *model) agent(id string) api.Agent {
	return api.Agent{ID: id, Active: m.active(id), Keys: m.keysOf(id)}
}

// namedAgents are in the order of their first keys.
func (m *model) namedAgents() (agents []api.Agent) {
	for _, k := range m.keys {
		if k.Name != "" && m.keysOf(k.Name)[0] == k.Key {
			agents = append(agents, m.agent(k.Name))
		}
	}
	return agents
}

// fresh reports whether a key may be bound.
func (m *model) fresh(did string) bool { return did != m.authority && m.placeOf(did) < 0 }

func possessionMessage(name, did string) []byte {
	return []byte("pocc-key/v1\n" + origin + "\n" + name + "\n" + did)
}

func possessed(s *schema.Statement, name string) bool {
	public, _ := identity.ParseDID(s.Key)
	signature, _ := hex.DecodeString(s.Possession)
	return public.Verify(possessionMessage(name, s.Key), signature)
}

func (m *model) bind(e *entry, name string) {
	recovery := e.Statement.Type == schema.KeyBind && m.keyOf(name) != ""
	m.keys = append(m.keys, key{Key: api.Key{Key: e.Statement.Key, Name: name, BoundBy: e.ID, Index: uint64(e.index), Recovery: recovery}})
}

func (m *model) revoke(a *action) {
	s := a.Statement
	if m.placeOf(s.Key) < 0 {
		m.keys = append(m.keys, m.key(s.Key))
	}
	k := &m.keys[m.placeOf(s.Key)]
	if k.RevokedBy == "" {
		k.RevokedBy = a.ID
	}
	if since := instant(s.StolenSince).UTC(); s.StolenSince != "" && (k.theft == "" || since.Before(k.StolenSince.Time)) {
		k.StolenSince.Time, k.theft = since, a.ID
	}
}
