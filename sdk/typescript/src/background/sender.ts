import { EventEmitter } from "node:events";
import { codeOf, messageOf, PoccError, type Problem, RefusedError, UnreachableError } from "../errors.js";
import { pauseAfter } from "../http.js";
import type { Tracker } from "../tracker.js";
import { deliver } from "./deliver.js";
import type { RefusedFile } from "./refused.js";
import type { Segment } from "./segment.js";
import type { Spool } from "./spool.js";
import type { Triage } from "./triage.js";

// Lets a burst of records share a request, which costs as much as fifty signatures.
const LINGER_MS = 20;
const ADOPT_EVERY_MS = 10_000;
const FIRST_WAIT_MS = 50;
const LONGEST_WAIT_MS = 5000;
const WAIT_REPORTED_MS = 60_000;

// A request in flight keeps the process alive, and fetch cannot be told otherwise. Two senders that took turns at a
// ledger that hangs would keep it alive for ever, so only one at a time tries again.
let retrying: Sender | undefined;

/** The faults of single members, if that is what a refusal is about. A bad token or URL is no fault of theirs. */
function faultsOf(error: unknown, count: number): Map<number, Problem> | undefined {
  if (!(error instanceof RefusedError) || ![400, 409, 413, 422].includes(error.status) || error.code === "bad_request") return undefined;
  const { errors = count === 1 ? [{ ...error.problem, position: 0 }] : [] } = error.problem;
  const faults = new Map(errors.filter(({ position }) => Number.isInteger(position) && position >= 0 && position < count).map(({ position, ...problem }) => [position, problem]));
  return faults.size > 0 ? faults : undefined;
}

/** Empties a spool into the ledger. None of its timers keeps the process alive. It emits "progress". */
export class Sender extends EventEmitter {
  /** Why the last attempt failed, until one succeeds. */
  trouble: unknown;
  #stopped = false;
  #attempt = new AbortController();
  readonly #adopting: NodeJS.Timeout;
  #adopted: Promise<void> = Promise.resolve();
  #next: NodeJS.Timeout | undefined;
  #busy = false;
  #failures = 0;
  #greeted = false;
  #waiting: NodeJS.Timeout | undefined;
  #waitMs = FIRST_WAIT_MS;
  #waitedMs = 0;

  constructor(
    readonly tracker: Tracker,
    readonly spool: Spool,
    readonly refused: RefusedFile,
    readonly triage: Triage,
    readonly onError: (error: Error) => void,
  ) {
    super();
    this.setMaxListeners(0);
    this.#adopting = setInterval(() => void this.adopt(), ADOPT_EVERY_MS).unref();
    void this.adopt();
  }

  adopt(): Promise<void> {
    const detail = "a crash cut this line short, so the call that wrote it never returned, or the power failed";
    return (this.#adopted = this.#adopted
      .then(() => this.spool.adopt((line) => this.refused.add([{ line, problem: { code: "torn_line", detail } }])))
      .catch((cause: unknown) => this.onError(new PoccError(`cannot take over what other processes left in ${this.spool.dir}: ${messageOf(cause)}`, { cause })))
      .then(() => this.wake()));
  }

