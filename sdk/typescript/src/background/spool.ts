import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../errors.js";
import { claim, forget, isDead, isOwnerName } from "./owner.js";
import { Segment, splitLines } from "./segment.js";

/** Returns undefined if another process got there first. */
function racing<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTEMPTY") return undefined;
    throw error;
  }
}

/** One process's part of a spool folder: a subfolder of segments, which are either queued or parked. */
export class Spool {
  #queue: Segment[] = [];
  #parked: Segment[] = [];
  readonly #unparked = new WeakSet<Segment>();
  #current: Segment | undefined;
  #count = 0;
  #released = false;
  readonly #owner: ReturnType<typeof claim>;
  readonly #folder: string;

  constructor(readonly dir: string) {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    // The socket comes first: a subfolder without one is taken for a dead process's.
    this.#owner = claim(dir);
    this.#folder = join(dir, this.#owner.name);
  }

  get unsent(): number {
    return this.#segments().reduce((sum, segment) => sum + segment.unsent, 0);
  }

  get parked(): number {
    return this.#parked.reduce((sum, segment) => sum + segment.unsent, 0);
  }

  /** Whether lines that were parked are in the queue for another try. */
  get isRetrying(): boolean {
    return this.#queue.some((segment) => this.#unparked.has(segment));
  }

  write(line: string): void {
    if (!this.#current?.isOpen) this.#queue.push((this.#current = Segment.create(this.#nextPath(), this.#count)));
    this.#current.append(line);
  }

  /** The first queued segment with something to send. Those that are done are deleted. */
  head(): Segment | undefined {
    for (let head = this.#queue[0]; head?.unsent === 0; head = this.#queue[0]) {
      if (head.isOpen && this.#queue.length === 1) return undefined;
      head.remove();
      this.#queue.shift();
    }
    return this.#queue[0];
  }

  /** Moves lines out of the way of the others. They are on disk before the segment that held them can go. */
  park(lines: readonly string[], from: Segment): void {
    const written = new Set<Segment>();
    for (const line of lines) {
      if (!this.#parked.at(-1)?.isOpen) this.#parked.push(Segment.create(this.#nextPath(), from.since));
      const last = this.#parked.at(-1)!;
      last.since = Math.min(last.since, from.since);
      last.append(line);
      written.add(last);
    }
    for (const segment of written) segment.sync();
  }

  unpark(): void {
    for (const segment of this.#parked) this.#unparked.add(segment);
    this.#enqueue(this.#parked.splice(0));
  }

  /** Returns a test of whether all that is in the spool now has been settled. */
  mark(): () => boolean {
    this.#current?.seal();
    const mark = this.#count;
    return () => this.#segments().every((segment) => segment.unsent === 0 || segment.since > mark);
  }

  /** Takes over the segments of dead processes. A rename lets only one taker have each. */
  async adopt(onTorn: (line: string) => void): Promise<void> {
    for (const owner of readdirSync(this.dir).filter(isOwnerName).sort()) {
      if (owner === this.#owner.name || !(await isDead(this.dir, owner)) || this.#released) continue;
      const folder = join(this.dir, owner);
      for (const name of (racing(() => readdirSync(folder)) ?? []).filter((file) => file.endsWith(".jsonl")).sort()) {
        const bytes = racing(() => readFileSync(join(folder, name)));
        const path = this.#nextPath();
        if (!bytes || !racing(() => (renameSync(join(folder, name), path), true))) continue;
        this.#enqueue([Segment.existing(path, this.#count, splitLines(bytes))]);
        const torn = bytes.subarray(bytes.lastIndexOf("\n") + 1);
        if (torn.length > 0) onTorn(torn.toString());
      }
      racing(() => rmdirSync(folder));
      forget(this.dir, owner);
    }
  }

  /** Leaves what is unsent to the next process. */
  release(): void {
    this.#released = true;
    try {
      for (const segment of this.#segments()) {
        segment.seal();
        if (segment.unsent === 0) segment.remove();
        else racing(() => segment.sync());
      }
      racing(() => rmdirSync(this.#folder));
    } finally {
      this.#owner.release();
    }
  }

  #segments(): Segment[] {
    return [...this.#queue, ...this.#parked];
  }

  #enqueue(segments: Segment[]): void {
    // An open segment might never end, and those behind it never have their turn.
    for (const segment of [this.#current, ...segments]) segment?.seal();
    this.#queue.push(...segments);
  }

  #nextPath(): string {
    if (!existsSync(this.#folder)) mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    return join(this.#folder, `${String(++this.#count).padStart(10, "0")}.jsonl`);
  }
}
