package httpapi

// Scopes returns the scope of every route, by its method and pattern.
func (s *Server) Scopes() map[string]string {
	scopes := map[string]string{}
	for _, r := range s.routes {
		scopes[r.method+" "+r.pattern] = string(r.scope)
	}
	return scopes
}
