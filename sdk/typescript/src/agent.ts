import { isUtf8 } from "node:buffer";
import type { AsyncLocalStorage } from "node:async_hooks";
import type { ActionType, Ref, Source, Statement } from "./action.js";
import { type ActionOptions, Draft, listOf, timeText } from "./draft.js";
import { notify } from "./errors.js";
import type { Key } from "./key.js";
import type { Mask } from "./mask.js";
import { parameterNames } from "./parameters.js";
import { type Attempt, Failures } from "./retries.js";
import { Run, type Scope } from "./run.js";
import { bytesOf, plain, signable } from "./values.js";

export interface AgentOptions {
  /** A name that the operator has bound to the key. By default, the agent is the key's did:key. */
  name?: string;
  /** A readable name. Nothing vouches for it. */
  label?: string;
  /** Replaces the ledger's `mask` for this agent. */
  mask?: Mask;
}

export interface CommitOptions extends ActionOptions {
  /** Any value; `{}` by default. */
  conditions?: unknown;
  deadline?: Date | string;
  /** The agent to whom it is owed. */
  beneficiary?: string | { id: string };
}

export interface DelegateOptions extends ActionOptions {
  scope?: Readonly<Record<string, unknown>>;
  /** By default, the parent's. */
  deadline?: Date | string;
  /** The delegation that this one is a part of. */
  parent?: Ref;
}

export interface StatementOptions extends ActionOptions {
  /** Stored as the statement's content. */
  reason?: unknown;
}

export interface TaskOptions extends Omit<CommitOptions, "id"> {
  /** By default, the function's own name. */
  name?: string;
  /** Whose words the result is, such as a tool's. */
  source?: Source;
}

/** What a ledger's agents share. */
export interface Setting {
  scope: AsyncLocalStorage<Scope>;
  now: () => number;
  mask: Mask;
  onError: (error: Error) => void;
}

/** How a function ended. */
export interface Outcome {
  failed: boolean;
  value: unknown;
}

const CHALLENGEABLE: readonly ActionType[] = ["ASSERT", "REVISE", "COMMIT"];

const agentId = (agent: string | { id: string }): string => (typeof agent === "string" ? agent : agent.id);

/** The calls that record an action, each of which returns an `R`. Content may be text, bytes or any other value. */
export abstract class BaseAgent<R> {
  /** The agent_id. */
  readonly id: string;
  readonly #label: string | undefined;
  readonly #mask: Mask;
  protected readonly failures = new Failures();

  constructor(
    protected readonly setting: Setting,
    protected readonly key: Key,
    { name, label, mask }: AgentOptions,
  ) {
    this.id = name ?? key.did;
    this.#label = label?.toWellFormed();
    this.#mask = mask ?? setting.mask;
  }

  protected abstract record(draft: Draft): R;

