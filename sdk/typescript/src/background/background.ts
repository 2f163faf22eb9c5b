import { writeSync } from "node:fs";
import { resolve } from "node:path";
import type { AgentOptions, Setting } from "../agent.js";
import { messageOf, notify, PoccError, warn } from "../errors.js";
import type { Key } from "../key.js";
import type { Tracker } from "../tracker.js";
import { BackgroundAgent } from "./agent.js";
import { watchExit } from "./exit.js";
import { type Refusal, RefusedFile } from "./refused.js";
import { Sender } from "./sender.js";
import { Spool } from "./spool.js";
import { Triage } from "./triage.js";

const FLUSH_MS = 30_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface BackgroundOptions {
  /** Gets each record that is set aside in refused.jsonl. By default, a warning. */
  onRefused?: (refusal: Refusal) => void;
  /** How long a process that has nothing else to do goes on trying: 3 seconds by default. */
  exitTimeoutMs?: number;
}

/** A spool folder, and the sending of what its agents record. */
export class Background {
  readonly #setting: Setting;
  readonly #spool: Spool;
  readonly #sender: Sender;
  readonly #onClose: () => void;
  #closed = false;
  /** Whether there are records that have had no last try. Without it, each try would lead to another. */
  #untried = true;

  constructor(setting: Setting, tracker: Tracker, origin: string, dir: string, { onRefused, exitTimeoutMs = 3000 }: BackgroundOptions, onClose: () => void) {
    const onError = (error: Error): void => notify(setting.onError, error);
    this.#setting = setting;
    try {
      // The process may change its working folder later.
      this.#spool = new Spool(resolve(dir));
    } catch (cause) {
      throw cause instanceof PoccError ? cause : new PoccError(`cannot use ${dir} as a spool folder: ${messageOf(cause)}`, { cause });
    }
    const refused: RefusedFile = new RefusedFile(
      this.#spool.dir,
      onRefused ?? (({ action, problem }) => warn(`${action?.action_id ?? "a line of the spool"} was set aside in ${refused.path}: ${problem.code}: ${problem.detail}`)),
    );
    this.#sender = new Sender(tracker, this.#spool, refused, new Triage(origin, setting.now, onError), onError);
    const unwatch = watchExit({
      lastTry: () => {
        if (this.#untried) void this.flush(exitTimeoutMs).then((done) => done || this.#sender.interrupt());
        this.#untried = false;
      },
      // No warning or hook can be counted on to run any more.
      leave: () => this.#release((message) => writeSync(2, `PoccWarning: ${message}\n`)),
    });
    this.#onClose = () => {
      unwatch();
      onClose();
    };
  }

  /** How many records are neither verified to be in the log nor set aside. */
  get unsent(): number {
    return this.#spool.unsent;
  }

  /** All agents get this same function, by which a run tells that their actions share a spool. */
  readonly #spoolLine = (line: string): void => this.#write(line);

  /** The agent that holds a key. */
  agent(key: Key, options: AgentOptions = {}): BackgroundAgent {
    const { triage } = this.#sender;
    const agent = new BackgroundAgent(this.#setting, key, options, triage.origin, this.#spoolLine);
    triage.keys.set(agent.id, key);
    return agent;
  }

  /** Waits until all that is in the spool now has been logged or set aside. It returns false if time runs out first. */
  async flush(timeoutMs = FLUSH_MS): Promise<boolean> {
    await this.#sender.adopt();
    const isDone = this.#spool.mark();
    if (isDone() || this.#closed) return isDone();
    this.#sender.hurry();
    await new Promise<void>((done) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.#sender.off("progress", check);
        done();
      };
      const check = (): void => {
        if (isDone() || this.#closed) finish();
      };
      const timer = setTimeout(finish, Math.min(timeoutMs, MAX_TIMER_MS));
      this.#sender.on("progress", check);
    });
    return isDone();
  }

  /** Flushes and stops. If it returns false, what is left has been reported, and waits for the next process. */
  async close(timeoutMs = FLUSH_MS): Promise<boolean> {
    // Records may be added while it waits, and those have a right to the rest of the time.
    const deadline = performance.now() + timeoutMs;
    while ((await this.flush(Math.max(0, deadline - performance.now()))) && this.unsent > 0 && performance.now() < deadline);
    this.#release((message) => notify(this.#setting.onError, new PoccError(message)));
    return this.unsent === 0;
  }

  #write(line: string): void {
    if (this.#closed) throw new PoccError("this background has been closed; open another with ledger.background");
    try {
      this.#spool.write(`${line}\n`);
    } catch (cause) {
      throw new PoccError(`the action was not recorded, since it cannot be written to ${this.#spool.dir}: ${messageOf(cause)}`, { cause });
    }
    this.#untried = true;
    this.#sender.wake();
  }

  #release(say: (message: string) => void): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#sender.stop();
    this.#sender.emit("progress");
    this.#onClose();
    const { unsent, parked, dir } = this.#spool;
    const { trouble } = this.#sender;
    const why = trouble ? ` (${messageOf(trouble)})` : parked > 0 ? " (waiting for an action that is not in the log yet)" : "";
    if (unsent > 0) say(`${unsent} unsent ${unsent === 1 ? "record is" : "records are"} left in ${dir}${why}; the next process that opens this spool folder sends what is left`);
    this.#spool.release();
  }
}
