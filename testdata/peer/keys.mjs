import crypto from "node:crypto";

const PKCS8 = Buffer.from("302e020100300506032b657004220420", "hex");
const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

export const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
export const sign = (key, ...parts) => crypto.sign(null, bytes(...parts), key);
export const verify = (key, signature, ...parts) => crypto.verify(null, bytes(...parts), key, signature);

export const fromSeed = (hex) =>
  crypto.createPrivateKey({ key: bytes(PKCS8, Buffer.from(hex, "hex")), format: "der", type: "pkcs8" });
export const fromSPKI = (der) => crypto.createPublicKey({ key: der, format: "der", type: "spki" });
export const fromRaw = (crv, raw) =>
  crypto.createPublicKey({ key: { kty: "OKP", crv, x: raw.toString("base64url") }, format: "jwk" });
export const raw = (key) => Buffer.from(key.export({ format: "jwk" }).x, "base64url");

export function did(key) {
  let text = "";
  for (let n = BigInt("0xed01" + raw(key).toString("hex")); n > 0n; n /= 58n) text = BASE58[n % 58n] + text;
  return "did:key:z" + text;
}

// RFC 8785. Objects are written by hand, since JavaScript puts members with integer names first.
export function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.keys(value).sort().map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`)}}`;
}

export function demand(ok, complaint) {
  if (!ok) throw new Error(complaint);
}
