package httpapi

import (
	"net/http"
	"net/url"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/explorer"
	"github.com/pocc-ledger/pocc/problem"
)

// toExplorer gives a relative address, which holds under whatever path a proxy adds.
func (s *Server) toExplorer(c *call) error {
	if err := c.params.Err(); err != nil {
		return err
	}
	c.w.Header().Set("Location", "explorer/")
	return c.send(http.StatusFound, textType, []byte("The explorer is at explorer/, and GET v1/ledger describes this ledger.\n"))
}

func (s *Server) explorerFile(c *call) error {
	file, contentType, ok := explorer.File(c.wildcard)
	if !ok {
		return problem.New(problem.NotFound, "the explorer has no such file")
	}
	c.w.Header().Set("Content-Security-Policy", explorer.Policy)
	c.w.Header().Set("Referrer-Policy", "no-referrer")
	return answerBytes(c, contentType, func() ([]byte, error) { return file, nil })
}

// SignInLink returns a new link to the explorer, for the operator who runs this process.
func (s *Server) SignInLink() (api.SignInLink, error) { return s.linkBy("") }

// linkBy returns a link that ends with the token whose id is maker. It carries the log key too, so
// that the browser has that from the operator and not from the server.
func (s *Server) linkBy(maker string) (api.SignInLink, error) {
	code, err := s.tokens.NewCode(maker, time.Now())
	fragment := url.Values{"code": {code.Secret}, "key": {s.Ledger.Info().LogKey}}.Encode()
	return api.SignInLink{ID: code.ID, Link: s.url + "/explorer/#/signin?" + fragment, ExpiresAt: code.ExpiresAt}, err
}

func (s *Server) createLink(c *call) error {
	if err := c.params.Err(); err != nil {
		return err
	}
	link, err := s.linkBy(c.token.ID)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusCreated, link)
}

func (s *Server) signIn(c *call) error {
	request, err := readRequest[api.SignIn](s, c, `{"code": "…"} or {"token": "…"}`)
	if err != nil {
		return err
	}
	var session api.Session
	switch {
	case request.Token == "":
		session, err = s.tokens.SignIn(request.Code, time.Now())
	case request.Code == "":
		session, err = s.signInWithToken(request.Token)
	default:
		err = problem.New(problem.BadRequest, "give a code or a token, and not both")
	}
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusCreated, session)
}

func (s *Server) signInWithToken(secret string) (api.Session, error) {
	if _, err := s.authenticate(secret); err != nil {
		return api.Session{}, err
	}
	return s.tokens.SignInWithToken(secret, time.Now())
}

func (s *Server) signOut(c *call) error {
	return answer(c, func() (struct{}, error) { return struct{}{}, s.tokens.SignOut(c.bearer()) })
}

func (s *Server) witnesses(c *call) error {
	return answer(c, func() (api.Witnesses, error) { return s.Witnesses.Status(), nil })
}
