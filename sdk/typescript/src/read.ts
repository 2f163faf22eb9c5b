import { type Ref, referencesOf } from "./action.js";
import { idOf } from "./draft.js";
import { checking, EvidenceError, PoccError } from "./errors.js";
import { type Filter, Listing, paramsOf, type ReadOptions } from "./filter.js";
import type { Params } from "./http.js";
import { checkItem, type Item, LoggedAction, type Status, type Taint } from "./logged.js";
import type { Checkpoint } from "./policy.js";
import type { Tracker } from "./tracker.js";

const MAX_PAGE = 1000;

interface Page<T> {
  items: T[];
  checkpoint: string;
  next_cursor?: string;
  as_of?: { size: number };
}

/** What is waiting for an agent. */
export interface Inbox {
  /** Its open tasks. */
  owes: LoggedAction[];
  /** The open challenges to its actions. */
  challenges: LoggedAction[];
  /** The fulfilled tasks that it ordered and has not reviewed. */
  reviews: LoggedAction[];
}

/** An action of a lineage or an impact. The start is at depth 0, and each other was reached `via` one before it. */
export interface Step {
  record: LoggedAction;
  depth: number;
  via: string | undefined;
}

export type ExceptionKind =
  | "challenge" | "overdue_task" | "late_task" | "failed_task" | "rejected_task" | "task_left_open" | "work_after_cancel"
  | "failed_run" | "unfinished_run" | "closed_by_other" | "operator_override" | "reported_agent"
  | "delayed_action" | "key_recovery" | "tainted" | "stolen_key" | "ledger_on_hold";

/** An action, as a report names it. */
interface Reported {
  action_id: string;
  index: number;
  agent_id: string;
  run_id?: string;
  tool?: string;
  text?: string;
}

/** A row of the exceptions report. It is the ledger's word. */
export interface Exception extends Reported {
  kind: ExceptionKind;
  detail: string;
  status?: Status;
  cites: string[];
  error?: string;
  /** A later try at a failed task that was fulfilled. A row that has one should not fail a gate. */
  recovered_by?: string;
  /** The action in doubt that a tainted one rests on. */
  cause?: Reported & { why: Taint };
}

export interface ReportOptions extends Pick<Filter & ReadOptions, "run" | "agent" | "from" | "to" | "asOf"> {
  kind?: ExceptionKind;
  /** The agents whose word that a run has succeeded counts, besides its first author's. */
  closers?: readonly string[];
}

function segment(id: string): string {
  // A URL would resolve these, and ask for something else.
  if (id === "." || id === "..") throw new PoccError(`"${id}" is not an id`);
  return encodeURIComponent(id);
}

/** Asks the ledger questions, and verifies every action in the answers. */
export class Reader {
  constructor(readonly tracker: Tracker) {}

  async get(ref: Ref, options: ReadOptions = {}): Promise<LoggedAction> {
    const id = idOf(ref);
    const { answer, before } = await this.#ask<Item & { checkpoint: string }>(`v1/actions/${segment(id)}`, this.proved(options));
    // One action always has room, so asking again would never end.
    if (answer.content?.omitted) throw new EvidenceError(`the ledger left out the content of ${id}, which it says it has`);
    const [record] = await this.verify(before, answer.checkpoint, [answer]);
    if (record?.id !== id) throw new EvidenceError(`asked for ${id}, the ledger gave ${JSON.stringify(record?.id)}`);
    return record;
  }

  async *list({ asOf, content, ...filter }: Filter & ReadOptions, listing = new Listing(filter), cursor?: string): AsyncGenerator<LoggedAction, void> {
    await this.tracker.connect();
    // The size that an answer claims is not signed, so it is held to what is known.
    let size = typeof asOf === "number" ? asOf : asOf === undefined ? this.tracker.newest!.size : 0;
    for await (const { answer, before } of this.#pages<Item>("v1/actions", { ...this.proved({ ...filter, asOf, content }), cursor })) {
      size = Math.max(size, answer.as_of?.size ?? 0);
      for (const record of await this.verify(before, answer.checkpoint, answer.items)) yield listing.admit(record);
    }
    if (!listing.gaps && listing.next !== size) throw new EvidenceError(`the listing stops after ${listing.next} of ${size} entries`);
  }

