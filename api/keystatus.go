package api

// KeyStatus is the answer to GET /api/v1/keys/{key}.
type KeyStatus struct {
	// Key is a did:key.
	Key string `json:"key"`
	// Revoked says that the key has been revoked or replaced, or that a stolen key has rotated to it.
	Revoked bool `json:"key_revoked"`
	// Agent is the name to which the key was bound, if there is one.
	Agent string `json:"agent_id,omitzero"`
}