  wake(afterMs = LINGER_MS): void {
    if (!this.#busy && !this.#stopped) this.#next ??= setTimeout(() => void this.#drain(), afterMs).unref();
  }

  /** Cuts short any pause, since someone is waiting. */
  hurry(): void {
    clearTimeout(this.#next);
    this.#next = undefined;
    this.#failures = Math.min(this.#failures, 1);
    this.#waitMs = FIRST_WAIT_MS;
    if (this.#waiting) this.#unpark();
    this.wake(0);
  }

  /** Gives up the request in flight, which would keep the process alive. */
  interrupt(): void {
    this.#attempt.abort();
  }

  stop(): void {
    this.#stopped = true;
    this.interrupt();
    for (const timer of [this.#adopting, this.#next, this.#waiting]) clearTimeout(timer);
  }

  async #drain(): Promise<void> {
    this.#next = undefined;
    if (this.#failures > 0 && retrying) return this.wake(FIRST_WAIT_MS);
    // eslint-disable-next-line @typescript-eslint/no-this-alias -- it holds the turn
    if (this.#failures > 0) retrying = this;
    this.#busy = true;
    const { signal } = (this.#attempt = new AbortController());
    try {
      for (let segment; (segment = this.spool.head()); ) {
        const lines = this.#read(segment);
        await this.#send(lines, segment, signal);
        if (this.#stopped) return;
        if (retrying === this) retrying = undefined;
        segment.settle(lines);
        [this.trouble, this.#failures] = [undefined, 0];
        this.spool.head(); // deletes the segment, if that was its last batch
        this.#watchParked();
        this.emit("progress");
        if (this.spool.head()?.isFilling) break;
      }
      this.#busy = false;
      if (this.spool.head()) this.wake();
    } catch (cause) {
      this.#busy = this.#greeted = false;
      if (signal.aborted) return this.wake(LONGEST_WAIT_MS);
      if (this.trouble === undefined || kindOf(cause) !== kindOf(this.trouble)) {
        this.onError(new PoccError(`records wait in ${this.spool.dir}, and will be sent again: ${messageOf(cause)}`, { cause }));
      }
      this.trouble = cause;
      this.wake(pauseAfter(++this.#failures, cause));
    } finally {
      if (retrying === this) retrying = undefined;
    }
  }

  #read(segment: Segment): Buffer[] {
    try {
      return segment.read();
    } catch (cause) {
      if (codeOf(cause) !== "ENOENT") throw cause;
      // Waiting would not bring it back, and would hold up all that follows.
      this.onError(new PoccError(`${segment.path} was deleted, and ${segment.unsent} of its records had not been sent; leave a live spool's files alone`, { cause }));
      segment.seal();
      segment.unsent = 0;
      return [];
    }
  }

  /** Returns once each line is in the log, parked or set aside. */
  async #send(batch: Buffer[], from: Segment, signal: AbortSignal): Promise<void> {
    const patience = { once: true, signal };
    // Nothing is moved until the rest is logged, or an outage would have the same lines moved again on every attempt.
    const park: string[] = [];
    const refuse: { problem: Problem; line: string }[] = [];
    for (const pending = [batch.filter(isNotBlank)]; pending.length > 0; ) {
      const lines = pending.shift()!;
      if (lines.length === 0) continue;
      // Another ledger at the same address would refuse every signature.
      if (!this.#greeted) await this.tracker.greet(patience);
      this.#greeted = true;
      try {
        await deliver(this.tracker, lines, patience);
      } catch (error) {
        const faults = faultsOf(error, lines.length);
        if (faults) {
          const sorted = this.triage.sort(lines, faults, await this.refused.ids());
          park.push(...sorted.park);
          refuse.push(...sorted.refuse);
          pending.unshift(sorted.send);
        } else if (lines.length > 1 && isTooMuch(error)) {
          pending.unshift(lines.slice(0, lines.length >> 1), lines.slice(lines.length >> 1));
        } else {
          throw error;
        }
      }
    }
    if (park.length + refuse.length === 0) return;
    signal.throwIfAborted();
    this.refused.add(refuse);
    this.spool.park(park, from);
    // So that it is deleted before a parked line, which may have been signed again, is sent.
    from.seal();
  }

  #watchParked(): void {
    const { parked } = this.spool;
    if (parked === 0 && this.spool.unsent === 0) {
      [this.#waitMs, this.#waitedMs] = [FIRST_WAIT_MS, 0];
      this.triage.redated.clear();
    }
    if (parked === 0 || this.#waiting || this.spool.isRetrying) return;
    // A long list is tried less often, so that it never takes most of the time.
    const waitMs = Math.max(this.#waitMs, parked / 5);
    this.#waiting = setTimeout(() => this.#unpark(), waitMs).unref();
    this.#waitMs = Math.min(2 * this.#waitMs, LONGEST_WAIT_MS);
    if (this.#waitedMs < WAIT_REPORTED_MS && (this.#waitedMs += waitMs) >= WAIT_REPORTED_MS) {
      this.onError(new PoccError(`${parked} records in ${this.spool.dir} have waited a minute for an action that they refer to; check that it is being delivered`));
    }
  }

  #unpark(): void {
    clearTimeout(this.#waiting);
    this.#waiting = undefined;
    this.spool.unpark();
    this.wake(0);
  }
}

/** The ledger skips a blank line, and gives it no result. */
const isNotBlank = (line: Buffer): boolean => line.length > 2;

const kindOf = (error: unknown): string => `${(error as Error).name} ${codeOf(error) ?? ""}`;

/** A refusal of the request as a whole that a part of it may escape, as from a proxy with a lower limit. */
function isTooMuch(error: unknown): boolean {
  return (error instanceof RefusedError || error instanceof UnreachableError) && (error.status === 413 || codeOf(error) === "malformed_json");
}
