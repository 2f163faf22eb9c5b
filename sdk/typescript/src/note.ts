import { hash, type KeyObject, verify } from "node:crypto";
import { publicKeyFrom } from "./did.js";
import { EvidenceError, PoccError } from "./errors.js";
import { type Head, parseHash } from "./merkle.js";
import { fromBase64, fromDecimal } from "./text.js";

const ED25519 = 1;
const COSIGNATURE = 4;
const OTHER_KINDS: Record<number, string> = { 2: "ECDSA", 5: "RFC 6962", 6: "ML-DSA-44" };

export interface Verifier {
  name: string;
  id: string;
  /** One key is one signer, whatever its name or type byte. */
  raw: string;
  key: KeyObject;
}

/** A checkpoint as its note claims it, with no signature checked. */
export interface Note extends Head {
  origin: string;
  text: string;
  signatures: { name: string; id: string; bytes: Buffer }[];
}

const keyId = (name: string, typed: Buffer): string => hash("sha256", Buffer.concat([Buffer.from(`${name}\n`), typed])).slice(0, 8);

export function parseVerifier(role: "log" | "witness", vkey: string): Verifier {
  const [, name = "", id = "", encoded = ""] = /^([^+]+)\+([\da-f]{8})\+(.+)$/i.exec(vkey) ?? [];
  const typed = fromBase64(encoded);
  const kind = typed?.[0];
  if (kind !== undefined && kind !== ED25519 && kind !== COSIGNATURE) {
    throw new PoccError(`the ${role} key ${name} is ${OTHER_KINDS[kind] ?? `of type ${kind}`}, and this SDK verifies only Ed25519; give it a policy without that key`);
  }
  if (typed?.length !== 33) throw new PoccError(`the ${role} key is not a whole verifier key, NAME+ID+BASE64`);
  if (role === "log" && kind === COSIGNATURE) throw new PoccError("the log key is a witness's, which makes only cosignatures");
  if (id.toLowerCase() !== keyId(name, typed)) throw new PoccError(`the ${role} key's id does not fit its name and key; copy the whole verifier key again`);
  // A witness may be listed by its plain key, but it signs under the cosignature's id.
  if (role === "witness") typed[0] = COSIGNATURE;
  return { name, id: keyId(name, typed), raw: typed.toString("hex", 1), key: publicKeyFrom(typed.subarray(1)) };
}

export function parseNote(note: string): Note {
  const split = typeof note === "string" ? note.lastIndexOf("\n\n") : -1;
  if (split < 0 || !note.endsWith("\n")) throw new EvidenceError("not a checkpoint: that is three lines (origin, size and root), an empty line and signatures");
  const text = note.slice(0, split + 1);
  const [origin = "", digits = "", root = ""] = text.split("\n");
  const size = fromDecimal(digits);
  if (size === undefined) throw new EvidenceError("line 2 of the checkpoint is not a size in plain decimal");
  parseHash(root);
  const signatures = note.slice(split + 2, -1).split("\n").map((line) => {
    const [, name = "", encoded = ""] = /^— (\S+) (\S+)$/.exec(line) ?? [];
    const bytes = fromBase64(encoded);
    if (!bytes || bytes.length < 5) throw new EvidenceError("the checkpoint must be UTF-8 and end in signature lines, each an em dash, a name and base64");
    return { name, id: bytes.toString("hex", 0, 4), bytes: bytes.subarray(4) };
  });
  return { origin, size, root, text, signatures };
}

const signatureBy = (note: Note, by: Verifier): Buffer | undefined => note.signatures.find((s) => s.name === by.name && s.id === by.id)?.bytes;

const altered = (by: Verifier): Error => new EvidenceError(`the checkpoint was altered: the signature of ${by.name} does not fit it`);

export function isSigned(note: Note, log: Verifier): boolean {
  const signature = signatureBy(note, log);
  if (signature && !verify(null, Buffer.from(note.text), log.key, signature)) throw altered(log);
  return signature !== undefined;
}

export function cosignedAt(note: Note, witness: Verifier): Date | undefined {
  const signature = signatureBy(note, witness);
  if (!signature) return undefined;
  if (signature.length !== 72) throw altered(witness);
  const seconds = signature.readBigUInt64BE();
  if (!verify(null, Buffer.from(`cosignature/v1\ntime ${seconds}\n${note.text}`), witness.key, signature.subarray(8))) throw altered(witness);
  return seconds > 0n ? new Date(Number(seconds) * 1000) : undefined;
}
