package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// meetingTimeout is how long a peer may take over the handshake.
const meetingTimeout = 30 * time.Second

type passportTalkCmd struct {
	Address  string    `arg:"" help:"HOST:PORT of the other side, or with --listen your own."`
	Listen   bool      `help:"Wait for one connection."`
	Passport string    `required:"" placeholder:"FILE" help:"Your passport."`
	Key      string    `env:"POCC_KEY" required:"" placeholder:"FILE" help:"Your private key."`
	Peer     agentName `placeholder:"NAME" help:"Talk only to this agent: NAME@ISSUER if you trust several issuers. By default, to any with a passport that holds."`
	Issuer   []source  `sep:"none" placeholder:"URL=POLICY" help:"An issuer whose passports count. Can be repeated. By default, that of --url and --policy."`
	remote
}

func (*passportTalkCmd) Help() string {
	return `Each line of standard input goes to the other side as one message, and each of its messages is printed. It ends when both sides' input has. It fails if the stream is cut before that, or the other's passport is revoked.

Examples:

    poccd passport talk --listen 127.0.0.1:8430 --passport coder.passport --key coder.pem
    echo hello | poccd passport talk 127.0.0.1:8430 --peer coder --passport planner.passport --key planner.pem`
}

func (c *passportTalkCmd) party(ctx context.Context) (p passport.Party, err error) {
	p.Peer = c.Peer.String()
	if p.Key, err = identity.ReadKey(c.Key); err != nil {
		return p, err
	}
	document, err := readDocument(c.Passport)
	if err == nil {
		p.Passport, err = passport.Parse(document)
	}
	if err == nil {
		err = p.Ready()
	}
	if err == nil {
		p.Issuers, err = trusted(&c.remote, c.Issuer, passport.NewClient)
	}
	if err == nil {
		err = p.CheckPeer(ctx)
	}
	return p, err
}

func (c *passportTalkCmd) connect(ctx context.Context, out *console) (net.Conn, error) {
	if !c.Listen {
		return (&net.Dialer{Timeout: meetingTimeout}).DialContext(ctx, "tcp", c.Address)
	}
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	out.notef("Waiting at %s.", listener.Addr())
	return listener.Accept()
}

func (c *passportTalkCmd) Run(ctx context.Context, out *console) error {
	party, err := c.party(ctx)
	if err != nil {
		return err
	}
	stream, err := c.connect(ctx, out)
	if err != nil {
		return err
	}
	defer stream.Close()
	meet := party.Dial
	if c.Listen {
		meet = party.Accept
	}
	_ = stream.SetDeadline(time.Now().Add(meetingTimeout)) // fails only for a closed stream, as the next call will
	conn, err := meet(ctx, stream)
	if err != nil {
		return err
	}
	_ = stream.SetDeadline(time.Time{})
	peer := conn.Peer.Passport
	out.notef("Talking to %s of %s, whose passport %s holds, with a trust score of %v.", peer.Agent, peer.Issuer, peer.ID, conn.Peer.Score)

	if !conn.PeerSignsEnd {
		warn(out, "This peer does not sign the end of its messages, so whether all of them arrive is not checked.")
	}

	sent, received := make(chan error, 1), make(chan error, 1)
	go func() { sent <- sendLines(conn, stream.(*net.TCPConn)) }()
	go func() { received <- printMessages(conn, out) }()
	select {
	case err := <-received:
		if err != nil {
			return err
		}
		return <-sent
	case err := <-sent:
		if err != nil {
			_ = stream.Close() // which ends printMessages
		}
		return cmp.Or(err, <-received)
	}
}

func printMessages(conn *passport.Conn, out *console) error {
	for {
		message, err := conn.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		line := map[string]string{"from": conn.PeerName, "text": string(message)}
		if err := cmp.Or(out.result(line, func() { out.linef("%s", message) }), out.flush()); err != nil {
			return err
		}
	}
}

// sendLines signs the end only if all of the input has been sent.
func sendLines(conn *passport.Conn, stream *net.TCPConn) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, passport.MaxPlaintext)
	for lines.Scan() {
		if err := conn.Send(lines.Bytes()); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if err := conn.End(); err != nil || conn.PeerSignsEnd {
		return err
	}
	return stream.CloseWrite() // it is the only end that such a peer knows
}
