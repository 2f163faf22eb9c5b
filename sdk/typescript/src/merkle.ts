import { hash } from "node:crypto";
import { EvidenceError } from "./errors.js";
import { fromBase64 } from "./text.js";

/** 32 bytes, one a character. Node makes and frees such a string in a third of the time that it takes for a Buffer. */
export type Hash = string;

export interface Head {
  readonly size: number;
  /** In base64. */
  readonly root: string;
}

/** Consecutive leaves from an index on, with the inclusion proofs of the first and the last. */
export interface Range {
  index: number;
  leaves: Hash[];
  first: readonly string[];
  last: readonly string[];
}

const pair = Buffer.alloc(65, 1);

function parent(left: Hash, right: Hash): Hash {
  pair.write(left + right, 1, "binary");
  return hash("sha256", pair, "binary");
}

export const leafHash = (entry: string): Hash => hash("sha256", `\0${entry}`, "binary");

export function parseHash(text: string | undefined): Hash {
  const bytes = typeof text === "string" ? fromBase64(text) : undefined;
  if (bytes?.length !== 32) throw new EvidenceError("a hash is missing, or is not 32 bytes in base64");
  return bytes.toString("binary");
}

/** Where RFC 6962 divides a subtree. Bit operators would stop at 2^31 entries. */
function middle(start: number, end: number): number {
  let width = 1;
  while (2 * width < end - start) width *= 2;
  return start + width;
}

/** The hashes of an inclusion proof that lie on each side of its leaf, root end first. */
function sides(index: number, size: number, proof: readonly string[]): { left: Hash[]; right: Hash[] } {
  if (!Number.isSafeInteger(index) || index < 0 || index >= size) throw new EvidenceError(`a tree of ${size} has no entry ${index}`);
  const left = [], right = [];
  let unread = proof.length;
  for (let start = 0, end = size; end - start > 1; ) {
    const split = middle(start, end);
    const sibling = parseHash(proof[--unread]);
    if (index < split) {
      right.push(sibling);
      end = split;
    } else {
      left.push(sibling);
      start = split;
    }
  }
  if (unread !== 0) throw new EvidenceError("the inclusion proof is too long");
  return { left, right };
}

/** Proves every leaf of a range, at one hash a leaf: what lies outside it is in the two proofs. */
export function checkRange(head: Head, { index, leaves, first, last }: Range): void {
  const after = index + leaves.length;
  const { left } = sides(index, head.size, first);
  const { right } = sides(after - 1, head.size, last);
  const rootOf = (start: number, end: number): Hash => {
    if (end <= index) return left.shift()!;
    if (start >= after) return right.pop()!;
    if (end - start === 1) return leaves[start - index]!;
    const split = middle(start, end);
    return parent(rootOf(start, split), rootOf(split, end));
  };
  if (btoa(rootOf(0, head.size)) !== head.root) throw new EvidenceError("the inclusion proof does not lead to the checkpoint's root");
}

/** The root that the tree had just before a range that has been checked. */
export function rootBefore(size: number, range: Range): string {
  return btoa(sides(range.index, size, range.first).left.reduceRight((rest, next) => parent(next, rest)));
}

export function isConsistent(older: Head, newer: Head, proof: readonly string[]): boolean {
  let unread = proof.length;
  const roots = (start: number, end: number): [old: Hash, now: Hash] => {
    if (end === older.size) {
      const shared = parseHash(start === 0 ? older.root : proof[--unread]);
      return [shared, shared];
    }
    const split = middle(start, end);
    const sibling = parseHash(proof[--unread]);
    const [old, now] = older.size <= split ? roots(start, split) : roots(split, end);
    return older.size <= split ? [old, parent(now, sibling)] : [parent(sibling, old), parent(sibling, now)];
  };
  try {
    const [old, now] = roots(0, newer.size);
    return unread === 0 && btoa(old) === older.root && btoa(now) === newer.root;
  } catch {
    return false;
  }
}
