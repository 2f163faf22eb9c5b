import type { Reference } from "./action.js";
import { sha256 } from "./content.js";
import { type Plain, stringify } from "./values.js";

const REMEMBERED = 1024;

/** One call of a task. */
export interface Attempt {
  runId: string | undefined;
  name: string;
  /** The function, its `this` and any functions among the arguments, which the record does not tell apart. */
  callee: unknown[];
  /** As data, taken before the call, and not masked. */
  args: Plain;
}

/** An agent's latest failures that have not been tried again. */
export class Failures {
  readonly #byKey = new Map<string, Reference>();
  readonly #numbers = new WeakMap<object, number>();
  #count = 0;

  add(attempt: Attempt, failure: Reference): void {
    if (attempt.runId === undefined) return;
    this.#byKey.set(this.#key(attempt), failure);
    if (this.#byKey.size > REMEMBERED) this.#byKey.delete(this.#byKey.keys().next().value!);
  }

  /** Returns the last failure of the same call, and forgets it. */
  take(attempt: Attempt): Reference | undefined {
    if (this.#byKey.size === 0 || attempt.runId === undefined) return undefined;
    const key = this.#key(attempt);
    const failure = this.#byKey.get(key);
    this.#byKey.delete(key);
    return failure;
  }

  #key({ runId = "", name, callee, args }: Attempt): string {
    return sha256(stringify([runId, name, callee.map((value) => this.#identity(value)), sorted(args)]));
  }

  /** Names an object without keeping it alive. */
  #identity(value: unknown): string | number {
    if (Object(value) !== value) return String(value);
    if (!this.#numbers.has(value as object)) this.#numbers.set(value as object, this.#count++);
    return this.#numbers.get(value as object)!;
  }
}

/** Returns the same data with the members of each object in order. */
function sorted(value: Plain): Plain {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(sorted);
  return Object.fromEntries(Object.keys(value).sort().map((name) => [name, sorted(value[name]!)]));
}
