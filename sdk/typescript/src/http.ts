import { setTimeout as sleep } from "node:timers/promises";
import { PoccError, type Problem, RefusedError, UnreachableError } from "./errors.js";
import { type Node, Ring } from "./nodes.js";

// Above a full page of the largest actions, with content and proofs.
const MAX_ANSWER = 96 << 20;
const READ_TIMEOUT_MS = 60_000;

export type Params = Record<string, string | number | boolean | undefined>;

export interface Call {
  params?: Params;
  body?: string | Uint8Array;
  signal?: AbortSignal;
  /** For the background, which has its own patience, and must not hold a finished process for long. Each node is tried. */
  once?: boolean;
  /** Called when an attempt has failed, and another follows. */
  onRetry?: () => void;
}

const retryAfter = new WeakMap<object, number>();

/** Whether the same request might fare better later. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof RefusedError || error instanceof UnreachableError)) return false;
  const { status } = error;
  return status === undefined || status >= 500 || status === 429 || status === 408;
}

/** How long to wait after a number of failures. The jitter keeps a fleet from returning as one. */
export function pauseAfter(failures: number, error: unknown): number {
  return (retryAfter.get(error as object) ?? 0) + Math.min(10 * 2 ** failures, 2000) * (0.5 + Math.random() / 2);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `watch` stands round each wait for more of the body. */
async function textOf(response: Response, watch = <T>(wait: Promise<T>) => wait): Promise<string> {
  const chunks = [];
  let size = 0;
  const body = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
  for (let chunk; body && (chunk = (await watch(body.read())).value); ) {
    if ((size += chunk.length) > MAX_ANSWER) {
      await body.cancel();
      throw new UnreachableError(`${response.url} sent more than a ledger ever does; check the URL`, response.status);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** Makes requests of a ledger, and takes the answers on its word. */
export class Http {
  readonly ring: Ring;
  readonly #headers: Record<string, string>;

  constructor(
    urls: string | readonly string[],
    token: string,
    readonly retryForMs: number,
  ) {
    this.ring = new Ring(urls);
    const word = token.trim();
    if (/[^!-~]/.test(word)) throw new PoccError("the token holds a space, a line break or a character beyond ASCII; it should be one word that begins with pocc_");
    this.#headers = word ? { authorization: `Bearer ${word}` } : {};
  }

  async json<T>(path: string, call: Call = {}): Promise<T> {
    const answer = parse(await this.text(path, call));
    if (typeof answer !== "object" || answer === null) throw new UnreachableError(`${this.ring.current.url}/${path} did not answer in JSON; check that the URL is a ledger's`, 200);
    return answer as T;
  }

  /** Sends the same bytes until the answer is final, or time is up. */
  async text(path: string, call: Call = {}): Promise<string> {
    const deadline = performance.now() + (call.once ? 0 : this.retryForMs);
    for (let failures = 1, attempts = 0; ; failures++) {
      try {
        return await this.ring.round((node) => {
          if (attempts++ > 0) call.onRetry?.();
          return this.#attempt(node, path, call);
        });
      } catch (error) {
        const pause = pauseAfter(failures, error);
        if (!isTransient(error) || performance.now() + pause > deadline) throw error;
        await sleep(pause, undefined, { signal: call.signal });
      }
    }
  }

  /** Sends a request once, and returns a 2xx answer with its body unread. */
  async open(node: Node, path: string, { params = {}, body, signal }: Call): Promise<Response> {
    const url = new URL(`${node.url}/${path}`);
    for (const [name, value] of Object.entries(params)) if (value !== undefined) url.searchParams.set(name, String(value));
    // The token and the actions go to the address that was named, or nowhere.
    const response = await fetch(url, { method: body === undefined ? "GET" : "POST", headers: this.#headers, body, signal, redirect: "manual" });
    if (response.ok) return response;
    const { status } = response;
    const problem = parse(await textOf(response)) as Partial<Problem> | undefined;
    const advice = status < 400 ? "no redirect is followed, so give the ledger's final URL" : "check that the URL, and its http or https, is a ledger's";
    const isProblem = status >= 400 && typeof problem?.code === "string" && typeof problem.detail === "string";
    const error = isProblem ? new RefusedError(problem as Problem, status) : new UnreachableError(`${node.url} answered ${status}; ${advice}`, status);
    retryAfter.set(error, 1000 * Math.min(Number(response.headers.get("retry-after")) || 0, 60));
    throw error;
  }

  async #attempt(node: Node, path: string, call: Call): Promise<string> {
    // Ten seconds may go to witnesses, and a large body to a slow link.
    const timeoutMs = Math.ceil((call.once ? 15_000 : READ_TIMEOUT_MS) + (call.body?.length ?? 0) / 200);
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(() => attempt.abort(new Error("timed out")), timeoutMs).unref();
    call.signal?.addEventListener("abort", abort);
    try {
      call.signal?.throwIfAborted();
      const watch = <T>(wait: Promise<T>): Promise<T> => node.watch(wait, attempt);
      return await textOf(await watch(this.open(node, path, { ...call, signal: attempt.signal })), watch);
    } catch (error) {
      call.signal?.throwIfAborted();
      throw node.unreachable(error);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener("abort", abort);
    }
  }
}
