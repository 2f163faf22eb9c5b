// Actions by any of the ledger's filters, and the box that finds whatever has an id.
import { find, pathOf } from "../api.js";
import { h, href } from "../dom.js";
import { card, chosen, empty, filters, heading, pagedActions, period } from "../parts.js";

/** @type {import("../parts.js").Field[]} */
const fields = [
  { name: "type", label: "Type", choices: ["ASSERT", "CHALLENGE", "REVISE", "COMMIT", "DELEGATE", "FULFILL", "REASON"] },
  { name: "status", label: "Status", choices: ["current", "superseded", "open", "answered", "upheld", "withdrawn", "fulfilled", "failed", "declined", "cancelled"] },
  { name: "agent", label: "Agent" }, { name: "run", label: "Run" }, { name: "statement", label: "Statement" },
  { name: "trace", label: "Trace id" }, { name: "hash", label: "Content hash" }, ...period,
];

/** @param {Visit} visit */
export function searchPage({ params, signal }) {
  return [
    heading("", "Actions"), filters("search", params, fields),
    card("Newest first", null, pagedActions("v1/actions", { ...chosen(params, fields), newest: true }, signal, "No action matches.")),
  ];
}

/** @param {Visit} visit */
export async function findPage({ params, signal }) {
  const q = params.get("q") ?? "";
  /** @param {string} name @param {string} value */
  const any = async (name, value) => /** @type {Page<Item> | undefined} */ (await find("v1/actions", { [name]: value, limit: 1, content: false }, signal))?.items.length;
  const hex = q.toLowerCase();
  const candidates = [
    [href("action", q), await find(pathOf("actions", q), { content: false }, signal).catch(() => undefined)],
    [href("run", q), await any("run", q)],
    [href("agent", q), await find(pathOf("agents", q), {}, signal).catch(() => undefined)],
    [href("search", "", { trace: hex }), await any("trace", hex)],
    [href("search", "", { hash: hex }), await any("hash", hex)],
  ];
  const [found] = candidates.find(([, there]) => q && there) ?? [];
  if (found) location.replace(String(found));
  return !found && [
    heading("Nothing found for", q),
    empty("No action, run, agent, trace or content hash has exactly that id. The text of actions is not indexed; ", h("a", { href: href("search") }, "try the filters"), "."),
  ];
}
