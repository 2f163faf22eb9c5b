import { verify } from "node:crypto";
import canonicalize from "canonicalize";
import { type Content, sha256 } from "./content.js";
import { publicKeyOf } from "./did.js";
import { EvidenceError } from "./errors.js";
import type { Key } from "./key.js";
import type { Json } from "./values.js";

export const HASH_MEMBER = {
  ASSERT: "content_hash",
  CHALLENGE: "reason_hash",
  REVISE: "new_content_hash",
  COMMIT: "commitment_hash",
  DELEGATE: "task_hash",
  FULFILL: "evidence_hash",
  REASON: "reasoning_hash",
} as const;

export type ActionType = keyof typeof HASH_MEMBER;

/** A party without a key, whose words an agent reports. */
export interface Source {
  kind: "human" | "tool" | "system";
  name: string;
}

export interface Statement {
  type: string;
  reason_hash?: string;
  task_id?: string;
  target_action_id?: string;
  challenge_id?: string;
  outcome?: string;
  verdict?: string;
  [member: string]: unknown;
}

/** An action's members, under the names that are signed. */
export interface UnsignedAction extends Partial<Record<(typeof HASH_MEMBER)[ActionType], string>> {
  action_id: string;
  action_type: ActionType;
  agent_id: string;
  timestamp: string;
  statement?: Statement;
  target_action_id?: string;
  original_action_id?: string;
  commitment_id?: string;
  parent_delegation_id?: string;
  delegate_id?: string;
  beneficiary_id?: string;
  deadline?: string;
  conditions?: Json;
  dependencies?: string[];
  pins?: Record<string, string>;
  run_id?: string;
  log_by?: string;
  salted?: true;
  source?: Source;
  agent_label?: string;
  trace_id?: string;
  span_id?: string;
  metadata?: Record<string, Json>;
  [member: string]: unknown;
}

export interface Action extends UnsignedAction {
  signature: string;
}

/** What it takes to refer to an action. It is plain JSON, so it can be sent to another process. */
export interface Reference {
  readonly id: string;
  readonly type?: ActionType;
  readonly timestamp?: string;
  readonly deadline?: string;
  readonly pin?: string;
}

/** Another action: one that this package returned, its `reference`, or a bare id. */
export type Ref = Reference | string;

/** A signed action, which may not be in the log yet. */
export class SignedAction implements Reference {
  readonly id: string;
  readonly #canonical: string;
  readonly #content: Content | undefined;
  readonly #final: boolean;

  constructor(
    readonly action: Readonly<Action>,
    canonical: string,
    content?: Content,
    final = true,
  ) {
    this.id = action.action_id;
    this.#canonical = canonical;
    this.#content = content;
    this.#final = final;
  }

  get type(): ActionType {
    return this.action.action_type;
  }

  get timestamp(): string {
    return this.action.timestamp;
  }

  get deadline(): string | undefined {
    return this.action.deadline;
  }

  /** The action as the log holds it. */
  get canonical(): string {
    return this.#canonical;
  }

  /** The content that travels with it, and its salt. */
  get attachment(): Readonly<Content> | undefined {
    return this.#content;
  }

  /** The SHA-256 of `canonical`. A spooled action that may yet be dated anew has none. */
  get pin(): string | undefined {
    return this.#final ? sha256(this.#canonical) : undefined;
  }

  get reference(): Reference {
    return { id: this.id, type: this.type, timestamp: this.timestamp, deadline: this.deadline, pin: this.pin };
  }

  /** The action with its content, as `poccd append` reads it. */
  get submission(): string {
    return this.#content ? `{"action":${this.#canonical},"content":${JSON.stringify(this.#content)}}` : this.#canonical;
  }

  toJSON(): Reference {
    return this.reference;
  }
}

export const canonical = (value: object): string => canonicalize(value)!;

// Nearly every name and member is text that needs no escape, for which a call to the library costs more than it does.
const spellValue = (value: unknown): string => (typeof value === "string" && /^[\w:.-]*$/.test(value) ? `"${value}"` : value === true ? "true" : canonicalize(value)!);

/** Returns the message that is signed, and how to put a signature in its place without a second canonical pass. */
export function spell(action: UnsignedAction, origin: string): { message: string; signed: (signature: string) => string } {
  // Neither part is ever empty: action_id sorts before the signature, and timestamp after it.
  let before = "", after = "";
  for (const name of Object.keys(action).sort()) {
    const value = action[name];
    if (value === undefined || name === "signature") continue;
    if (name < "signature") before += `${spellValue(name)}:${spellValue(value)},`;
    else after += `,${spellValue(name)}:${spellValue(value)}`;
  }
  return { message: `pocc-action/v1\n${origin}\n{${before}${after.slice(1)}}`, signed: (signature) => `{${before}"signature":"${signature}"${after}}` };
}

/** Signs an action as it stands, and adds the signature to it. */
export function signAction(action: UnsignedAction, key: Key, origin: string, content?: Content, final = true): SignedAction {
  const { message, signed } = spell(action, origin);
  const signature = (action.signature = key.sign(message));
  return new SignedAction(action as Action, signed(signature), content, final);
}

/** The key behind a name depends on the log before it, which only an audit replays. */
export function checkAuthor(action: Action, origin: string): void {
  if (!action.agent_id.startsWith("did:")) return;
  const message = Buffer.from(spell(action, origin).message);
  if (!/^[\da-f]{128}$/.test(action.signature) || !verify(null, message, publicKeyOf(action.agent_id), Buffer.from(action.signature, "hex"))) {
    throw new EvidenceError("its agent did not sign the action");
  }
}

export const contentHashOf = (action: UnsignedAction): string | undefined => (action.statement ? action.statement.reason_hash : action[HASH_MEMBER[action.action_type]]);

/** The ids of what an action acts on. */
export function targetsOf(action: UnsignedAction): string[] {
  const { statement } = action;
  const ids = [action.target_action_id, action.original_action_id, action.commitment_id, action.parent_delegation_id, statement?.task_id, statement?.target_action_id, statement?.challenge_id];
  return ids.filter((id) => id !== undefined);
}

export const referencesOf = (action: UnsignedAction): string[] => [...targetsOf(action), ...(action.dependencies ?? [])];

/** The first whole millisecond that is not before a time, which may have nine decimals. */
export const instantOf = (time: string): number => Date.parse(time) + (/\.\d{3}\d*[1-9]/.test(time) ? 1 : 0);
