// The ledger's HTTP interface, and what the browser remembers between visits.
import { queryOf } from "./dom.js";

const base = new URL("..", import.meta.url);

/** @param {string} name */
function remembered(name) {
  const key = `pocc ${base.pathname} ${name}`;
  return {
    get: () => localStorage.getItem(key) ?? "",
    /** @param {string} value */
    set: (value) => (value ? localStorage.setItem(key, value) : localStorage.removeItem(key)),
  };
}

// The browser stores only a session, which can do no more than read. An older page may have stored a lasting token.
const session = remembered("session");
remembered("token").set("");
let unstored = "";

/** What requests are sent with. */
export const token = {
  get: () => unstored || session.get(),
  /** @param {string} value a session's token, or "" to sign out */
  set(value) {
    unstored = "";
    session.set(value);
  },
  /** Uses a lasting token until the page is closed or reloaded. @param {string} value */
  hold(value) {
    unstored = value;
  },
};
export const theme = remembered("theme");
/** The log key that proofs are checked against, and where it came from. */
export const logKey = remembered("log key");
export const logKeySource = remembered("log key source");

/** A problem document. */
export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {string} path @param {Params} params @param {RequestInit} init */
export async function send(path, params = {}, init = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : undefined;
  const response = await fetch(new URL(path + queryOf(params), base), { ...init, headers, redirect: "error" });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `the server answered ${response.status}`);
}

/**
 * @template T
 * @param {string} path @param {Params} params @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, params = {}, signal) {
  return (await send(path, params, { signal })).json();
}

/**
 * Is get, with undefined for what is not there or cannot be an id of that kind.
 * @template T
 * @param {string} path @param {Params} params @param {AbortSignal} [signal]
 * @returns {Promise<T | undefined>}
 */
export async function find(path, params = {}, signal) {
  try {
    return await get(path, params, signal);
  } catch (error) {
    if (error instanceof Refusal && [400, 404].includes(error.status)) return undefined;
    throw error;
  }
}

/** @param {string} collection @param {string} id @param {string} [part] */
export function pathOf(collection, id, part = "") {
  return `v1/${collection}/${encodeURIComponent(id)}${part && `/${part}`}`;
}

/**
 * Yields each page of an answer.
 * @template {Page<unknown>} P
 * @param {string} path @param {Params} params @param {AbortSignal} signal
 * @returns {AsyncGenerator<P>}
 */
export async function* pages(path, params, signal) {
  let cursor;
  do {
    /** @type {P} */
    const page = await get(path, { ...params, cursor }, signal);
    yield page;
    cursor = page.next_cursor;
  } while (cursor);
}

/**
 * Yields the actions after an index as they are logged, some at a time, until the stream ends.
 * EventSource would not do, since it cannot send a token.
 * @param {number} after -1 is from the start @param {AbortSignal} signal
 * @returns {AsyncGenerator<Item[]>}
 */
export async function* feed(after, signal) {
  const { body } = await send("v1/feed", after < 0 ? { from: "1970-01-01T00:00:01Z" } : { after }, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = "", part; reader && !(part = await reader.read()).done; ) {
      const lines = (rest + part.value).split("\n");
      rest = lines.pop() ?? "";
      yield lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
    }
  } finally {
    await reader?.cancel(); // a browser has only six connections to a server
  }
}
