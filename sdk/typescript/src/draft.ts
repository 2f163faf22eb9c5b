import { randomUUID } from "node:crypto";
import { type ActionType, canonical, HASH_MEMBER, instantOf, type Ref, signAction, type SignedAction, type Source, type Statement, type UnsignedAction } from "./action.js";
import { type Content, encode, sha256, type Storage } from "./content.js";
import { PoccError } from "./errors.js";
import type { Key } from "./key.js";
import { currentSpan } from "./trace.js";
import { type Json, signable } from "./values.js";

const LOG_WITHIN_MS = 30 * 86_400_000;

/** Whatever these add to an action is permanent, so it is no place for a payload. */
export interface ActionOptions {
  /** The actions that this one relied on. */
  dependsOn?: Ref | readonly Ref[];
  /** By default, the id of the run that the call is in. */
  runId?: string;
  source?: Source;
  metadata?: Readonly<Record<string, unknown>>;
  /** By default, a new UUIDv7. */
  id?: string;
  /** By default, `salted`. */
  store?: Storage;
}

/** Dozens of records can share a millisecond, and spelling it anew for each would show in their cost. */
function cached(spell: (time: number) => string): (time: number) => string {
  let last: number | undefined, text = "";
  return (time) => (time === last ? text : (text = spell((last = time))));
}

const spellTimestamp = cached((time) => new Date(time).toISOString());
const spellLogBy = cached((time) => new Date(time + LOG_WITHIN_MS).toISOString());
const spellIdStart = cached((time) => time.toString(16).padStart(12, "0").replace(/(.{8})(.{4})/, "$1-$2-7"));

/** A new UUIDv7. */
export const newId = (): string => spellIdStart(Date.now()) + randomUUID().slice(15);

export function timeText(time: Date | string): string {
  if (typeof time === "string") return time;
  if (!(time instanceof Date) || Number.isNaN(time.getTime())) throw new PoccError(`${String(time)} is not a time; give a Date, or text such as 2027-01-02T07:04:18Z`);
  return time.toISOString();
}

export const listOf = (refs: Ref | readonly Ref[] | undefined): readonly Ref[] => (refs === undefined ? [] : Array.isArray(refs) ? (refs as Ref[]) : [refs as Ref]);

export function idOf(ref: Ref): string {
  const id: unknown = typeof ref === "string" ? ref : (ref as Ref | undefined as { id?: unknown } | undefined)?.id;
  if (typeof id === "string" && id !== "") return id;
  // Left alone, the member would drop out, and the action say something else.
  throw new PoccError(ref instanceof Promise ? "a reference is a promise; await it first" : "a reference must be a recorded action, its reference, or an id that is not empty");
}

/** An action that is being put together. */
export class Draft {
  readonly action: UnsignedAction;
  notBefore = 0;
  /** Whether it has a reference without a pin, whose true time only the ledger can tell. */
  #loose = false;
  #content: Content | undefined;
  readonly #store: Storage | undefined;

  constructor(type: ActionType, agent: string, options: ActionOptions) {
    const action: UnsignedAction = { action_id: options.id ?? newId(), action_type: type, agent_id: agent, timestamp: "" };
    this.action = action;
    this.#store = options.store;
    const dependencies = listOf(options.dependsOn);
    if (dependencies.length > 0) action.dependencies = [...new Set(dependencies.map((ref) => this.refer(ref)))];
    if (options.source) action.source = signable(options.source) as unknown as Source;
    if (options.metadata) action.metadata = signable(options.metadata) as Record<string, Json>;
    const span = currentSpan();
    if (span) [action.trace_id, action.span_id] = [span.traceId, span.spanId];
  }

  /** Returns the id of a reference, and takes its pin and its time if they are known. */
  refer(ref: Ref): string {
    const id = idOf(ref);
    const { pin, timestamp } = typeof ref === "string" ? {} : ref;
    if (pin) (this.action.pins ??= Object.create(null) as Record<string, string>)[id] = pin;
    if (timestamp) this.notBefore = Math.max(this.notBefore, instantOf(timestamp) || 0);
    if (!pin || !timestamp) this.#loose = true;
    return id;
  }

  say(value: unknown): this {
    this.action[HASH_MEMBER[this.action.action_type]] = this.#attach(value);
    return this;
  }

  state(statement: Statement, reason?: unknown): this {
    if (reason !== undefined) statement.reason_hash = this.#attach(reason);
    this.action.statement = statement;
    this.action.content_hash = sha256(canonical(statement));
    return this;
  }

  /** Turns a CHALLENGE into the statement that can target any action. */
  dispute(): void {
    const { target_action_id, reason_hash } = this.action;
    delete this.action.target_action_id;
    delete this.action.reason_hash;
    this.action.action_type = "ASSERT";
    this.state({ type: "dispute", target_action_id, reason_hash });
  }

  sign(key: Key, origin: string, now: number, spooled = false): SignedAction {
    // Agents' clocks differ by more than a tool call takes, and the rules refuse an action dated before its references.
    const time = Math.max(now, this.notBefore);
    this.action.timestamp = spellTimestamp(time);
    if (spooled) this.action.log_by = spellLogBy(time);
    return signAction(this.action, key, origin, this.#content, !(spooled && this.#loose));
  }

  #attach(value: unknown): string {
    const { hash, content } = encode(value, this.#store);
    this.#content = content;
    if (content?.salt) this.action.salted = true;
    return hash;
  }
}