  async inbox(agent: string, options: ReadOptions): Promise<Inbox> {
    const { answer, before } = await this.#ask<Record<keyof Inbox, Page<Item>>>(`v1/agents/${segment(agent)}/inbox`, this.proved(options));
    const drain = async (part: keyof Inbox, filter: Filter): Promise<LoggedAction[]> => {
      const { checkpoint, items, next_cursor } = checking("the inbox", () => ({ ...answer[part], items: [...answer[part].items] }));
      const listing = new Listing(filter);
      const records = (await this.verify(before, checkpoint, items)).map((record) => listing.admit(record));
      if (next_cursor) for await (const record of this.list({ ...filter, ...options }, listing, next_cursor)) records.push(record);
      return records;
    };
    return {
      owes: await drain("owes", { performer: agent, status: "open" }),
      challenges: await drain("challenges", { accused: agent, status: "open" }),
      reviews: await drain("reviews", { orderer: agent, unreviewed: true }),
    };
  }

  async *walk(direction: "lineage" | "impact", ref: Ref, options: ReadOptions & { depth?: number }): AsyncGenerator<Step, void> {
    const start = idOf(ref);
    const seen = new Map<string, string[]>();
    for await (const { answer, before } of this.#pages<Item & Omit<Step, "record">>(`v1/actions/${segment(start)}/${direction}`, this.proved(options))) {
      for (const [i, record] of (await this.verify(before, answer.checkpoint, answer.items)).entries()) {
        const { depth, via } = answer.items[i]!;
        const references = referencesOf(record.action);
        // A proof does not show that a signed reference leads to the step.
        const linked = via === undefined ? record.id === start : direction === "lineage" ? seen.get(via)?.includes(record.id) : seen.has(via) && references.includes(via);
        if (!linked || seen.has(record.id)) throw new EvidenceError(`the ${direction} of ${start} repeats ${record.id}, or has no way to it`);
        seen.set(record.id, references);
        yield { record, depth, via };
      }
    }
  }

  async *report({ closers = [], ...scope }: ReportOptions): AsyncGenerator<Exception, void> {
    const params = paramsOf({ ...scope, closer: String(closers) || undefined });
    for await (const { answer } of this.#pages<Exception>("v1/report", params)) yield* answer.items;
  }

  /** The parameters of a read whose actions come with proofs. */
  proved(options: object): Params {
    return { ...paramsOf(options), proofs: true, witnessed: this.tracker.witnessed };
  }

  async verify(before: Checkpoint | undefined, note: string, items: Item[]): Promise<LoggedAction[]> {
    const origin = await this.tracker.connect();
    const checked = items.map((item) => checkItem(item, origin));
    const checkpoint = await this.tracker.accept(before, note, checked.map(({ range }) => range));
    const records = [];
    for (const [i, item] of items.entries()) {
      const whole = item.content?.omitted ? await this.get(item.action.action_id) : undefined;
      const content = whole ? whole.contentStatus && { ...whole.attachment, status: whole.contentStatus } : item.content;
      if (whole && whole.index !== item.index) throw new EvidenceError(`the log holds ${whole.id} twice`);
      records.push(new LoggedAction({ ...item, content }, checked[i]!.text, checkpoint));
    }
    return records;
  }

  async #ask<T>(path: string, params: Params): Promise<{ answer: T; before: Checkpoint | undefined }> {
    await this.tracker.connect();
    const before = this.tracker.newest;
    return { answer: await this.tracker.http.json<T>(path, { params }), before };
  }

  /** The first page is short, so that a caller who wants only a few pays for few. */
  async *#pages<T>(path: string, params: Params): AsyncGenerator<{ answer: Page<T>; before: Checkpoint | undefined }, void> {
    for (;;) {
      const page = await this.#ask<Page<T>>(path, params);
      if (!Array.isArray(page.answer.items)) throw new EvidenceError("a page of the answer has no items");
      yield page;
      if (!page.answer.next_cursor) return;
      params = { ...params, cursor: page.answer.next_cursor, limit: MAX_PAGE };
    }
  }
}
