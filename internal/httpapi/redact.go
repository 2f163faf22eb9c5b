package httpapi

import "regexp"

// A refusal quotes bad input, and ends up in its caller's logs. These match, in JSON, the
// secrets that can be told by their shape, even if a quotation has cut them short.
var secrets = []*regexp.Regexp{
	regexp.MustCompile(`pocc_[a-z2-7]{20,}`),
	// An Ed25519 key in PKCS #8, which is the one line of its PEM file.
	regexp.MustCompile(`MC4CAQAwBQYDK2VwBCIEI[A-Za-z0-9+/%~]*`),
}

func redact(text []byte) []byte {
	for _, secret := range secrets {
		if secret.Match(text) {
			text = secret.ReplaceAllLiteral(text, []byte("[secret]"))
		}
	}
	return text
}
