import { instantOf } from "./action.js";
import { type AgentOptions, BaseAgent, type Outcome, type Setting, type TaskOptions } from "./agent.js";
import { append } from "./append.js";
import { type Draft, newId } from "./draft.js";
import { RefusedError } from "./errors.js";
import type { Key } from "./key.js";
import type { LoggedAction } from "./logged.js";
import type { Run } from "./run.js";
import type { Tracker } from "./tracker.js";

/** An agent whose calls each wait until the action is in the log, and its proof verified. */
export class Agent extends BaseAgent<Promise<LoggedAction>> {
  readonly #tracker: Tracker;
  readonly #flushSpools: () => Promise<boolean>;

  /** `flushSpools` delivers what the same ledger's background agents have spooled, and says whether it has any such. */
  constructor(setting: Setting, key: Key, options: AgentOptions, tracker: Tracker, flushSpools: () => Promise<boolean>) {
    super(setting, key, options);
    this.#tracker = tracker;
    this.#flushSpools = flushSpools;
  }

  /**
   * Wraps a function, so that each call is a COMMIT and then a FULFILL, or a failed task if it throws.
   * The function is not called unless its COMMIT is in the log.
   */
  task<This, Args extends unknown[], T>(fn: (this: This, ...args: Args) => T, options: TaskOptions = {}): (this: This, ...args: Args) => Promise<Awaited<T>> {
    const start = this.starter(fn, options);
    const call = async (self: This, args: Args): Promise<Awaited<T>> => {
      const { commit, attempt } = start(self, args);
      const task = await commit;
      const end = async (outcome: Outcome): Promise<void> => {
        const ending = await this.finish(task, outcome, options);
        if (outcome.failed) this.failures.add(attempt, ending.reference);
      };
      return this.#around(() => this.within({ task }, () => fn.apply(self, args)), end);
    };
    const wrapped = function (this: This, ...args: Args): Promise<Awaited<T>> {
      return call(this, args);
    };
    return Object.defineProperty(wrapped, "name", { value: fn.name });
  }

  /** Calls a function within a run, which holds what any agent of this ledger records meanwhile, and then closes it. */
  run<T>(fn: (runId: string) => T): Promise<Awaited<T>>;
  run<T>(id: string | undefined, fn: (runId: string) => T): Promise<Awaited<T>>;
  run<T>(first: string | undefined | ((runId: string) => T), second?: (runId: string) => T): Promise<Awaited<T>> {
    const [id = newId(), fn] = typeof first === "function" ? [undefined, first] : [first, second!];
    const { run, joined } = this.enter(id);
    const close = async (outcome: Outcome): Promise<void> => {
      if (joined && !outcome.failed) return;
      if (!joined) run.hasEnded = true;
      while (run.pending.size > 0) await Promise.allSettled(run.pending);
      if (outcome.failed && run.endsInFailure(outcome.value)) return;
      for (let closed = false, recorded; !closed; await Promise.all(recorded)) ({ closed, recorded } = this.closing(run, outcome));
      if (outcome.failed) run.noteFailure(outcome.value);
    };
    return this.within({ run }, () => this.#around(() => fn(id), close));
  }

  protected readonly canAskLedger = true;

  protected record(draft: Draft): Promise<LoggedAction> {
    const run = this.runOf(draft);
    if (!run) return this.#send(draft, this.key);
    const logged = run.needsOpening(draft) ? this.#sendAfterCloser(run, draft) : this.#sendIn(run, draft, this.key);
    if (this.id === run.closer.id) run.lead ??= logged;
    run.pending.add(logged);
    // The caller gets a promise of its own, so that a refusal that nobody awaits is still an unhandled rejection.
    return logged.finally(() => run.pending.delete(logged));
  }

  async #sendAfterCloser(run: Run, draft: Draft): Promise<LoggedAction> {
    while (!run.isLogged) {
      const lead = run.lead;
      if (!lead) await (run.lead = this.#sendIn(run, run.opening(), run.closer.key));
      // Whoever sent it hears of its failure. Here it only means that the run still needs an opening.
      else await lead.catch(() => run.lead === lead && (run.lead = undefined));
    }
    return this.#sendIn(run, draft, this.key);
  }

  async #sendIn(run: Run, draft: Draft, key: Key): Promise<LoggedAction> {
    const record = await this.#send(draft, key);
    run.add(record);
    run.isLogged = true;
    return record;
  }

  async #send(draft: Draft, key: Key): Promise<LoggedAction> {
    const origin = await this.#tracker.connect();
    // A refusal can teach each of these once. It left nothing behind, so signing another action is safe.
    for (let redated = false, flushed = false; ; ) {
      try {
        return (await append(this.#tracker, [draft.sign(key, origin, this.setting.now())]))[0]!;
      } catch (error) {
        if (!(error instanceof RefusedError)) throw error;
        const notBefore = instantOf(error.problem.not_before ?? "");
        if (error.code === "timestamp_order" && notBefore && !redated) [draft.notBefore, redated] = [notBefore, true];
        else if (error.code === "invalid_transition" && draft.action.action_type === "CHALLENGE") draft.dispute();
        else if (error.code === "unknown_reference" && !flushed && (await this.#flushSpools())) flushed = true;
        else throw error;
      }
    }
  }

  async #around<T>(fn: () => T, after: (outcome: Outcome) => Promise<unknown>): Promise<Awaited<T>> {
    let outcome: Outcome;
    try {
      outcome = { failed: false, value: await fn() };
    } catch (error) {
      outcome = { failed: true, value: error };
    }
    await after(outcome).catch((error: unknown) => this.report(error));
    if (outcome.failed) throw outcome.value;
    return outcome.value as Awaited<T>;
  }
}
