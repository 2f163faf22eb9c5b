import { closeSync, fdatasyncSync, ftruncateSync, openSync, readSync, rmSync, writeSync } from "node:fs";

// With one more line of the largest content, a whole segment still fits a request.
const FULL = 4 << 20;
const MAX_BATCH = 1000;
const NEWLINE = 10;
// Encoding a line here gives its size and its bytes in one pass.
const scratch = Buffer.alloc(64 << 10);

/** The lines of a buffer that end in a newline, each with it. */
export function splitLines(bytes: Buffer, limit = Infinity): Buffer[] {
  const lines = [];
  for (let start = 0, end; lines.length < limit && (end = bytes.indexOf(NEWLINE, start) + 1) > 0; start = end) lines.push(bytes.subarray(start, end));
  return lines;
}

/** A file of submissions, one a line. Only counts stay in memory, however long an outage lasts. */
export class Segment {
  /** How many lines have yet to be settled. */
  unsent = 0;
  #size = 0;
  #settled = 0;
  #fd: number | undefined;

  private constructor(
    readonly path: string,
    /** The number of the first segment that held any of its lines. */
    public since: number,
  ) {}

  static create(path: string, since: number): Segment {
    const segment = new Segment(path, since);
    segment.#fd = openSync(path, "ax", 0o600);
    return segment;
  }

  static existing(path: string, since: number, lines: Buffer[]): Segment {
    const segment = new Segment(path, since);
    segment.unsent = lines.length;
    segment.#size = lines.reduce((size, line) => size + line.length, 0);
    return segment;
  }

  get isOpen(): boolean {
    return this.#fd !== undefined;
  }

  /** Whether waiting would give a larger batch. */
  get isFilling(): boolean {
    return this.isOpen && this.unsent < MAX_BATCH;
  }

  /** One write, after which the line outlives the process. */
  append(line: string): void {
    const bytes = 3 * line.length > scratch.length ? Buffer.from(line) : scratch;
    const size = bytes === scratch ? scratch.write(line) : bytes.length;
    try {
      if (writeSync(this.#fd!, bytes, 0, size) < size) throw new Error("the disk is full");
    } catch (error) {
      // Part of a line would spoil the next one.
      this.seal();
      throw error;
    }
    this.unsent++;
    if ((this.#size += size) >= FULL) this.seal();
  }

  seal(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  sync(): void {
    const fd = openSync(this.path, "r+");
    try {
      fdatasyncSync(fd);
    } finally {
      closeSync(fd);
    }
  }

  /** The next batch. */
  read(): Buffer[] {
    const bytes = Buffer.allocUnsafe(this.#size - this.#settled);
    const fd = openSync(this.path, "r");
    try {
      if (readSync(fd, bytes, 0, bytes.length, this.#settled) < bytes.length) throw new Error(`${this.path} has been cut short; leave a live spool's files alone`);
    } finally {
      closeSync(fd);
    }
    return splitLines(bytes, MAX_BATCH);
  }

  settle(lines: readonly Buffer[]): void {
    this.unsent -= lines.length;
    for (const line of lines) this.#settled += line.length;
    if (this.unsent > 0 || this.#fd === undefined) return;
    // Emptying it spares the next caller the making of a file, which costs more than a signature.
    ftruncateSync(this.#fd);
    this.#size = this.#settled = 0;
  }

  remove(): void {
    this.seal();
    rmSync(this.path, { force: true });
  }
}
