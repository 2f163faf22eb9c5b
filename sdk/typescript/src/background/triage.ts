import { instantOf, referencesOf, signAction } from "../action.js";
import { PoccError, type Problem } from "../errors.js";
import type { Key } from "../key.js";
import { parseLine, type Submission } from "./line.js";

// Twice the skew: no reference that is in the log can be dated later than this, on an honest clock.
const MAX_AHEAD_MS = 600_000;

export interface Sorted {
  /** Not at fault, and to be sent again now. */
  send: Buffer[];
  park: string[];
  refuse: { problem: Problem; line: string }[];
}

/** Decides what becomes of each member of a refused batch. */
export class Triage {
  /** The keys of this process's agents, by agent_id. */
  readonly keys = new Map<string, Key>();
  /** The new times of parked actions, which carry over to what refers to them without a refusal each. */
  readonly redated = new Map<string, number>();

  constructor(
    readonly origin: string,
    readonly now: () => number,
    readonly onError: (error: Error) => void,
  ) {}

  sort(lines: readonly Buffer[], faults: ReadonlyMap<number, Problem>, refusedEarlier: ReadonlySet<string>): Sorted {
    const sorted: Sorted = { send: [], park: [], refuse: [] };
    // The ledger does not list a member that fails only for naming another that failed.
    const held = new Set<string>(), refused = new Set<string>();
    for (const [position, bytes] of lines.entries()) {
      const line = bytes.toString();
      const submission = parseLine(line);
      const references = submission && !/^(malformed_json|invalid_action)$/.test(faults.get(position)?.code ?? "") ? referencesOf(submission.action) : [];
      let problem = faults.get(position);
      if (!problem && !references.some((id) => held.has(id))) {
        sorted.send.push(bytes);
        continue;
      }
      let parked: string | undefined;
      if (submission && (!problem || problem.code === "unknown_reference")) {
        const missing = problem && valueAt(submission.action, problem.field);
        const lost = references.find((id) => refused.has(id) || (id === missing && refusedEarlier.has(id)));
        if (lost === undefined) parked = this.#redate(submission, Math.max(...references.map((id) => this.redated.get(id) ?? 0))) ?? line;
        else problem = { code: "refused_reference", detail: `it refers to ${lost}, which was refused; see that action in refused.jsonl` };
      } else if (submission && problem?.code === "timestamp_order") {
        parked = this.#afterReference(submission, line, problem);
      }
      if (submission) held.add(submission.action.action_id);
      if (parked !== undefined) {
        sorted.park.push(parked);
      } else {
        sorted.refuse.push({ problem: problem!, line });
        if (submission && problem?.code !== "id_conflict") refused.add(submission.action.action_id);
      }
    }
    return sorted;
  }

  #afterReference(submission: Submission, line: string, problem: Problem): string | undefined {
    const { agent_id } = submission.action;
    if (this.keys.has(agent_id)) return this.#redate(submission, instantOf(problem.not_before ?? ""));
    this.onError(new PoccError(`an action of ${agent_id} is dated before one that it refers to, and waits in the spool to be signed again; open that agent on this spool folder`));
    return line;
  }

  /**
   * Signs an action again with a later time. That is sound because the ledger can never take the first version, and
   * nothing pins it: an action with an unpinned reference gives out no pin of its own.
   */
  #redate({ action, content }: Submission, time: number): string | undefined {
    const key = this.keys.get(action.agent_id);
    const isDue = time > instantOf(action.timestamp) && time <= this.now() + MAX_AHEAD_MS && time <= Date.parse(action.log_by ?? "");
    // The key signs again only what it has signed, whatever is in the file and whatever the server says.
    if (!key || !isDue || signAction({ ...action }, key, this.origin).action.signature !== action.signature) return undefined;
    this.redated.set(action.action_id, time);
    return `${signAction({ ...action, timestamp: new Date(time).toISOString() }, key, this.origin, content).submission}\n`;
  }
}

/** Follows the JSON pointer of a reference, whose parts need no unescaping. */
function valueAt(action: object, pointer = ""): unknown {
  return pointer.split("/").slice(1).reduce<unknown>((value, name) => (value as Record<string, unknown> | undefined)?.[name], action);
}
