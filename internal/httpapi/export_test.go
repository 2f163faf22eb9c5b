package httpapi

// Routes returns the method and pattern of every route.
func (s *Server) Routes() (routes []string) {
	for _, r := range s.routes {
		routes = append(routes, r.method+" "+r.pattern)
	}
	return routes
}

// FillBodyPool takes all the room for request bodies, until release is called.
// It fails if any is in use.
func (s *Server) FillBodyPool() (release func(), ok bool) {
	return func() { s.bodies.Release(maxBodies) }, s.bodies.TryAcquire(maxBodies)
}
