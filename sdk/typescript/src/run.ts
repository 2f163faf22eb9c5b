import { type Reference, referencesOf, type SignedAction } from "./action.js";

const MAX_DEPENDENCIES = 256;
// Leaves room for the rest of an action of 48,000 bytes.
const MAX_REFERENCE_BYTES = 40_000;

/** What a call is inside of. */
export interface Scope {
  run?: Run;
  /** The COMMIT of the enclosing task. */
  task?: Reference;
}

/** The actions of a run that nothing in it refers to, on which its close depends. */
export class Run {
  readonly #last = new Map<string, Reference>();
  /** Appends that are under way, which the caller may not have awaited. */
  readonly pending = new Set<Promise<unknown>>();

  constructor(readonly id: string) {}

  add(signed: SignedAction): void {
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
