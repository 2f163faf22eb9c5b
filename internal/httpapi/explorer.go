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

// SignInLink returns a new link to the explorer. It carries the log key too, so that the
// browser has that from the operator and not from the server.
func (s *Server) SignInLink() (api.SignInLink, error) {
	code, expires, err := s.tokens.NewCode(time.Now())
	fragment := url.Values{"code": {code}, "key": {s.Ledger.Info().LogKey}}.Encode()
	return api.SignInLink{Link: s.url + "/explorer/#/signin?" + fragment, ExpiresAt: expires}, err
}

func (s *Server) createLink(c *call) error {
	if err := c.params.Err(); err != nil {
		return err
	}
	link, err := s.SignInLink()
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusCreated, link)
}

func (s *Server) signIn(c *call) error {
	request, err := readRequest[struct {
		Code string `json:"code"`
	}](s, c, `{"code": "…"}`)
	if err != nil {
		return err
	}
	session, err := s.tokens.SignIn(request.Code, time.Now())
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusCreated, session)
}

func (s *Server) signOut(c *call) error {
	return answer(c, func() (struct{}, error) {
		if c.token == nil { // reads may be public
			return struct{}{}, nil
		}
		return struct{}{}, s.tokens.SignOut(c.token)
	})
}

func (s *Server) witnesses(c *call) error {
	return answer(c, func() (api.Witnesses, error) { return s.Witnesses.Status(), nil })
}
