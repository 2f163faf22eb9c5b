import { readFileSync } from "node:fs";
import { messageOf, PoccError } from "./errors.js";

/** The lines of a file as editors and shells save it: without a byte-order mark, or blanks and CR around each. */
export function linesOf(file: string | Uint8Array): string[] {
  const text = typeof file === "string" ? file : new TextDecoder(encodingOf(file)).decode(file);
  return text.split("\n").map((line) => line.trim());
}

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** Parses the file at path, and names it in any error. */
export function load<T>(path: string, parse: (file: Uint8Array) => T): T {
  try {
    return parse(readFileSync(path));
  } catch (cause) {
    throw new PoccError(`${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Buffer.from skips what it cannot read, which would let damaged text pass. */
export function fromBase64(text: string): Buffer | undefined {
  const bytes = Buffer.from(text, "base64");
  return bytes.toString("base64") === text ? bytes : undefined;
}

/** Reads a number as C2SP spells it: no sign and no leading zero. */
export function fromDecimal(text: string): number | undefined {
  return /^(0|[1-9]\d*)$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : undefined;
}
