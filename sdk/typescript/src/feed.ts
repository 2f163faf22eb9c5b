import { setTimeout as sleep } from "node:timers/promises";
import { checking } from "./errors.js";
import { type Filter, Listing } from "./filter.js";
import { type Http, isTransient, type Params, pauseAfter } from "./http.js";
import type { Item, LoggedAction } from "./logged.js";
import { type Node, nodeFailed } from "./nodes.js";
import type { Reader } from "./read.js";
import { fromDecimal } from "./text.js";

// The server speaks every 15 seconds.
const SILENCE_MS = 45_000;
const LASTING_MS = 1000;
// Above the largest content with every byte escaped.
const MAX_LINE = 64 << 20;

export interface FollowOptions extends Filter {
  /** The index after which to begin. By default, the last that the log has when the iteration starts. */
  after?: number;
  content?: boolean;
  /** Ends the iteration, with no error. */
  signal?: AbortSignal;
}

/** Yields the events of one connection that arrive whole, and then throws why it ended. */
async function* events(http: Http, node: Node, params: Params, signal: AbortSignal | undefined): AsyncGenerator<{ id: number; data: string | undefined }, never> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort(new Error("the feed fell silent"));
  // Only the wait for bytes is timed: the time that the caller takes is not silence.
  const timed = <T>(wait: Promise<T>): Promise<T> => {
    const watchdog = setTimeout(hangUp, SILENCE_MS);
    return node.watch(wait, connection).finally(() => clearTimeout(watchdog));
  };
  signal?.addEventListener("abort", hangUp);
  try {
    signal?.throwIfAborted();
    const response = await timed(http.open(node, "v1/feed", { params, signal: connection.signal }));
    const stream = (response.body as ReadableStream<Uint8Array>).getReader();
    const decoder = new TextDecoder();
    let id, data, unfinished = "";
    while (unfinished.length < MAX_LINE) {
      const { value } = await timed(stream.read());
      if (!value) break;
      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = unfinished + lines[0]!;
      unfinished = lines.pop()!;
      for (const line of lines) {
        if (line.startsWith("id: ")) id = fromDecimal(line.slice(4));
        if (line.startsWith("data: ")) data = line.slice(6);
        if (line !== "") continue;
        if (id !== undefined) yield { id, data };
        id = data = undefined;
      }
    }
    throw new Error("the feed was cut off");
  } catch (error) {
    throw node.unreachable(error);
  } finally {
    signal?.removeEventListener("abort", hangUp);
    hangUp();
  }
}

/** Yields actions as they are logged, and reconnects with no gap or repeat. */
export async function* follow(reader: Reader, { after, content, signal, ...filter }: FollowOptions): AsyncGenerator<LoggedAction, void> {
  const { tracker } = reader;
  const { ring } = tracker.http;
  try {
    const { size } = await tracker.greet({ signal });
    const listing = new Listing(filter, after === undefined ? size : after + 1);
    for (let failures = 0, moves = 0, lostAt: number | undefined; ; ) {
      const node = ring.current;
      const began = performance.now();
      try {
        const before = tracker.newest;
        for await (const { id, data } of events(tracker.http, node, reader.proved({ ...filter, content, after: listing.next - 1 }), signal)) {
          signal?.throwIfAborted();
          // A stream that has worked starts the patience anew, but one that only greets earns no haste.
          lostAt = undefined;
          if (data !== undefined) {
            const item = checking("an event of the feed", () => ({ ...(JSON.parse(data) as Item & { checkpoint: string }) }));
            for (const record of await reader.verify(before, item.checkpoint, [item])) yield listing.admit(record);
            failures = moves = 0;
          } else if (listing.gaps) {
            listing.next = Math.max(listing.next, id + 1);
          }
        }
      } catch (error) {
        signal?.throwIfAborted();
        // The nodes that failed before a stream that lasted have had time to return.
        if (lostAt === undefined && performance.now() - began > LASTING_MS) moves = 0;
        lostAt ??= performance.now();
        if (nodeFailed(error)) {
          ring.leave(node);
          if (++moves < ring.size) continue;
        }
        moves = 0;
        if (!isTransient(error) || performance.now() - lostAt > tracker.http.retryForMs) throw error;
        await sleep(pauseAfter(++failures, error), undefined, { signal });
      }
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}
