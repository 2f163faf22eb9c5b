package bench_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// startRekor starts Rekor v2 on POSIX storage, and returns its ports for HTTP and for gRPC. It is
// sent each action's digest and a signature of that, in Ed25519ph.
func startRekor(b *testing.B, flags []string) (httpPort, grpcPort string) {
	dir := b.TempDir()
	must.Do(b, os.WriteFile(filepath.Join(dir, "key.pem"), keyOf(0).PEM(), 0o600))
	var ports [3]string // it cannot choose its own
	var held [3]net.Listener
	for i := range ports {
		held[i] = must.Get(net.Listen("tcp", "127.0.0.1:0"))(b)
		_, ports[i], _ = net.SplitHostPort(held[i].Addr().String())
	}
	must.Do(b, errors.Join(held[0].Close(), held[1].Close(), held[2].Close()))
	program := build(b, "rekor", "rekor", "github.com/sigstore/rekor-tiles/v2/cmd/rekor-server/posix")
	start(b, `starting HTTP proxy`, program, append([]string{
		"serve", "--storage-dir", filepath.Join(dir, "log"), "--signer-filepath", filepath.Join(dir, "key.pem"), "--hostname", "bench.example",
		"--http-address", "127.0.0.1", "--grpc-address", "127.0.0.1", "--http-port", ports[0], "--grpc-port", ports[1], "--http-metrics-port", ports[2],
	}, flags...)...)
	return ports[0], ports[1]
}

var rekorKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func signForRekor(action *schema.Signed) (digest, signature, public []byte) {
	sum := sha512.Sum512(action.Bytes())
	signature, _ = rekorKey.Sign(nil, sum[:], crypto.SHA512) // the digest has the right length
	public, _ = x509.MarshalPKIXPublicKey(rekorKey.Public())
	return sum[:], signature, public
}

// rekorJSON sends over HTTP/1.1, as to the others.
func rekorJSON(b *testing.B, streams int, flags ...string) sender {
	port, _ := startRekor(b, flags)
	transport, encode := &http.Transport{MaxIdleConnsPerHost: streams}, base64.StdEncoding.EncodeToString
	b.Cleanup(transport.CloseIdleConnections)
	return sender{streams, 1, func(actions []*schema.Signed) func() error {
		digest, signature, public := signForRekor(actions[0])
		body := fmt.Appendf(nil, `{"hashedRekordRequestV002":{"digest":%q,"signature":{"content":%q,"verifier":{"publicKey":{"rawBytes":%q},"keyDetails":"PKIX_ED25519_PH"}}}}`,
			encode(digest), encode(signature), encode(public))
		return func() error {
			return request(transport, http.MethodPost, "http://127.0.0.1:"+port+"/api/v2/log/entries", "", body, io.Discard)
		}
	}}
}

// rekor sends over gRPC, which spares it its own gateway from JSON.
func rekor(b *testing.B, streams int, flags ...string) sender {
	_, port := startRekor(b, flags)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	b.Cleanup(transport.CloseIdleConnections)
	return sender{streams, 1, func(actions []*schema.Signed) func() error {
		frame := hashedRekord(signForRekor(actions[0]))
		return func() error {
			return callGRPC(transport, "http://127.0.0.1:"+port+"/dev.sigstore.rekor.v2.Rekor/CreateEntry", frame)
		}
	}}
}

// hashedRekord returns a CreateEntryRequest in its gRPC frame.
func hashedRekord(digest, signature, public []byte) []byte {
	const keyDetails, ed25519ph = 3, 8
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	verifier := field(2, field(1, field(1, public)), protowire.AppendVarint(protowire.AppendTag(nil, keyDetails, protowire.VarintType), ed25519ph))
	message := field(1, field(1, digest), field(2, field(1, signature), verifier))
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func callGRPC(transport http.RoundTripper, url string, frame []byte) error {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(frame))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/grpc")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.Trailer.Get("Grpc-Status") != "0" {
		err = fmt.Errorf("rekor has refused: %s%s", response.Header.Get("Grpc-Message"), response.Trailer.Get("Grpc-Message"))
	}
	return err
}
