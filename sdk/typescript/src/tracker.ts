import { checking, EvidenceError, RefusedError, UnreachableError } from "./errors.js";
import type { Call, Http } from "./http.js";
import { checkRange, isConsistent, type Range, rootBefore } from "./merkle.js";
import { type Checkpoint, Policy, type QuorumOptions } from "./policy.js";

const REMEMBERED = 64;
const WHOLE_NOTE = /^(?:.+\n){3,}\n(?:— .+\n)+$/;

export type Patience = Pick<Call, "signal" | "once">;

function conflict(seen: Checkpoint, offered: Checkpoint, why: string): EvidenceError {
  return new EvidenceError(`the log is not the one seen before: ${why}; keep this error's conflict, and tell the operator`, { seen: seen.note, offered: offered.note });
}

/** Holds a client to one history: every checkpoint that it accepts is a prefix of the newest. */
export class Tracker {
  newest: Checkpoint | undefined;
  #policy: Policy | undefined;
  #greeted = false;
  readonly #quorum: QuorumOptions;
  /** Spares the answers of one commit a check each. */
  readonly #accepted = new Map<string, Checkpoint>();
  /** Checkpoints are linked one at a time, since two that both extend the newest need not agree with each other. */
  #linking: Promise<unknown> = Promise.resolve();
  /** The value of the parameter `witnessed`. */
  readonly witnessed: true | undefined;

  /** With no policy, it trusts the key that the server first shows. */
  constructor(
    readonly http: Http,
    policy: Policy | undefined,
    quorum: QuorumOptions,
    since?: string,
  ) {
    this.#policy = policy;
    this.#quorum = quorum;
    this.witnessed = policy?.needsWitnesses(quorum) ? true : undefined;
    if (since !== undefined) this.newest = this.#open(since);
  }

  /** Returns the origin. A wrong key or a rollback shows here, before anything is sent to be logged. */
  async connect(patience: Patience = {}): Promise<string> {
    return this.#greeted && this.newest ? this.newest.origin : (await this.greet(patience)).origin;
  }

  /** Fetches the newest checkpoint, and waits for no witness. */
  async greet(patience: Patience = {}): Promise<Checkpoint> {
    if (!this.#policy) {
      const { log_key } = await this.http.json<{ log_key: string }>("v1/ledger", patience);
      this.#policy ??= checking("the ledger's log key", () => Policy.parse(`log ${log_key}\nquorum none`));
    }
    const before = this.newest;
    const note = await this.http.text("checkpoint", patience);
    // A proxy's page, or a body that was cut, is no evidence.
    if (!WHOLE_NOTE.test(note)) throw new UnreachableError("the answer is not a whole checkpoint; check that the URL is a ledger's", 200);
    const checkpoint = await this.#admit(before, note, [], patience);
    this.#greeted = true;
    return checkpoint;
  }

  /** Verifies an answer's checkpoint, and that the ranges are in its tree. `before` was the newest when the request left. */
  async accept(before: Checkpoint | undefined, note: string, ranges: readonly Range[], patience: Patience = {}): Promise<Checkpoint> {
    // The quorum comes last: what the log alone has signed can show a fork too.
    const checkpoint = await this.#admit(before, note, ranges, patience);
    this.#policy?.checkQuorum(checkpoint, this.#quorum);
    return checkpoint;
  }

  #open(note: string): Checkpoint {
    const checkpoint = this.#accepted.get(note) ?? this.#policy!.verify(note, { unwitnessed: true });
    if (this.newest && checkpoint.origin !== this.newest.origin) throw new EvidenceError(`the checkpoint is of the log ${checkpoint.origin}, not of ${this.newest.origin}`);
    return checkpoint;
  }

  async #admit(before: Checkpoint | undefined, note: string, ranges: readonly Range[], patience: Patience): Promise<Checkpoint> {
    const checkpoint = this.#open(note);
    // Answers overtake each other, but none is older than its request.
    if (before && checkpoint.size < before.size) throw await this.#explainOlder(before, checkpoint, patience);
    for (const range of ranges) checking(`entry ${range.index}`, () => checkRange(checkpoint, range));
    if (!this.#accepted.has(note)) {
      const linked = this.#linking.then(() => this.#link(checkpoint, ranges, patience));
      this.#linking = linked.catch(() => undefined);
      await linked;
    }
    return checkpoint;
  }

  /** Either the ledger has lost entries, or it can still prove them and a cache gave the answer. */
  async #explainOlder(seen: Checkpoint, offered: Checkpoint, patience: Patience): Promise<Error> {
    if (!(await this.#agree(seen, offered, patience))) return conflict(seen, offered, `it had ${seen.size} entries, and now has ${offered.size}`);
    const stale = `the answer is stale: it is of ${offered.size} entries, but the ledger still has ${seen.size}`;
    return new UnreachableError(`${stale}; keep any cache on the way from storing its answers`, 200);
  }

  async #link(offered: Checkpoint, ranges: readonly Range[], patience: Patience): Promise<void> {
    const seen = this.newest;
    if (seen && !this.#accepted.has(offered.note)) {
      // A lone writer's entry comes right after the last checkpoint, so its own proof saves a request.
      const next = ranges.find((range) => range.index === seen.size);
      const holds = next ? rootBefore(offered.size, next) === seen.root : await this.#agree(seen, offered, patience);
      if (!holds) throw conflict(seen, offered, `its trees of ${seen.size} and ${offered.size} entries are not of one history`);
    }
    if (!seen || offered.size >= seen.size) this.newest = offered;
    this.#accepted.set(offered.note, offered);
    if (this.#accepted.size > REMEMBERED) this.#accepted.delete(this.#accepted.keys().next().value!);
  }

  async #agree(a: Checkpoint, b: Checkpoint, patience: Patience): Promise<boolean> {
    if (a.size === b.size) return a.root === b.root;
    const [older, newer] = a.size < b.size ? [a, b] : [b, a];
    try {
      const { hashes = [] } = await this.http.json<{ hashes?: string[] }>("v1/proofs/consistency", { ...patience, params: { from: older.size, to: newer.size } });
      return Array.isArray(hashes) && isConsistent(older, newer, hashes);
    } catch (error) {
      // The ledger no longer has a size that it signed for.
      if (error instanceof RefusedError && error.code === "bad_request") return false;
      throw error;
    }
  }
}
