import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, PoccError, RefusedError, UnreachableError } from "./errors.js";

// How long a call waits before its node is probed, and how long the probe may take.
const PROBE_MS = 500;

/** Whether another node might answer better. */
export function nodeFailed(error: unknown): error is RefusedError | UnreachableError {
  return (error instanceof RefusedError || error instanceof UnreachableError) && (error.status === undefined || error.status >= 500);
}

/** One of the servers of a ledger. */
export class Node {
  readonly url: string;
  #probe: Promise<boolean> | undefined;

  constructor(
    url: string,
    readonly alone: boolean,
  ) {
    const base = URL.canParse(url) ? new URL(url) : undefined;
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password || base.search || base.hash) {
      throw new PoccError("the ledger's URL must be like http://127.0.0.1:8420 or https://ledger.example.com/prod, with commas between several");
    }
    this.url = base.href.replace(/\/+$/, "");
  }

  /** Aborts a request if the node fails a probe during a wait for it. That tells a frozen node from a slow call. */
  watch<T>(wait: Promise<T>, request: AbortController): Promise<T> {
    if (this.alone) return wait;
    let waiting = true;
    const probe = async (): Promise<void> => {
      while (waiting) {
        const ready = await (this.#probe ??= this.#ready().finally(() => (this.#probe = undefined)));
        if (!ready && waiting) return request.abort(new Error("the node is silent and fails /readyz"));
      }
    };
    const timer = setTimeout(() => void probe(), PROBE_MS).unref();
    return wait.finally(() => {
      waiting = false;
      clearTimeout(timer);
    });
  }

  /** Names the cause that fetch hides behind "fetch failed". */
  unreachable(error: unknown): PoccError {
    if (error instanceof PoccError) return error;
    const cause = (error as Error | undefined)?.cause ?? error;
    const why = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    return new UnreachableError(`no answer from ${this.url} (${why}); check that the ledger is running there`, undefined, { cause });
  }

  /** A refusal, as from a proxy that hides the path, says nothing against the node. */
  async #ready(): Promise<boolean> {
    const spacing = sleep(PROBE_MS, true, { ref: false });
    try {
      const response = await fetch(`${this.url}/readyz`, { signal: AbortSignal.timeout(PROBE_MS), redirect: "manual" });
      await response.body?.cancel();
      return response.status < 500 && (await spacing);
    } catch {
      return false;
    }
  }
}

/** The nodes of a ledger, and the one in use. */
export class Ring {
  readonly #nodes: Node[];
  #at: number;

  constructor(urls: string | readonly string[]) {
    const each = [urls].flat().join(",").trim().replace(/,$/, "").split(",");
    this.#nodes = each.map((url) => new Node(url, each.length === 1));
    this.#at = Math.floor(Math.random() * each.length);
  }

  get current(): Node {
    return this.#nodes[this.#at]!;
  }

  get size(): number {
    return this.#nodes.length;
  }

  /** Moves on from a node, unless another call has done so. */
  leave(node: Node): void {
    if (this.current === node) this.#at = (this.#at + 1) % this.#nodes.length;
  }

  /** Tries each node at most once, from the one in use, until one is not at fault. */
  async round<T>(attempt: (node: Node) => Promise<T>): Promise<T> {
    const nodes = [...this.#nodes.slice(this.#at), ...this.#nodes.slice(0, this.#at)];
    let answered: PoccError | undefined; // which says more than a failed connection
    for (;;) {
      const node = nodes.shift()!;
      try {
        return await attempt(node);
      } catch (error) {
        if (!nodeFailed(error)) throw error;
        this.leave(node);
        if (error.status !== undefined) answered = error;
        if (nodes.length === 0) throw answered ?? error;
      }
    }
  }
}
