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
	// Secret is the token itself. It is given once, when the token is created.
	Secret string `json:"token,omitzero"`
}

// Tokens is the answer to GET /v1/tokens.
type Tokens struct {
	Items []Token `json:"items"`
}

// A SignInLink is the answer to POST /v1/links. It opens the explorer, once.
type SignInLink struct {
	Link      string `json:"link"`
	ExpiresAt Time   `json:"expires_at"`
}

// A Session is the answer to POST /v1/sessions. Its token has the scopes read and content.
type Session struct {
	Token     string `json:"token"`
	ExpiresAt Time   `json:"expires_at"`
}
