package passport

import (
	"errors"

	"github.com/go-jose/go-jose/v4"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

const jwsType = "agent-passport+jwt"

// JWKS returns the key set with which a JOSE library verifies an authority's passports.
func JWKS(authority identity.PublicKey) jose.JSONWebKeySet {
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: authority.Bytes(), KeyID: authority.DID(), Algorithm: string(jose.EdDSA), Use: "sig"}}}
}

// joseKey makes an identity.Key a jose.OpaqueSigner.
type joseKey struct{ key *identity.Key }

func (k joseKey) Public() *jose.JSONWebKey        { return &JWKS(k.key.Public()).Keys[0] }
func (k joseKey) Algs() []jose.SignatureAlgorithm { return []jose.SignatureAlgorithm{jose.EdDSA} }
func (k joseKey) SignPayload(payload []byte, _ jose.SignatureAlgorithm) ([]byte, error) {
	return k.key.Sign(payload), nil
}

// jws adds the registered claims of a JWT, so that any library enforces the expiry.
func (p Passport) jws(authority *identity.Key) (string, error) {
	payload, err := jcs.Marshal(struct {
		Passport
		Iss string `json:"iss"`
		Sub string `json:"sub"`
		Jti string `json:"jti"`
		Iat int64  `json:"iat"`
		Exp int64  `json:"exp"`
	}{p, p.Issuer, p.Agent, p.ID, schema.Instant(p.IssuedAt).Unix(), schema.Instant(p.ExpiresAt).Unix()})
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: joseKey{authority}}, new(jose.SignerOptions).WithType(jwsType))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// openJWS is payloadOf for a compact JWS. No key in its header is ever looked at.
func openJWS(text string, issuer *identity.PublicKey) ([]byte, error) {
	signed, err := jose.ParseSignedCompact(text, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil || signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != jwsType {
		return nil, errors.New("it is neither JSON nor a compact JWS with the alg EdDSA and the typ " + jwsType)
	}
	if issuer == nil {
		return signed.UnsafePayloadWithoutVerification(), nil
	}
	payload, err := signed.Verify(issuer.Bytes())
	if err != nil {
		return nil, errNotSigned
	}
	return payload, nil
}
