// The protocol's bytes in JavaScript. It shares nothing with the Go code and
// uses no package, so that agreement between the two means something.
import { createHash, createHmac, createPrivateKey, createPublicKey, verify } from "node:crypto";

// RFC 8785 is JavaScript's own spelling of numbers and strings, with names
// sorted by UTF-16 code unit, which is what sort() does.
export function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.keys(value).sort().map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`).join(",")}}`;
}

export const sha256 = (data) => createHash("sha256").update(data).digest("hex");

export const contentHash = (data, salt) => (salt ? createHmac("sha256", Buffer.from(salt, "hex")).update(data).digest("hex") : sha256(data));

export const possessionMessage = (origin, name, key) => `pocc-key/v1\n${origin}\n${name}\n${key}`;

export function message(action, origin) {
  const { signature, ...unsigned } = action;
  return `pocc-action/v1\n${origin}\n${canonical(unsigned)}`;
}

export function keyFromSeed(seed) {
  return createPrivateKey({ key: Buffer.from(`302e020100300506032b657004220420${seed}`, "hex"), format: "der", type: "pkcs8" });
}

const base58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

export function didOf(key) {
  let n = BigInt(`0xed01${Buffer.from(key.export({ format: "jwk" }).x, "base64url").toString("hex")}`);
  let digits = "";
  for (; n > 0n; n /= 58n) digits = base58[n % 58n] + digits;
  return `did:key:z${digits}`;
}

export function signedByItsAgent(action, origin) {
  const n = [...action.agent_id.slice("did:key:z".length)].reduce((n, digit) => n * 58n + BigInt(base58.indexOf(digit)), 0n);
  const x = Buffer.from(n.toString(16).slice("ed01".length), "hex").toString("base64url");
  const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
  return verify(null, Buffer.from(message(action, origin)), key, Buffer.from(action.signature, "hex"));
}
