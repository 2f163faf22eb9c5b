// Verifies a passport with a stock library. Usage: node jws.mjs LEDGER-URL ISSUER JWS TIME
import { webcrypto } from "node:crypto";
import { createRemoteJWKSet, jwtVerify } from "jose";

globalThis.crypto ??= webcrypto; // Node 18 lacks it

const [url, issuer, jws, time] = process.argv.slice(2);
const keys = createRemoteJWKSet(new URL("/.well-known/jwks.json", url));
const result = await jwtVerify(jws, keys, {
  issuer,
  algorithms: ["EdDSA"],
  typ: "agent-passport+jwt",
  requiredClaims: ["sub", "jti", "iat", "exp"],
  currentDate: new Date(time),
}).catch(({ code }) => ({ code }));
console.log(JSON.stringify({ payload: result.payload, code: result.code }));
