package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/problem"
)

// ErrDown matches a failure to reach a source's server that may end by itself. A refusal is not one.
var ErrDown = errors.New("the server is down or busy")

// OpenServer returns the source that is a data folder in use, with the log from its server. Unless
// config has a token, it uses the one that the server keeps in the folder for backups.
func OpenServer(dir string, config client.Config) (Source, error) {
	conn, err := client.NewConn(config)
	s := &server{dir: dir, config: config, given: conn}
	return Source{Log: s, Dir: dir, server: s}, err
}

// ReportPass tells the source's server, if it has one, that a pass has ended with all copied. The
// server shows the time of that among its metrics.
func (s Source) ReportPass(ctx context.Context) error {
	if s.server == nil {
		return nil
	}
	_, err := s.server.withOwnToken(func(conn *client.Conn) ([]byte, error) {
		return conn.Post(ctx, "v1/backups", "", nil)
	})
	if err != nil {
		return fmt.Errorf("the server could not be told of the pass, so its metric shows an older backup: %w", err)
	}
	return nil
}

// A server is the log of a running ledger. It is safe for concurrent use.
type server struct {
	dir    string
	config client.Config
	// given has the token of config, if there is one.
	given *client.Conn

	mu sync.Mutex
	// own has the token that was last read from the folder.
	own      *client.Conn
	ownToken string
}

// Fetch implements [audit.Source].
func (s *server) Fetch(ctx context.Context, path string) ([]byte, error) {
	fetch := func(conn *client.Conn) ([]byte, error) {
		file, err := conn.Fetch(ctx, path)
		if client.Transient(err) {
			return nil, fmt.Errorf("%w: %w", ErrDown, err)
		}
		return file, err
	}
	if s.config.Token != "" || !strings.HasPrefix(path, "tile/entries/") { // the rest is public
		return fetch(s.given)
	}
	return s.withOwnToken(fetch)
}

// withOwnToken makes a request again if the server has restarted meanwhile, and so has a new token.
func (s *server) withOwnToken(request func(*client.Conn) ([]byte, error)) ([]byte, error) {
	var refused *client.Conn
	var refusal error
	for {
		conn, err := s.ownConn()
		if err != nil {
			return nil, err
		}
		if conn == refused {
			return nil, fmt.Errorf("the server refuses the %s in %s, so it serves another folder: %w",
				auth.BackupFile, s.dir, refusal)
		}
		answer, err := request(conn)
		if !errors.Is(err, problem.Unauthorized) {
			return answer, err
		}
		refused, refusal = conn, err
	}
}

// ownConn returns a connection with the token that is in the folder now.
func (s *server) ownConn() (*client.Conn, error) {
	token, err := shelf.Dir(s.dir).Read(auth.BackupFile)
	if errors.Is(err, fs.ErrNotExist) {
		// It is not wrapped, or it would pass for a tile that is missing.
		return nil, fmt.Errorf("%s has no %s; restart its server, which writes one", s.dir, auth.BackupFile)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own != nil && s.ownToken == string(token) {
		return s.own, nil
	}
	config := s.config
	config.Token = string(token)
	conn, err := client.NewConn(config)
	if err != nil {
		return nil, err
	}
	if s.own != nil {
		s.own.Close()
	}
	s.own, s.ownToken = conn, config.Token
	return conn, nil
}

func (s *server) close() {
	s.given.Close()
	if s.own != nil {
		s.own.Close()
	}
}
