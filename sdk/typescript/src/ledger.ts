import { AsyncLocalStorage } from "node:async_hooks";
import { type Ref, SignedAction } from "./action.js";
import type { AgentOptions, Setting } from "./agent.js";
import { append } from "./append.js";
import { Background, type BackgroundOptions } from "./background/background.js";
import { Agent } from "./direct.js";
import { messageOf, PoccError, warn } from "./errors.js";
import { follow, type FollowOptions } from "./feed.js";
import type { Filter, ReadOptions } from "./filter.js";
import { Http } from "./http.js";
import type { Key } from "./key.js";
import type { LoggedAction } from "./logged.js";
import { type Mask, maskCredentials } from "./mask.js";
import { type Checkpoint, type Policy, policyFrom, type QuorumOptions } from "./policy.js";
import { type Exception, type Inbox, Reader, type ReportOptions, type Step } from "./read.js";
import { Tracker } from "./tracker.js";

export interface LedgerOptions extends QuorumOptions {
  /** By default POCC_URL, or else http://127.0.0.1:8420. For a ledger of several nodes, a list, or their URLs with commas between. */
  url?: string | readonly string[];
  /** By default POCC_TOKEN. */
  token?: string;
  /** The ledger's trust.policy, or its path. By default the path in POCC_POLICY. */
  policy?: Policy | string;
  /** Stands in for a policy: the key is whichever the server first shows, so an impostor goes unnoticed. */
  trustOnFirstUse?: boolean;
  /** The `note` of a checkpoint saved earlier. The log must extend it, so a rollback in between is caught. */
  since?: string;
  /** How long a request is repeated while the ledger is out of reach or overloaded: 30 seconds by default. */
  retryForMs?: number;
  /** What `task` and `run` pass arguments, results and errors through. By default, `maskCredentials`. */
  mask?: Mask;
  /** Gets the failures that no caller does: of the background, and in recording how a task or run ended. By default, a warning. */
  onError?: (error: Error) => void;
}

const fromEnvironment = (name: string): string | undefined => process.env[name] || undefined;

/** A verifying connection to one ledger. It sends nothing until it is used. */
export class Ledger {
  readonly #policy: Policy | undefined;
  readonly #tracker: Tracker;
  readonly #reader: Reader;
  readonly #setting: Setting;
  readonly #backgrounds = new Set<Background>();

  constructor(options: LedgerOptions = {}) {
    const { url = fromEnvironment("POCC_URL") ?? "http://127.0.0.1:8420", token = fromEnvironment("POCC_TOKEN") ?? "", policy = fromEnvironment("POCC_POLICY") } = options;
    const { maxAgeMs, unwitnessed, since, now = () => Date.now(), retryForMs = 30_000, mask = maskCredentials, onError = (error) => warn(messageOf(error)) } = options;
    if (policy === undefined && !options.trustOnFirstUse) {
      throw new PoccError("answers need a policy to be checked against: set POCC_POLICY or the option policy to the ledger's trust.policy, or set trustOnFirstUse");
    }
    if (policy === undefined && (maxAgeMs !== undefined || since !== undefined)) throw new PoccError("maxAgeMs and since need a policy; set POCC_POLICY or the option policy");
    this.#policy = policy === undefined ? undefined : policyFrom(policy);
    this.#tracker = new Tracker(new Http(url, token, retryForMs), this.#policy, { maxAgeMs, unwitnessed, now }, since);
    this.#reader = new Reader(this.#tracker);
    this.#setting = { scope: new AsyncLocalStorage(), now, mask, onError };
  }

  /** The agent that holds a key. */
  agent(key: Key, options: AgentOptions = {}): Agent {
    return new Agent(this.#setting, key, options, this.#tracker, async () => {
      await Promise.all([...this.#backgrounds].map((background) => background.flush(this.#tracker.http.retryForMs)));
      return this.#backgrounds.size > 0;
    });
  }

  /** Gives agents whose calls return at once: their actions go to files in a folder, and from there to the ledger. */
  background(spoolDir: string, options: BackgroundOptions = {}): Background {
    const [origin, ...others] = this.#policy?.origins ?? [];
    if (origin === undefined || others.length > 0) throw new PoccError("background mode signs before the ledger answers, so it needs a policy that names exactly one log; give it the ledger's trust.policy");
    const background: Background = new Background(this.#setting, this.#tracker, origin, spoolDir, options, () => this.#backgrounds.delete(background));
    this.#backgrounds.add(background);
    return background;
  }

  /** Logs actions that are signed already, all or none, up to 1,000. Sending one again never logs it twice. */
  append(action: SignedAction): Promise<LoggedAction>;
  append(actions: readonly SignedAction[]): Promise<LoggedAction[]>;
  async append(actions: SignedAction | readonly SignedAction[]): Promise<LoggedAction | LoggedAction[]> {
    await this.#tracker.connect();
    return actions instanceof SignedAction ? (await append(this.#tracker, [actions]))[0]! : append(this.#tracker, actions);
  }

  /** The ledger's newest checkpoint, with the policy's quorum. */
  async checkpoint(): Promise<Checkpoint> {
    await this.#tracker.connect();
    const { http, newest, witnessed } = this.#tracker;
    return this.#tracker.accept(newest, await http.text("checkpoint", { params: { witnessed } }), []);
  }

  /** An action, with its state, and its content if the token may read it. */
  get(action: Ref, options: ReadOptions = {}): Promise<LoggedAction> {
    return this.#reader.get(action, options);
  }

  /** The actions that match, in log order. Pages are fetched as they are needed. */
  list(filter: Filter & ReadOptions = {}): AsyncGenerator<LoggedAction, void> {
    return this.#reader.list(filter);
  }

  /** What is waiting for an agent. */
  inbox(agent: string | { id: string }, options: ReadOptions = {}): Promise<Inbox> {
    return this.#reader.inbox(typeof agent === "string" ? agent : agent.id, options);
  }

  /** What an action rests on, in order of depth. */
  lineage(action: Ref, options: ReadOptions & { depth?: number } = {}): AsyncGenerator<Step, void> {
    return this.#reader.walk("lineage", action, options);
  }

  /** What rests on an action, in order of depth. */
  impact(action: Ref, options: ReadOptions & { depth?: number } = {}): AsyncGenerator<Step, void> {
    return this.#reader.walk("impact", action, options);
  }

  /** What went wrong: challenges, overdue and failed tasks, and what rests on a bad claim. */
  report(options: ReportOptions = {}): AsyncGenerator<Exception, void> {
    return this.#reader.report(options);
  }

  /** The actions that match, as they are logged. It reconnects with no gap or repeat. */
  follow(options: FollowOptions = {}): AsyncGenerator<LoggedAction, void> {
    return follow(this.#reader, options);
  }
}
