package interop

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// need skips a test whose programs are absent. CI must have them, or these tests
// could stop running and nobody would know.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		if err == nil && program == "openssl" {
			// LibreSSL and OpenSSL 1.1 cannot sign with Ed25519 from the command line.
			if help, _ := exec.Command(program, "pkeyutl", "-help").CombinedOutput(); !bytes.Contains(help, []byte("-rawin")) {
				err = fmt.Errorf("%s pkeyutl has no -rawin; install OpenSSL 3", program)
			}
		}
		if err != nil && os.Getenv("CI") == "true" {
			t.Fatalf("CI needs %s: %v", program, err)
		}
		if err != nil {
			t.Skipf("this test needs %s: %v", program, err)
		}
	}
}

func run(t *testing.T, stdin []byte, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdin, command.Stderr = bytes.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return stdout
}

func script(t *testing.T, stdin []byte, args ...string) []byte {
	t.Helper()
	return run(t, stdin, "node", append([]string{filepath.Join(testdata, "vectors.mjs")}, args...)...)
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must.Do(t, os.WriteFile(path, data, 0o600))
	return path
}

func opensslKey(t *testing.T) []byte {
	return run(t, nil, "openssl", "genpkey", "-algorithm", "ed25519")
}

func TestTheScriptStillMakesItsVectors(t *testing.T) {
	need(t, "node", "openssl")
	for command, name := range map[string]string{
		"canonical": "canonical.json", "content": "content.json", "possession": "possession.json",
		"node": "actions-node.json", "openssl": "actions-openssl.json",
	} {
		if !reflect.DeepEqual(decode[any](t, script(t, nil, command)), load[any](t, name)) {
			t.Errorf("`node vectors.mjs %s` does not give %s", command, name)
		}
	}
}

func TestOpenSSLReadsOurKeysAndVerifiesOurSignatures(t *testing.T) {
	need(t, "openssl")
	for _, v := range makeVectors(t, hashOf("one"), hashOf("another")).Actions {
		key, s := keyOf(t, v.Seed), must.Get(schema.Parse([]byte(v.Logged)))(t)
		public := run(t, key.PEM(), "openssl", "pkey", "-pubout")
		if got := must.Get(identity.ParsePublicKey(public))(t); got != key.Public() {
			t.Errorf("OpenSSL reads %v as %s", key, got.DID())
		}
		verify := []string{"pkeyutl", "-verify", "-rawin", "-pubin", "-inkey", saved(t, public), "-sigfile", saved(t, s.Signature()), "-in"}
		run(t, nil, "openssl", append(verify, saved(t, s.Message(origin)))...)
		if exec.Command("openssl", append(verify, saved(t, s.Message("another ledger")))...).Run() == nil {
			t.Errorf("OpenSSL accepts %s for another ledger", v.Name)
		}
	}
}

// randomMetadata has numbers of every magnitude, and names from every plane.
func randomMetadata(random *rand.Rand) map[string]any {
	metadata := map[string]any{}
	for range 100 {
		var name strings.Builder
		for range 1 + random.IntN(3) {
			name.WriteRune(random.Int32N([]rune{0x80, 0x10000, 0x110000}[random.IntN(3)]))
		}
		smallest := []int{-30, -1074}[random.IntN(2)]
		metadata[name.String()] = math.Ldexp(2*random.Float64()-1, smallest+random.IntN(53-smallest))
	}
	return metadata
}

func TestNodeVerifiesOurSignatures(t *testing.T) {
	need(t, "node")
	var actions []*schema.Signed
	for _, v := range append(makeVectors(t, hashOf("one"), hashOf("another")).Actions, load[vectorFile](t, "actions-python.json").Actions...) {
		actions = append(actions, must.Get(schema.Parse([]byte(v.Logged)))(t))
	}
	draft, key, random := actions[0].Action, keyOf(t, hashOf("one")), rand.New(rand.NewPCG(1, 2))
	for range 100 {
		draft.Metadata = randomMetadata(random)
		actions = append(actions, must.Get(schema.Sign(draft, key, origin))(t))
	}
	for name, want := range map[string]bool{origin: true, "another.example.com": false} {
		verdicts := decode[[]bool](t, script(t, must.Get(json.Marshal(actions))(t), "verify", name))
		if i := slices.Index(verdicts, !want); i >= 0 || len(verdicts) != len(actions) {
			t.Errorf("for %s, Node gives %d verdicts on %d actions, and %t for action %d", name, len(verdicts), len(actions), !want, i)
		}
	}
}

func TestTheLedgerAcceptsWhatOpenSSLSigns(t *testing.T) {
	need(t, "openssl")
	keyFile := opensslKey(t)
	key := must.Get(identity.ParseKey(keyFile))(t)
	if !bytes.Equal(key.PEM(), bytes.ReplaceAll(keyFile, []byte("\r"), nil)) {
		t.Error("we write OpenSSL's key in another way")
	}
	// Written in canonical form, as a shell script would.
	unsigned := fmt.Sprintf(`{"action_id":"a","action_type":"ASSERT","agent_id":%q,"content_hash":%q,"timestamp":%q}`, key.DID(), hashOf(""), receivedAt)
	message := saved(t, []byte("pocc-action/v1\n"+origin+"\n"+unsigned))
	signature := run(t, nil, "openssl", "pkeyutl", "-sign", "-rawin", "-inkey", saved(t, keyFile), "-in", message)
	call(t, startLedger(t), http.MethodPost, "", fmt.Sprintf(`{"signature":"%x",%s`, signature, unsigned[1:]), 201)
}

func TestTheLedgerAcceptsEveryTypeSignedWithNewKeys(t *testing.T) {
	need(t, "node", "openssl")
	newSeed := func() string {
		block, _ := pem.Decode(opensslKey(t))
		return hex.EncodeToString(must.Get(x509.ParsePKCS8PrivateKey(block.Bytes))(t).(ed25519.PrivateKey).Seed())
	}
	for _, signer := range []string{"node", "openssl"} {
		alice, bob := newSeed(), newSeed()
		file := decode[vectorFile](t, script(t, nil, signer, alice, bob))
		if len(file.Actions) < len(schema.Types) || file.Actions[0].Seed != alice {
			t.Fatalf("%s did not sign each type with the new keys: %v", signer, file)
		}
		checkLedgerLogs(t, file)
	}
}
