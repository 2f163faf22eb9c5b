import type { SignedAction } from "../action.js";
import { type AgentOptions, BaseAgent, type Outcome, type Setting, type TaskOptions } from "../agent.js";
import { type Draft, newId } from "../draft.js";
import type { Key } from "../key.js";
import type { Run } from "../run.js";

/** What a function returns, with any thenable as a plain promise. */
type Settled<T> = T extends PromiseLike<infer V> ? Promise<V> : T;

const isThenable = (value: unknown): value is PromiseLike<unknown> => typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** An agent whose calls each return as soon as the signed action is in the spool. */
export class BackgroundAgent extends BaseAgent<SignedAction> {
  readonly #origin: string;
  readonly #spool: (line: string) => void;

  constructor(setting: Setting, key: Key, options: AgentOptions, origin: string, spool: (line: string) => void) {
    super(setting, key, options);
    this.#origin = origin;
    this.#spool = spool;
  }

  /**
   * Wraps a function, so that each call is a COMMIT and then a FULFILL, or a failed task if it throws.
   * A synchronous function stays so.
   */
  task<This, Args extends unknown[], T>(fn: (this: This, ...args: Args) => T, options: TaskOptions = {}): (this: This, ...args: Args) => Settled<T> {
    const start = this.starter(fn, options);
    const call = (self: This, args: Args): Settled<T> => {
      const { commit: task, attempt } = start(self, args);
      const end = (outcome: Outcome): void => {
        const ending = this.finish(task, outcome, options);
        if (outcome.failed) this.failures.add(attempt, ending.reference);
      };
      return this.#around(() => this.within({ task }, () => fn.apply(self, args)), end);
    };
    const wrapped = function (this: This, ...args: Args): Settled<T> {
      return call(this, args);
    };
    return Object.defineProperty(wrapped, "name", { value: fn.name });
  }

  /** Calls a function within a run, which holds what any agent of this ledger records meanwhile, and then closes it. */
  run<T>(fn: (runId: string) => T): Settled<T>;
  run<T>(id: string | undefined, fn: (runId: string) => T): Settled<T>;
  run<T>(first: string | undefined | ((runId: string) => T), second?: (runId: string) => T): Settled<T> {
    const [id = newId(), fn] = typeof first === "function" ? [undefined, first] : [first, second!];
    const { run, joined } = this.enter(id);
    const close = (outcome: Outcome): void => {
      if (joined && !outcome.failed) return;
      if (!joined) run.hasEnded = true;
      if (outcome.failed && run.endsInFailure(outcome.value)) return;
      while (!this.closing(run, outcome).closed);
      if (outcome.failed) run.noteFailure(outcome.value);
    };
    return this.within({ run }, () => this.#around(() => fn(id), close));
  }

  protected readonly canAskLedger = false;

  protected record(draft: Draft): SignedAction {
    const run = this.runOf(draft);
    if (run?.needsOpening(draft, this.#spool)) this.#write(run, run.opening(), run.closer.key);
    return this.#write(run, draft, this.key);
  }

  #write(run: Run | undefined, draft: Draft, key: Key): SignedAction {
    const signed = draft.sign(key, this.#origin, this.setting.now(), true);
    this.#spool(signed.submission);
    run?.add(signed);
    run?.spooledIn.add(this.#spool);
    return signed;
  }

  #around<T>(fn: () => T, after: (outcome: Outcome) => unknown): Settled<T> {
    const end = (failed: boolean, value: unknown): unknown => {
      try {
        after({ failed, value });
      } catch (error) {
        this.report(error);
      }
      if (failed) throw value;
      return value;
    };
    let result;
    try {
      result = fn();
    } catch (error) {
      return end(true, error) as never;
    }
    return (isThenable(result) ? Promise.resolve(result).then((value) => end(false, value), (error: unknown) => end(true, error)) : end(false, result)) as Settled<T>;
  }
}
