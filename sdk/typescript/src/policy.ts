import { EvidenceError, PoccError } from "./errors.js";
import type { Head } from "./merkle.js";
import { cosignedAt, isSigned, parseNote } from "./note.js";
import { type Party, PolicyFile } from "./policyfile.js";
import { load } from "./text.js";

const MAX_CLOCK_ERROR_MS = 300_000;

/** A tree head that the log has signed. */
export interface Checkpoint extends Head {
  readonly origin: string;
  /** Those of the policy's witnesses that cosigned it. */
  readonly witnesses: readonly { name: string; time: Date }[];
  /** The signed note, byte for byte. */
  readonly note: string;
}

/** What is asked of the witnesses, where it is not just the policy's quorum. */
export interface QuorumOptions {
  /** Count only cosignatures that are no older. Allow at least a minute. */
  maxAgeMs?: number;
  /** Settle for the log's own signature, and wait for no witness. */
  unwitnessed?: boolean;
  /** The clock, in milliseconds since 1970. */
  now?: () => number;
}

function isMet({ name, group }: Party, by: Checkpoint["witnesses"]): boolean {
  return group ? group.members.filter((member) => isMet(member, by)).length >= group.threshold : by.some((witness) => witness.name === name);
}

/** Which logs and witnesses are trusted. Keys come from here, and never from the evidence. */
export class Policy {
  readonly #file: PolicyFile;

  private constructor(file: PolicyFile) {
    this.#file = file;
  }

  /** Reads the text of a tlog-policy file. */
  static parse(text: string | Uint8Array): Policy {
    return new Policy(new PolicyFile(text));
  }

  static load(path: string): Policy {
    return load(path, (file) => Policy.parse(file));
  }

  get origins(): string[] {
    return [...new Set(this.#file.logs.map((log) => log.name))];
  }

  /** Whether checkpoints need witnesses. It refuses a demand for freshness that nothing would enforce. */
  needsWitnesses({ maxAgeMs, unwitnessed }: QuorumOptions = {}): boolean {
    const needed = Boolean(this.#file.quorum) && !unwitnessed;
    if (maxAgeMs !== undefined && !needed) throw new PoccError("only witnesses can show that a checkpoint is fresh; maxAgeMs needs a policy with a quorum, and no unwitnessed");
    if (maxAgeMs !== undefined && !(maxAgeMs > 0)) throw new PoccError("maxAgeMs must be above 0");
    return needed;
  }

  /** Returns the checkpoint in a signed note, if a trusted log signed it and the quorum is met. */
  verify(note: string, options: QuorumOptions = {}): Checkpoint {
    const parsed = parseNote(note);
    const { origin, size, root } = parsed;
    const keys = this.#file.logs.filter((log) => log.name === origin);
    if (keys.length === 0) throw new EvidenceError(`the checkpoint is of the log ${JSON.stringify(origin)}, but the policy trusts only ${this.origins.join(", ")}; check the URL and the policy`);
    if (!keys.some((key) => isSigned(parsed, key))) throw new EvidenceError("the checkpoint is not signed by the log key in the policy");
    if (size === 0) throw new EvidenceError("the checkpoint is of an empty log, but a ledger always holds its genesis");
    const witnesses = [...this.#file.witnesses].flatMap(([name, key]) => {
      const time = cosignedAt(parsed, key);
      return time ? [{ name, time }] : [];
    });
    const checkpoint = { origin, size, root, witnesses, note };
    this.checkQuorum(checkpoint, options);
    return checkpoint;
  }

  /** The last step of `verify`, for a checkpoint that was verified earlier or unwitnessed. */
  checkQuorum({ witnesses }: Checkpoint, options: QuorumOptions = {}): void {
    const { quorum } = this.#file;
    if (!this.needsWitnesses(options) || !quorum) return;
    const seen = (): string => witnesses.map(({ name, time }) => `${name} at ${time.toISOString()}`).join(", ") || "no witness";
    if (!isMet(quorum, witnesses)) throw new EvidenceError(`the policy's quorum "${quorum.name}" is not met: the checkpoint was seen by ${seen()}`);
    const { maxAgeMs, now = Date.now } = options;
    if (maxAgeMs === undefined) return;
    // Cosignatures count in whole seconds. One dated far ahead would stay fresh for years.
    const second = Math.floor(now() / 1000) * 1000;
    const fresh = witnesses.filter(({ time }) => time.getTime() >= second - maxAgeMs && time.getTime() <= second + MAX_CLOCK_ERROR_MS);
    if (!isMet(quorum, fresh)) throw new EvidenceError(`too few witnesses have seen the checkpoint in the last ${maxAgeMs} ms: it is now ${new Date(second).toISOString()}, and it was seen by ${seen()}`);
  }
}

export const policyFrom = (policy: Policy | string): Policy => (typeof policy === "string" ? Policy.load(policy) : policy);
