import { type Action, canonical, checkAuthor, contentHashOf, type Reference, SignedAction } from "./action.js";
import { checkContent, type Content, decode } from "./content.js";
import { checking, EvidenceError, PoccError } from "./errors.js";
import { leafHash, type Range } from "./merkle.js";
import type { Checkpoint } from "./policy.js";

export const PROOF_HEADER = "c2sp.org/tlog-proof@v1";

export type Status = "current" | "superseded" | "open" | "answered" | "upheld" | "withdrawn" | "fulfilled" | "failed" | "declined" | "cancelled";

/** Why an action that another rests on is in doubt, or that none is, or that the lineage was too long to search. */
export type Taint = "challenged" | "superseded" | "rejected" | "stolen_key" | "challenge_dismissed" | "none" | "not_checked";

/** What has become of an action. It is the ledger's word, and no part of the proof. */
export interface State {
  status?: Status;
  overdue: boolean;
  late: boolean;
  delayed: boolean;
  challenges?: number;
  superseded_by?: string;
  head?: string;
  answered_by?: string;
  closed_by?: string;
  closed_by_agent?: string;
  operator_override?: boolean;
  performer?: string;
  orderer?: string;
  verdict?: "accepted" | "rejected";
  reviewed_by?: string;
  challenge_dismissed?: boolean;
  stolen_key?: string;
  changed_by_stolen_key?: string;
  changed_after_recovery?: string;
  /** Only `get` searches for it. */
  taint?: Taint;
  tainted_by?: string;
}

export type ContentStatus = "stored" | "erased" | "never_stored";

/** Where the ledger says that it holds an action. */
export interface Place {
  index: number;
  received_at: string;
  inclusion?: string[];
  duplicate?: boolean;
}

/** An action as a read gives it. */
export interface Item extends Place {
  action: Action;
  state?: State;
  content?: Content & { status: ContentStatus; omitted?: boolean; erased_by?: string };
}

export function entryOf(action: string, receivedAt: string): string {
  // Free text here could move the border between the action and its time.
  if (!/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/.test(receivedAt)) throw new EvidenceError("received_at is not a time in UTC with three decimals");
  return `{"action":${action},"received_at":"${receivedAt}"}`;
}

export function rangeOf(action: string, { index, received_at, inclusion = [] }: Place): Range {
  return { index, leaves: [leafHash(entryOf(action, received_at))], first: inclusion, last: inclusion };
}

/** Checks all that an item says of itself, which leaves its place in the tree. */
export function checkItem(item: Item, origin: string): { text: string; range: Range } {
  return checking("an action from the ledger", () => {
    const { action, content } = item;
    checkAuthor(action, origin);
    if (content?.status === "stored" && !content.omitted) checkContent(content, contentHashOf(action), action.salted === true);
    const text = canonical(action);
    return { text, range: rangeOf(text, item) };
  });
}

/** An action that has been proved to be in the log. */
export class LoggedAction extends SignedAction {
  readonly index: number;
  readonly receivedAt: Date;
  /** Set by reads. */
  readonly state: State | undefined;
  /** Whether an append found the action in the log already. */
  readonly duplicate: boolean;
  readonly #item: Item;
  readonly #checkpoint: Checkpoint;

  constructor(item: Item, text: string, checkpoint: Checkpoint) {
    const { status, omitted, salt, text: words, base64 } = item.content ?? {};
    super(item.action, text, status === "stored" && !omitted ? { salt, text: words, base64 } : undefined);
    this.index = item.index;
    this.receivedAt = new Date(item.received_at);
    this.state = item.state;
    this.duplicate = item.duplicate === true;
    this.#item = item;
    this.#checkpoint = checkpoint;
  }

  /** The signed tree that holds it. */
  get checkpoint(): Checkpoint {
    return this.#checkpoint;
  }

  /** Undefined if the content was not read. */
  get contentStatus(): ContentStatus | undefined {
    return this.#item.content?.status;
  }

  /** The content, which has been checked against the action's hash. It throws if there is none, and says why. */
  bytes(): Uint8Array {
    const { content } = this.#item;
    if (content?.status === "stored" && !content.omitted) return decode(content);
    if (this.action.statement && !this.action.statement.reason_hash) return new Uint8Array();
    if (content?.status === "erased") throw new PoccError(`the content of ${this.id} was erased by ${content.erased_by ?? "the operator"}`);
    if (content?.status === "never_stored") throw new PoccError(`the ledger holds no content for ${this.id}`);
    throw new PoccError(`the content of ${this.id} was not read; that takes a read with a token that has the scope content`);
  }

  text(): string {
    return Buffer.from(this.bytes()).toString();
  }

  /** A tlog-proof file, which `verifyProof` and `poccd verify` check offline. */
  proof(): string {
    const entry = Buffer.from(entryOf(this.canonical, this.#item.received_at)).toString("base64");
    return [PROOF_HEADER, `extra ${entry}`, `index ${this.index}`, ...(this.#item.inclusion ?? []), "", this.#checkpoint.note].join("\n");
  }

  override toJSON(): Reference & Pick<LoggedAction, "action" | "index" | "receivedAt" | "state"> {
    return { ...this.reference, action: this.action, index: this.index, receivedAt: this.receivedAt, state: this.state };
  }
}
