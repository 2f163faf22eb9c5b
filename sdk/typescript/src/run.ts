import { type Reference, referencesOf, type SignedAction } from "./action.js";
import { Draft } from "./draft.js";
import type { Key } from "./key.js";

const MAX_DEPENDENCIES = 256;
// Leaves room for the rest of an action of 48,000 bytes.
const MAX_REFERENCE_BYTES = 40_000;

/** What a call is inside of. */
export interface Scope {
  run?: Run;
  /** The COMMIT of the enclosing task. */
  task?: Reference;
}

/** The agent that is to close a run. */
export interface Closer {
  id: string;
  key: Key;
  label: string | undefined;
}

/** A run under way. It keeps the actions that nothing in it refers to, on which its close depends. */
export class Run {
  readonly #last = new Map<string, Reference>();
  /** Appends that are under way, which the caller may not have awaited. */
  readonly pending = new Set<Promise<unknown>>();
  readonly #challenges = new Set<string>();
  /**
   * Readers believe that a run has succeeded only from its first author. So before another agent acts, an action of the
   * closer must be ahead of it: in the log, on its way there, or in the same spool.
   */
  lead: Promise<unknown> | undefined;
  isLogged = false;
  readonly spooledIn = new Set<object>();
  /** Whether the function that began the run has ended. */
  hasEnded = false;
  #failure: { error: unknown; last: string[] } | undefined;

  constructor(
    readonly id: string,
    readonly closer: Closer,
    /** The run inside which this one began. */
    readonly outer: Run | undefined,
  ) {}

  /** Returns the run of that id that is under way: this one, or one around it. */
  find(id: string): Run | undefined {
    return this.id === id && !this.hasEnded ? this : this.outer?.find(id);
  }

  /** Notes that the run has just been closed as failed with an error. */
  noteFailure(error: unknown): void {
    this.#failure = { error, last: [...this.#last.keys()] };
  }

  /** Whether the run has been closed as failed with this error, and nothing has been recorded since. */
  endsInFailure(error: unknown): boolean {
    const failure = this.#failure;
    if (!failure) return false;
    return failure.error === error && [...this.#last.keys()].every((id) => failure.last.includes(id));
  }

  /** Whether an action, sent at once or through a spool, could reach the log before any of the closer's. */
  needsOpening({ action }: Draft, spool?: object): boolean {
    if (action.agent_id === this.closer.id || this.isLogged || (spool && this.spooledIn.has(spool))) return false;
    return !referencesOf(action).some((id) => this.#last.has(id));
  }

  /** Returns an action by the closer that says nothing but that the run has begun. */
  opening(): Draft {
    const draft = new Draft("ASSERT", this.closer.id, {}).say("Opens the run");
    draft.action.run_id = this.id;
    if (this.closer.label !== undefined) draft.action.agent_label = this.closer.label;
    return draft;
  }

  /** Whether one of the last actions is a challenge. */
  get endsInChallenge(): boolean {
    return [...this.#challenges].some((id) => this.#last.has(id));
  }

  add(signed: SignedAction): void {
    const { action } = signed;
    if (action.action_type === "CHALLENGE" || action.statement?.type === "dispute") this.#challenges.add(signed.id);
    for (const id of referencesOf(signed.action)) this.#last.delete(id);
    this.#last.set(signed.id, signed.reference);
  }

  /** The last actions, in groups that each fit the dependencies of one action. */
  groups(): Reference[][] {
    const groups: Reference[][] = [[]];
    let bytes = 0;
    for (const reference of this.#last.values()) {
      // The id stands twice, and the pin once.
      const size = 2 * Buffer.byteLength(JSON.stringify(reference.id)) + 70;
      if ((bytes += size) > MAX_REFERENCE_BYTES || groups.at(-1)!.length === MAX_DEPENDENCIES) {
        groups.push([]);
        bytes = size;
      }
      groups.at(-1)!.push(reference);
    }
    return groups;
  }
}
