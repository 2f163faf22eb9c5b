package api

// A Scope is something that a token lets its holder do.
type Scope string

// The scopes.
const (
	ScopeAppend  Scope = "append"
	ScopeRead    Scope = "read"
	ScopeContent Scope = "content"
	ScopeMetrics Scope = "metrics"
	ScopeAdmin   Scope = "admin" // everything
)

// Scopes lists every scope.
var Scopes = []Scope{ScopeAppend, ScopeRead, ScopeContent, ScopeMetrics, ScopeAdmin}

// A Grant is the body of POST /v1/tokens: what a new token may do.
type Grant struct {
	// Name reminds people who holds the token.
	Name   string  `json:"name"`
	Scopes []Scope `json:"scopes"`
	// Agents, if there are any, are the only ones for whom it may append.
	Agents []string `json:"agents,omitempty"`
	// Rate, unless it is 0, limits its requests a second. Each action of a batch counts as one.
	Rate int `json:"rate,omitzero"`
}

// A Token describes a bearer token.
type Token struct {
	ID string `json:"id"`
	Grant
	CreatedAt Time `json:"created_at"`
	// CreatedBy is the id of the token that made this one, or that made its invitation. A token
	// outlives its maker.
	CreatedBy string `json:"created_by,omitzero"`
	// CreatedLocally says that it was made on the ledger's folder or database, by no token. The maker of
	// a token that has neither this nor CreatedBy is unknown.
	CreatedLocally bool `json:"created_locally,omitzero"`
	// Secret is the token itself. It is given once, when the token is created.
	Secret string `json:"token,omitzero"`
}

// A CredentialKind says what a credential is.
type CredentialKind string

// The kinds of credential. All but a token are a [Temporary].
const (
	KindToken      CredentialKind = "token"
	KindLink       CredentialKind = "link"
	KindSession    CredentialKind = "session"
	KindInvitation CredentialKind = "invitation"
)

// A Temporary describes a sign-in link, a session or an invitation. It is revoked by its id, as a
// token is, and it ends with the token that made it.
type Temporary struct {
	ID   string         `json:"id"`
	Kind CredentialKind `json:"kind"`
	// Agent is the name that an invitation may register.
	Agent     string `json:"agent_id,omitzero"`
	CreatedAt Time   `json:"created_at"`
	ExpiresAt Time   `json:"expires_at"`
	// CreatedBy is a token's id. It is empty for a link that the server printed, and for its session.
	CreatedBy string `json:"created_by,omitzero"`
}

// Tokens is the answer to GET /v1/tokens.
type Tokens struct {
	Items     []Token     `json:"items"`
	Temporary []Temporary `json:"temporary,omitempty"`
}

// A Revocation is the answer to DELETE /v1/tokens/{id}. The tokens that it lists stay valid.
type Revocation struct {
	ID   string         `json:"revoked"`
	Kind CredentialKind `json:"kind"`
	// Descendants were made by the revoked token, or by a token that it made, and so on.
	Descendants []Token `json:"descendants,omitempty"`
	// UnknownMaker may descend from it too. It is empty unless the revoked token was an admin's.
	UnknownMaker []Token `json:"unknown_maker,omitempty"`
	// NotChecked, if set, says why the two lists may lack some tokens.
	NotChecked string `json:"not_checked,omitzero"`
}

// A SignInLink is the answer to POST /v1/links. It opens the explorer, once.
type SignInLink struct {
	ID        string `json:"id"`
	Link      string `json:"link"`
	ExpiresAt Time   `json:"expires_at"`
}

// A SignIn is the body of POST /v1/sessions. It has the code of a link, or else a token.
type SignIn struct {
	Code  string `json:"code,omitzero"`
	Token string `json:"token,omitzero"`
}

// A Session is the answer to POST /v1/sessions. Its token can read, and cannot write.
type Session struct {
	Token     string `json:"token"`
	ExpiresAt Time   `json:"expires_at"`
}
