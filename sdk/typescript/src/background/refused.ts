import { appendFileSync, createReadStream, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Action } from "../action.js";
import type { Content } from "../content.js";
import { notify, type Problem } from "../errors.js";
import { parseLine } from "./line.js";

/** A record that was set aside, as refused.jsonl holds it. */
export interface Refusal {
  /** The ledger's; or `refused_reference` for what depends on a refused action, or `torn_line` for a write that a crash cut short. */
  problem: Problem;
  action?: Action;
  content?: Content;
  /** In place of the action, if it cannot be read. */
  line?: string;
}

/** The file refused.jsonl, which all the processes of a spool folder share. */
export class RefusedFile {
  readonly path: string;
  readonly #ids = new Set<string>();
  readonly #onRefused: (refusal: Refusal) => void;
  #read = 0;

  constructor(dir: string, onRefused: (refusal: Refusal) => void) {
    this.path = join(dir, "refused.jsonl");
    this.#onRefused = onRefused;
  }

  add(refused: readonly { problem: Problem; line: string }[]): void {
    if (refused.length === 0) return;
    const refusals = refused.map(({ problem, line }): Refusal => ({ problem, ...(parseLine(line) ?? { line }) }));
    appendFileSync(this.path, refusals.map((refusal) => `${JSON.stringify(refusal)}\n`).join(""), { mode: 0o600, flush: true });
    for (const refusal of refusals) notify(this.#onRefused, refusal);
  }

  /** The ids that will never be in the log, whichever process learnt that. */
  async ids(): Promise<ReadonlySet<string>> {
    const size = statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
    if (size < this.#read) {
      this.#ids.clear();
      this.#read = 0;
    }
    if (size > this.#read) {
      for await (const line of createInterface({ input: createReadStream(this.path, { start: this.#read, end: size - 1 }) })) {
        const refusal = parseLine(line) as Refusal | undefined;
        // After id_conflict the id is in the log, so the ledger itself judges what refers to it.
        if (refusal?.action && refusal.problem.code !== "id_conflict") this.#ids.add(refusal.action.action_id);
      }
      this.#read = size;
    }
    return this.#ids;
  }
}
