import { createHmac, hash, randomBytes } from "node:crypto";
import { EvidenceError, warn } from "./errors.js";
import { bytesOf, plain, stringify } from "./values.js";

const MAX_CONTENT = 8 << 20;
// Escapes can make text six times as long, and a request is at most 16 MiB. Base64 of the largest content is under this.
const MAX_SPELLED = 11 << 20;

/** `salted` and `unsalted` store the content. `hash` sends only its SHA-256. */
export type Storage = "salted" | "unsalted" | "hash";

/** Content as it travels beside an action. */
export interface Content {
  salt?: string;
  text?: string;
  base64?: string;
}

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data);

const hashOf = (data: string | Uint8Array, salt: Buffer | undefined): string => (salt ? createHmac("sha256", salt).update(data).digest("hex") : sha256(data));

const BLOCK = 64;
const inner = Buffer.alloc(BLOCK + (16 << 10), 0x36);
const outer = Buffer.alloc(BLOCK + 32, 0x5c);

/** RFC 2104 in two plain hashes, since an Hmac object takes a tenth of a signature to make and collect. Reads check it against one. */
function quickHashOf(data: string | Uint8Array, salt: Buffer | undefined): string {
  if (!salt || typeof data !== "string" || BLOCK + 3 * data.length > inner.length) return hashOf(data, salt);
  for (let i = 0; i < 32; i++) {
    inner[i] = salt[i]! ^ 0x36;
    outer[i] = salt[i]! ^ 0x5c;
  }
  outer.write(hash("sha256", inner.subarray(0, BLOCK + inner.write(data, BLOCK)), "binary"), BLOCK, "binary");
  return sha256(outer);
}

// One call to the generator costs a tenth of a signature, so salts are drawn in bulk.
let salts = Buffer.alloc(0);
let used = 0;

function newSalt(): Buffer {
  if (used === salts.length) [salts, used] = [randomBytes(32 * 256), 0];
  return salts.subarray(used, (used += 32));
}

/** Returns the hash that an action holds for a value, and what is sent with it. */
export function encode(value: unknown, storage: Storage = "salted"): { hash: string; content?: Content } {
  const data = typeof value === "string" ? value.toWellFormed() : (bytesOf(value) ?? stringify(plain(value)));
  if (storage === "hash") return { hash: sha256(data) };
  const isLong = data.length > MAX_SPELLED / 6;
  if (isLong && Buffer.byteLength(data) > MAX_CONTENT) {
    const digest = sha256(data);
    warn(`content of ${Buffer.byteLength(data)} bytes is over the ledger's 8 MiB, so only its SHA-256 is recorded; keep the bytes elsewhere, under ${digest}`);
    return { hash: digest };
  }
  const salt = storage === "unsalted" ? undefined : newSalt();
  const content: Content = { salt: salt?.toString("hex") };
  if (typeof data === "string" && !(isLong && Buffer.byteLength(JSON.stringify(data)) > MAX_SPELLED)) content.text = data;
  else content.base64 = Buffer.from(data).toString("base64");
  return { hash: quickHashOf(data, salt), content };
}

export const decode = ({ text = "", base64 }: Content): Buffer => (base64 === undefined ? Buffer.from(text) : Buffer.from(base64, "base64"));

export function checkContent(content: Content, expected: string | undefined, salted: boolean): void {
  // HMAC pads its key with zeros, so a salt of any other length could pass too.
  const salt = salted ? Buffer.from(content.salt ?? "", "hex") : undefined;
  if ((salt && salt.length !== 32) || hashOf(decode(content), salt) !== expected) throw new EvidenceError("the content does not have the hash that its action holds");
}
