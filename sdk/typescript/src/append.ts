import type { SignedAction } from "./action.js";
import { checking, EvidenceError, RefusedError, UnconfirmedError, UnreachableError } from "./errors.js";
import { type Call, isTransient } from "./http.js";
import { type ContentStatus, LoggedAction, type Place, rangeOf } from "./logged.js";
import type { Tracker } from "./tracker.js";

type Result = Place & { content?: ContentStatus };

/** Sends a batch, and returns the answer unverified, but with one result for each action. */
export async function postBatch(tracker: Tracker, count: number, proofs: boolean, call: Call): Promise<{ checkpoint: string; results: Result[] }> {
  const answer = await tracker.http.json<{ checkpoint: string; results: Result[] }>("v1/actions/batch", { ...call, params: { proofs, witnessed: tracker.witnessed } });
  if (!Array.isArray(answer.results) || answer.results.length !== count) throw new EvidenceError(`the ledger did not answer ${count} actions with as many results`);
  return answer;
}

/**
 * Whether an error shows that nothing was logged. After an attempt whose fate is unknown only the rules can show that,
 * since they look for a duplicate first; a token that was revoked in between shows nothing.
 */
function isFinal(error: unknown, repeated: boolean): boolean {
  if (repeated) return error instanceof RefusedError && (error.status === 409 || error.status === 422);
  return (error instanceof RefusedError || (error instanceof UnreachableError && error.status !== 200)) && !isTransient(error);
}

/** Logs all of the actions or none, and verifies the answer against the bytes that were sent. */
export async function append(tracker: Tracker, actions: readonly SignedAction[]): Promise<LoggedAction[]> {
  if (actions.length === 0) return [];
  const before = tracker.newest;
  let repeated = false;
  try {
    const body = actions.map((action) => action.submission).join("\n");
    const { checkpoint: note, results } = await postBatch(tracker, actions.length, true, { body, onRetry: () => (repeated = true) });
    // From here on, no failure can mean that the actions are not in the log.
    repeated = true;
    const ranges = checking("the ledger's answer", () => results.map((result, i) => rangeOf(actions[i]!.canonical, result)));
    const checkpoint = await tracker.accept(before, note, ranges);
    return actions.map(({ action, canonical, attachment }, i) => {
      const { index, received_at, inclusion, duplicate, content: status } = results[i]!;
      const content = attachment && { ...attachment, status: status ?? "stored" };
      return new LoggedAction({ action, index, received_at, inclusion, duplicate, content }, canonical, checkpoint);
    });
  } catch (error) {
    if (error instanceof EvidenceError) throw error;
    if (!isFinal(error, repeated)) throw new UnconfirmedError(actions, error);
    // A lone action's refusal reads better without the words about a batch.
    const member = actions.length === 1 && error instanceof RefusedError && error.problem.errors?.[0];
    throw member ? new RefusedError(member, error.status) : error;
  }
}
