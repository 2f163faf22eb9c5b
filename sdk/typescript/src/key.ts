import { createPrivateKey, type KeyObject, randomBytes, randomUUID, sign } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { didOf } from "./did.js";
import { codeOf, messageOf, PoccError } from "./errors.js";
import { linesOf, load } from "./text.js";

const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const HOW_TO_MAKE = "make one with Key.generate().save(path) or `poccd key new FILE`";

/** An agent's Ed25519 key. Printing it shows only its did:key. */
export class Key {
  readonly did: string;
  readonly #secret: KeyObject;

  private constructor(secret: KeyObject) {
    this.#secret = secret;
    this.did = didOf(secret);
  }

  static generate(): Key {
    return Key.fromSeed(randomBytes(32));
  }

  static fromSeed(seed: Uint8Array): Key {
    if (seed.length !== 32) throw new PoccError(`an Ed25519 seed is 32 bytes, not ${seed.length}`);
    return new Key(createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: "der", type: "pkcs8" }));
  }

  /** Reads PKCS #8 PEM. */
  static parse(pem: string | Uint8Array): Key {
    const text = linesOf(pem).filter(Boolean).join("\n");
    const kind = /-----BEGIN ([A-Z\d ]+)-----/.exec(text)?.[1];
    if (kind === undefined) throw new PoccError(`not a PEM private key; ${HOW_TO_MAKE}`);
    if (kind === "ENCRYPTED PRIVATE KEY") throw new PoccError("the key has a passphrase; remove it with `openssl pkey -in FILE -out NEW`");
    if (kind !== "PRIVATE KEY") throw new PoccError(`the file holds "${kind}", not a PKCS #8 private key; ${HOW_TO_MAKE}`);
    let secret;
    try {
      secret = createPrivateKey(text);
    } catch (cause) {
      throw new PoccError("the PEM text is damaged or cut short: it needs a BEGIN line, base64 and an END line, each on lines of their own", { cause });
    }
    if (secret.asymmetricKeyType !== "ed25519") throw new PoccError(`not an Ed25519 key; ${HOW_TO_MAKE}`);
    return new Key(secret);
  }

  /** A missing file is an error and never a new key, which would disown all that the old one signed. */
  static load(path: string): Key {
    return load(path, (file) => Key.parse(file));
  }

  /** Processes that race to create the file all get the same key. */
  static loadOrCreate(path: string): Key {
    try {
      if (!existsSync(path)) Key.generate().save(path);
    } catch (error) {
      if (codeOf((error as Error).cause) !== "EEXIST") throw error;
    }
    return Key.load(path);
  }

  /** Writes PKCS #8 PEM with mode 0600, and never replaces a file. */
  save(path: string): void {
    // A link appears whole or not at all, and fails if the name is taken.
    const draft = `${path}.${randomUUID()}.tmp`;
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeFileSync(draft, this.#secret.export({ format: "pem", type: "pkcs8" }), { mode: 0o600, flag: "wx", flush: true });
      linkSync(draft, path);
    } catch (cause) {
      throw new PoccError(`${path}: ${codeOf(cause) === "EEXIST" ? "it exists, and a key file is never replaced; choose another path" : messageOf(cause)}`, { cause });
    } finally {
      if (existsSync(draft)) rmSync(draft);
    }
  }

  /** Signs, in hex. The message must begin with a label of its purpose, so that the signature serves no other. */
  sign(message: string): string {
    return sign(null, Buffer.from(message), this.#secret).toString("hex");
  }

  /** The proof of possession with which the operator binds a name to this key. */
  possession(origin: string, name: string): string {
    return this.sign(`pocc-key/v1\n${origin}\n${name}\n${this.did}`);
  }
}
