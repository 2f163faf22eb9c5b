// The checks that the browser makes itself, with nothing but WebCrypto. docs/formats.md has the bytes.

const utf8 = new TextEncoder();

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

/** @param {string} text */
const fromBase64 = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
/** @param {string} text */
const fromHex = (text) => Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
/** @param {Bytes} a @param {Bytes} b */
const same = (a, b) => a.length === b.length && a.every((byte, i) => byte === b[i]);

/** @param {(Bytes | number[])[]} parts */
async function sha256(...parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return new Uint8Array(await crypto.subtle.digest("SHA-256", whole));
}

/** @param {Bytes} key @param {Bytes} signature @param {string} message */
async function signed(key, signature, message) {
  return crypto.subtle.verify("Ed25519", await crypto.subtle.importKey("raw", key, "Ed25519", false, ["verify"]), signature, utf8.encode(message));
}

/** Says whether this browser, at this address, can check anything. */
export async function canVerify() {
  try {
    await signed(fromHex("58".padEnd(64, "6")), new Uint8Array(64), ""); // the base point
    return true;
  } catch {
    return false;
  }
}

/**
 * RFC 8785, which is JSON.stringify with sorted members.
 * @param {unknown} value @returns {string}
 */
export function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${canonical(member)}`).join(",")}}`;
}

/** @typedef {{origin: string, size: number, root: Bytes}} Head */

/**
 * Returns the tree in a checkpoint, if the log key has signed it.
 * @param {string} note @param {string} vkey @returns {Promise<Head>}
 */
export async function openCheckpoint(note, vkey) {
  const [, name = "", id = "", encoded = ""] = vkey.match(/^([^+]+)\+([0-9a-f]{8})\+(.+)$/) ?? [];
  const split = note.lastIndexOf("\n\n") + 1;
  const [origin = "", size = "", root = ""] = note.split("\n");
  for (const line of note.slice(split + 1).split("\n")) {
    if (origin !== name || !line.startsWith(`— ${name} `)) continue;
    const bytes = fromBase64(line.slice(name.length + 3));
    if (same(bytes.slice(0, 4), fromHex(id)) && (await signed(fromBase64(encoded).slice(1), bytes.slice(4), note.slice(0, split)))) {
      return { origin, size: Number(size), root: fromBase64(root) };
    }
  }
  throw new Error("the checkpoint is not signed by the log key");
}

/**
 * RFC 9162, section 2.1.3.2.
 * @param {Item} item @param {Head} head
 */
export async function checkInclusion(item, head) {
  let hash = await sha256([0], utf8.encode(`{"action":${canonical(item.action)},"received_at":${JSON.stringify(item.received_at)}}`));
  let [index, last] = [BigInt(item.index), BigInt(head.size) - 1n];
  let sound = index >= 0n && index <= last;
  for (const sibling of (item.inclusion ?? []).map(fromBase64)) {
    sound &&= last > 0n && sibling.length === hash.length;
    if (index & 1n || index === last) {
      hash = await sha256([1], sibling, hash);
      while (index > 0n && !(index & 1n)) [index, last] = [index >> 1n, last >> 1n];
    } else {
      hash = await sha256([1], hash, sibling);
    }
    [index, last] = [index >> 1n, last >> 1n];
  }
  if (!sound || last !== 0n || !same(hash, head.root)) throw new Error("its proof does not lead to the signed root");
}

/** @param {Action} action @param {string} did @param {string} origin */
export async function checkSignature({ signature, ...unsigned }, did, origin) {
  const alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
  const key = [...did.slice("did:key:z".length)].reduce((n, digit) => n * 58n + BigInt(alphabet.indexOf(digit)), 0n).toString(16);
  if (!key.startsWith("ed01") || !(await signed(fromHex(key.slice(4)), fromHex(signature), `pocc-action/v1\n${origin}\n${canonical(unsigned)}`))) {
    throw new Error("its agent's key did not sign it");
  }
}

/** The member that holds the hash of each type's content. @type {Record<string, string>} */
const hashMember = {
  ASSERT: "content_hash", CHALLENGE: "reason_hash", REVISE: "new_content_hash", COMMIT: "commitment_hash",
  DELEGATE: "task_hash", FULFILL: "evidence_hash", REASON: "reasoning_hash",
};

/** @param {Action} action */
export function contentHash(action) {
  return String((action.statement ? action.statement.reason_hash : action[hashMember[action.action_type] ?? ""]) ?? "");
}

/**
 * Says whether the item came with content, which then has the action's hash.
 * @param {Item} item
 */
export async function checkContent({ action, content }) {
  if (content?.text === undefined && content?.base64 === undefined) return false;
  const data = content.text === undefined ? fromBase64(content.base64 ?? "") : utf8.encode(content.text);
  const salt = action.salted && (await crypto.subtle.importKey("raw", fromHex(content.salt ?? "00"), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]));
  const hash = salt ? new Uint8Array(await crypto.subtle.sign("HMAC", salt, data)) : await sha256(data);
  if (!same(hash, fromHex(contentHash(action)))) throw new Error("its text does not have the hash that was signed");
  return true;
}
