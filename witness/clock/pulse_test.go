package clock_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

// nist joins files of real data, which are not part of the repository.
func nist(t *testing.T, names ...string) (joined []byte) {
	t.Helper()
	for _, name := range names {
		file, err := os.ReadFile(filepath.Join("..", "..", "..", "shared", "data", "nist", name))
		if errors.Is(err, fs.ErrNotExist) {
			t.Skipf("the real pulses are not here: %v", err)
		}
		must.Do(t, err)
		joined = append(append(joined, file...), '\n')
	}
	return joined
}

func pool(pem []byte) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	return roots
}

// wantError expects a failure that says text, and is not merely a lack of trust.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || errors.Is(err, clock.ErrUntrusted) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

const intermediate, root = "digicert-g2-intermediate.pem", "digicert-global-root-g2.pem"

func TestRealPulses(t *testing.T) {
	for _, c := range []struct {
		file, certificate, root, time string
		chain, index                  uint64
	}{
		{"chain1-pulse-1.json", "chain1-cert.pem", "chain1-cert.pem", "2018-07-23T19:26:00Z", 1, 1}, // the data lack its issuer
		{"chain2-pulse-1484768.json", "cert-e692b0f6.pem", root, "2025-09-02T18:13:00Z", 2, 1484768},
		{"chain2-pulse-1484769.json", "cert-528943a5.pem", root, "2025-09-02T18:21:00Z", 2, 1484769},
		{"chain2-pulse-1859120.json", "cert-528943a5.pem", root, "2026-07-14T11:51:00Z", 2, 1859120},
		{"chain2-pulse-1860313.json", "cert-528943a5.pem", root, "2026-07-15T07:44:00Z", 2, 1860313},
	} {
		t.Run(c.file, func(t *testing.T) {
			file, certificate, roots := nist(t, c.file), nist(t, c.certificate, intermediate), pool(nist(t, c.root))
			p := must.Get(clock.VerifyPulse(file, certificate, roots))(t)
			if p.Chain != c.chain || p.Index != c.index || p.Time.Format(time.RFC3339) != c.time || len(p.Output) != 128 || !bytes.Contains(file, []byte(p.Output)) {
				t.Errorf("got %+v", p)
			}
			// The last digit of each value changes in turn. Of the URIs only the pulse's own, the first, is signed.
			changed := 0
			for i, at := range regexp.MustCompile(`"(\w+)" ?: ?(?:"[^"]*([0-9a-fA-F])Z?"|\d*(\d))`).FindAllSubmatchIndex(file, -1) {
				name, digit := string(file[at[2]:at[3]]), max(at[4], at[6])
				if name == "uri" && i > 0 {
					continue
				}
				altered := slices.Clone(file)
				if altered[digit] = '1'; file[digit] == '1' {
					altered[digit] = '2'
				}
				if _, err := clock.VerifyPulse(altered, certificate, roots); err == nil || errors.Is(err, clock.ErrUntrusted) {
					t.Errorf("with another %s: %v", name, err)
				}
				changed++
			}
			if changed != 21 {
				t.Errorf("changed %d fields, want the 19 that are signed, the signature and the output", changed)
			}
			_, err := clock.VerifyPulse(bytes.Replace(file, []byte(`"hour"`), []byte(`"day"`), 1), certificate, roots)
			wantError(t, err, "listValues")
		})
	}
}

func TestRealCertificates(t *testing.T) {
	file, leaf := nist(t, "chain2-pulse-1484769.json"), nist(t, "cert-528943a5.pem")
	// The beacon's previous certificate was still valid then.
	_, err := clock.VerifyPulse(file, nist(t, "cert-e692b0f6.pem"), pool(nist(t, intermediate)))
	wantError(t, err, "not the one that the pulse names")
	must.Get(clock.VerifyPulse(file, leaf, pool(nist(t, intermediate))))(t)
	if _, err := clock.VerifyPulse(file, leaf, pool(nist(t, root))); !errors.Is(err, clock.ErrUntrusted) {
		t.Errorf("without the intermediate: %v", err)
	}
}

func TestPulseCertificate(t *testing.T) {
	beacon := clocktest.NewSigner(t, x509.Certificate{DNSNames: []string{"engine.beacon.nist.gov"}})
	site := clocktest.NewSigner(t, x509.Certificate{DNSNames: []string{"shop.example"}})
	now, own := time.Now(), clocktest.PEM(beacon.Certificate)
	for name, c := range map[string]struct {
		file, certificate []byte
		want              string
	}{
		"expired":         {beacon.Pulse(t, now.AddDate(2, 0, 0)), own, "not valid"},
		"not yet valid":   {beacon.Pulse(t, now.AddDate(-2, 0, 0)), own, "not valid"},
		"of another site": {site.Pulse(t, now), clocktest.PEM(site.Certificate), "not valid for engine.beacon.nist.gov"},
		"not PEM":         {beacon.Pulse(t, now), beacon.Certificate.Raw, "not PEM"},
		"no pulse":        {[]byte(`{}`), own, "not a beacon's"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := clock.VerifyPulse(c.file, c.certificate, pool(clocktest.PEM(beacon.Root, site.Root)))
			wantError(t, err, c.want)
		})
	}
	// A root that comes with the pulse is not trusted for that.
	p, err := clock.VerifyPulse(beacon.Pulse(t, now), clocktest.PEM(beacon.Certificate, beacon.Root), site.Roots)
	if !errors.Is(err, clock.ErrUntrusted) || p.Index != clocktest.PulseIndex {
		t.Errorf("under another root: %+v, %v", p, err)
	}
}