  /** Makes a claim. */
  assert(claim: unknown, options: ActionOptions = {}): R {
    return this.record(this.#draft("ASSERT", options).say(claim));
  }

  /** Disputes an action of any type: as a CHALLENGE where PoCC allows one, and as a dispute statement elsewhere. */
  challenge(target: Ref, reason: unknown, options: ActionOptions = {}): R {
    const draft = this.#draft("CHALLENGE", options).say(reason);
    draft.action.target_action_id = draft.refer(target);
    const type = typeof target === "string" ? undefined : target.type;
    if (type ? !CHALLENGEABLE.includes(type) : !this.canAskLedger) draft.dispute();
    return this.record(draft);
  }

  /** Supersedes the agent's own claim. */
  revise(original: Ref, claim: unknown, options: ActionOptions = {}): R {
    const draft = this.#draft("REVISE", options).say(claim);
    draft.action.original_action_id = draft.refer(original);
    return this.record(draft);
  }

  /** Binds the agent to do something. */
  commit(promise: unknown, options: CommitOptions = {}): R {
    const draft = this.#draft("COMMIT", options).say(promise);
    draft.action.conditions = signable(options.conditions ?? {});
    if (options.deadline !== undefined) draft.action.deadline = timeText(options.deadline);
    if (options.beneficiary !== undefined) draft.action.beneficiary_id = agentId(options.beneficiary);
    return this.record(draft);
  }

  /** Hands a task to another agent, or with "*" offers it to all. */
  delegate(to: string | { id: string }, task: unknown, options: DelegateOptions = {}): R {
    const { parent, scope, deadline = typeof parent === "object" ? parent.deadline : undefined } = options;
    const draft = this.#draft("DELEGATE", options).say(task);
    draft.action.delegate_id = agentId(to);
    if (parent !== undefined) draft.action.parent_delegation_id = draft.refer(parent);
    if (deadline !== undefined) draft.action.deadline = timeText(deadline);
    if (scope) draft.action.scope = signable(scope);
    return this.record(draft);
  }

  /** Declares a COMMIT or DELEGATE done. */
  fulfill(task: Ref, evidence: unknown, options: ActionOptions = {}): R {
    const draft = this.#draft("FULFILL", options).say(evidence);
    draft.action.commitment_id = draft.refer(task);
    return this.record(draft);
  }

  /** Records a step of reasoning. */
  reason(reasoning: unknown, options: ActionOptions = {}): R {
    return this.record(this.#draft("REASON", options).say(reasoning));
  }

  /** Makes the agent the delegate of an open offer. */
  claimTask(offer: Ref, options: StatementOptions = {}): R {
    return this.#state(options, (draft) => ({ type: "task.claim", task_id: draft.refer(offer) }));
  }

  /** Ends a task: as failed or declined by its performer, or as cancelled by its orderer. */
  closeTask(task: Ref, outcome: "failed" | "declined" | "cancelled", options: StatementOptions = {}): R {
    return this.#state(options, (draft) => ({ type: "task.close", task_id: draft.refer(task), outcome }));
  }

  /** Judges a fulfilled task that the agent ordered. */
  review(task: Ref, verdict: "accepted" | "rejected", options: StatementOptions = {}): R {
    return this.#state(options, (draft) => ({ type: "task.review", task_id: draft.refer(task), verdict }));
  }

  /** Ends the agent's own challenge. */
  resolve(challenge: Ref, outcome: "upheld" | "withdrawn", options: StatementOptions = {}): R {
    return this.#state(options, (draft) => ({ type: "challenge.resolve", challenge_id: draft.refer(challenge), outcome }));
  }

  /** Whether a refusal can teach it the type of an action that it knows only by id. */
  protected abstract get canAskLedger(): boolean;

  /** Returns how to record the start of each call of a function. */
  protected starter(
    fn: (...args: never[]) => unknown,
    { name = fn.name || "anonymous", ...options }: TaskOptions,
  ): (self: unknown, args: unknown[]) => { commit: R; attempt: Attempt } {
    const names = parameterNames(fn);
    return (self, args) => {
      const scope = this.setting.scope.getStore();
      const named = Object.fromEntries(args.map((value, i) => [names[i] ?? String(i), value]));
      const callee = [fn, self, ...args.filter((value) => typeof value === "function")];
      const attempt = { runId: options.runId ?? scope?.run?.id, name, callee, args: plain(named) };
      const dependsOn = [...listOf(options.dependsOn), ...listOf(scope?.task), ...listOf(this.failures.take(attempt))];
      const content = { function: name, arguments: this.#orHidden(() => this.#mask(attempt.args)) };
      return { commit: this.commit(content, { ...options, source: undefined, dependsOn }), attempt };
    };
  }

  protected finish(task: Ref, { failed, value }: Outcome, { runId, source, store }: TaskOptions): R {
    const content = this.#masked(value);
    return failed ? this.closeTask(task, "failed", { runId, source, store, reason: content }) : this.fulfill(task, content, { runId, source, store });
  }

  /**
   * Returns the run for a call of `run`. A call inside a run of the same id joins that run. It can fail it, but success
   * is for the outer call to record.
   */
  protected enter(id: string): { run: Run; joined: boolean } {
    const outer = this.setting.scope.getStore()?.run;
    const same = outer?.find(id);
    if (same) return { run: same, joined: true };
    return { run: new Run(id, { id: this.id, key: this.key, label: this.#label }, outer), joined: false };
  }

  /** One step towards a run's close: REASONs that join its last actions while they are too many, and then the close. */
  protected closing(run: Run, { failed, value }: Outcome): { recorded: R[]; closed: boolean } {
    const groups = run.groups();
    // A close by the accused that depended on a challenge would count as the answer to it. A REASON does not.
    if (groups.length > 1 || run.endsInChallenge) return { recorded: groups.map((dependsOn) => this.reason("Joins the last actions of the run.", { dependsOn })), closed: false };
    const options = { dependsOn: groups[0], reason: failed ? this.#masked(value) : undefined };
    return { recorded: [this.#state(options, () => ({ type: "run.close", outcome: failed ? "failed" : "succeeded" }))], closed: true };
  }

  protected within<T>(scope: Scope, fn: () => T): T {
    return this.setting.scope.run({ ...this.setting.scope.getStore(), ...scope }, fn);
  }

  /** The run that an action belongs to, if the call is inside it. */
  protected runOf(draft: Draft): Run | undefined {
    const run = this.setting.scope.getStore()?.run;
    return run?.id === draft.action.run_id ? run : undefined;
  }

  /** For a failure to record what a function did, which must not take the place of its result. */
  protected report(error: unknown): void {
    notify(this.setting.onError, error as Error);
  }

  #masked(value: unknown): unknown {
    return this.#orHidden(() => {
      const bytes = bytesOf(value);
      return bytes && !isUtf8(bytes) ? bytes : this.#mask(bytes ? Buffer.from(bytes).toString() : plain(value));
    });
  }

  #orHidden(mask: () => unknown): unknown {
    try {
      return mask();
    } catch (error) {
      this.report(error);
      return "[masked]";
    }
  }

  #state(options: StatementOptions, statement: (draft: Draft) => Statement): R {
    const draft = this.#draft("ASSERT", options);
    return this.record(draft.state(statement(draft), options.reason));
  }

  #draft(type: ActionType, options: ActionOptions): Draft {
    const draft = new Draft(type, this.id, options);
    const runId = options.runId ?? this.setting.scope.getStore()?.run?.id;
    if (runId !== undefined) draft.action.run_id = runId;
    if (this.#label !== undefined) draft.action.agent_label = this.#label;
    return draft;
  }
}
