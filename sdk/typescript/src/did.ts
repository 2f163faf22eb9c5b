import { createPublicKey, type KeyObject } from "node:crypto";
import { PoccError } from "./errors.js";

const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const PREFIX = "did:key:z";
const ED25519 = "ed01";

export function publicKeyFrom(raw: Buffer): KeyObject {
  return createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: raw.toString("base64url") } });
}

export function didOf(key: KeyObject): string {
  const raw = createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32);
  let digits = "";
  for (let n = BigInt(`0x${ED25519}${raw.toString("hex")}`); n > 0n; n /= 58n) digits = BASE58.charAt(Number(n % 58n)) + digits;
  return PREFIX + digits;
}

export function publicKeyOf(did: string): KeyObject {
  let n = 0n;
  if (/^did:key:z[1-9A-HJ-NP-Za-km-z]{47}$/.test(did)) {
    for (const digit of did.slice(PREFIX.length)) n = n * 58n + BigInt(BASE58.indexOf(digit));
  }
  const hex = n.toString(16);
  if (hex.length !== 68 || !hex.startsWith(ED25519)) throw new PoccError(`${JSON.stringify(did)} is not an Ed25519 did:key`);
  return publicKeyFrom(Buffer.from(hex.slice(ED25519.length), "hex"));
}
