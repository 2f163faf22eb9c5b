import { postBatch } from "../append.js";
import { checking } from "../errors.js";
import { entryOf, rangeOf } from "../logged.js";
import { leafHash, type Range } from "../merkle.js";
import { parseNote } from "../note.js";
import type { Patience, Tracker } from "../tracker.js";
import { actionIn } from "./line.js";

// Up to here, a proof for each action costs less than two more requests.
const FEW = 32;

/** Sends lines of the spool as one batch, and returns once all of them are proved to be in the log. */
export async function deliver(tracker: Tracker, lines: readonly Buffer[], patience: Patience, proofs = lines.length <= FEW): Promise<void> {
  const before = tracker.newest;
  const { checkpoint, results } = await postBatch(tracker, lines.length, proofs, { ...patience, body: Buffer.concat(lines) });
  let ranges: Range[];
  if (proofs) {
    ranges = checking("the ledger's answer", () => results.map((result, i) => rangeOf(actionIn(lines[i]!), result)));
  } else {
    const order = checking("the ledger's answer", () => results.map(({ index, received_at }, i) => ({ index, received_at, line: lines[i]! })).sort((a, b) => a.index - b.index));
    const { index } = order[0]!;
    // New entries are consecutive, but duplicates may lie anywhere.
    if (order.some((entry, i) => entry.index !== index + i)) return deliver(tracker, lines, patience, true);
    const { size } = parseNote(checkpoint);
    const prove = async (at: number): Promise<string[]> => (await tracker.http.json<{ hashes: string[] }>("v1/proofs/inclusion", { ...patience, params: { index: at, size } })).hashes;
    const [first, last] = await Promise.all([prove(index), prove(index + order.length - 1)]);
    ranges = [{ index, first, last, leaves: order.map(({ line, received_at }) => leafHash(entryOf(actionIn(line), received_at))) }];
  }
  await tracker.accept(before, checkpoint, ranges, patience);
}
