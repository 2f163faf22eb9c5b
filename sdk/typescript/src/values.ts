import { types } from "node:util";

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

/** JSON whose integers may have any size. */
export type Plain = null | boolean | number | bigint | string | Plain[] | { [name: string]: Plain };

// The ledger takes 32 levels, counting the action. Content has only the stack to fear.
const SIGNED_DEPTH = 31;
const CONTENT_DEPTH = 200;

export function bytesOf(value: unknown): Buffer | undefined {
  if (types.isAnyArrayBuffer(value)) return Buffer.from(value);
  return types.isUint8Array(value) || types.isDataView(value) ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : undefined;
}

/** Makes data of any value, and never throws: a record must not fail for what a model or a tool returned. */
export const plain = (value: unknown): Plain => convert(value, false, []);

/** `plain` for a member of an action, where a number beyond 2^53-1 must be a string. */
export const signable = (value: unknown): Json => convert(value, true, []) as Json;

function convert(value: unknown, signed: boolean, above: object[]): Plain {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "boolean":
      return value;
    case "number":
      return !Number.isFinite(value) || (signed && Math.abs(value) > Number.MAX_SAFE_INTEGER) ? String(value) : value;
    case "bigint":
      if (Number.isSafeInteger(Number(value))) return Number(value);
      return signed ? String(value) : value;
    case "undefined":
      return null;
    case "symbol":
      return String(value).toWellFormed();
    case "function":
      return "[function]";
  }
  if (value === null) return null;
  if (above.includes(value as object)) return "[circular]";
  if (above.length >= (signed ? SIGNED_DEPTH : CONTENT_DEPTH)) return "[too deep]";
  above.push(value as object);
  try {
    return convertObject(value as object, (member) => convert(member, signed, above));
  } catch {
    return "[unreadable]";
  } finally {
    above.pop();
  }
}

function convertObject(value: object, inner: (member: unknown) => Plain): Plain {
  const members = (entries: Iterable<[unknown, unknown]>): Plain =>
    Object.fromEntries([...entries].filter(([, member]) => member !== undefined).map(([name, member]) => [nameOf(inner(name)), inner(member)]));
  // These two come before toJSON: Buffer's lists each byte, and an HTTP client's error lists its request, headers and all.
  const bytes = bytesOf(value);
  if (bytes) return { $bytes: bytes.toString("base64") };
  if (value instanceof Error || types.isNativeError(value)) return { error: inner(typeOf(value)), message: inner(value.message) };
  if (types.isDate(value)) return Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString();
  if ("toJSON" in value && typeof value.toJSON === "function") {
    const json = (value.toJSON as () => unknown)();
    if (json !== value) return inner(json);
  }
  if (Array.isArray(value) || types.isSet(value) || types.isTypedArray(value)) return Array.from(value as Iterable<unknown>, (item) => inner(item));
  if (types.isMap(value) || value instanceof URLSearchParams) return members(value as Iterable<[unknown, unknown]>);
  if (types.isBoxedPrimitive(value)) return inner(value.valueOf());
  const tag = Object.prototype.toString.call(value);
  if (tag === "[object Headers]") return members(value as Headers);
  const entries = Object.entries(value);
  // eslint-disable-next-line @typescript-eslint/no-base-to-string -- "[object Promise]" says more than {}
  return entries.length > 0 || tag === "[object Object]" ? members(entries) : inner(String(value));
}

const nameOf = (name: Plain): string => (typeof name === "string" ? name : stringify(name));

/** A subclass that sets no name inherits "Error". */
const typeOf = (error: Error): string => (error.name === "Error" && error.constructor.name) || error.name;

/** JSON.stringify, but for the bigints that it refuses. */
export function stringify(value: Plain): string {
  if (typeof value === "bigint") return String(value);
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(stringify).join(",")}]`;
  return `{${Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${stringify(member)}`).join(",")}}`;
}
