// How an agent and an action look, wherever they appear.
import { get } from "./api.js";
import { count, h, href, show, time, visible } from "./dom.js";

/** What each did:key has last been seen to call itself. @type {Map<string, Promise<string | undefined>>} */
const labels = new Map();
let authority = "";

/** @param {LedgerInfo} ledger */
export function knowLedger(ledger) {
  authority = ledger.authority;
}

/** @param {Item[]} items */
export function knowLabels(items) {
  for (const { action } of items) if (action.agent_label || !labels.has(action.agent_id)) labels.set(action.agent_id, Promise.resolve(action.agent_label));
}

/**
 * Links to an agent. A label is the agent's own word, so it is always in quotes, and never without the id.
 * @param {string} id @param {string} [label] by default, the last that it has used
 */
export function agentLink(id, label) {
  if (id === "*") return h("span", "muted", "anyone");
  const keyed = id.startsWith("did:key:");
  const link = h("a", { class: "agent", href: href("agent", id) });
  /** @param {string | undefined} label */
  const fill = (label) => {
    link.title = label ? visible(`${id}, which calls itself “${label}”`) : id;
    if (id === authority) show(link, h("span", "name", "Operator"));
    else show(link, !keyed && h("span", "name", id), label ? h("q", "", label) : null, keyed && h("code", "", id.slice(12, 20)));
  };
  fill(label);
  if (keyed && label === undefined && id !== authority) void labelOf(id).then(fill);
  return link;
}

/** @param {string} id */
function labelOf(id) {
  /** @param {Page<Item>} page */
  const last = (page) => page.items[0]?.action.agent_label;
  const label = labels.get(id) ?? get("v1/actions", { agent: id, newest: true, limit: 1, content: false }).then(last, () => undefined);
  labels.set(id, label);
  return label;
}

/** Says who signed an action, and whose words it claims to pass on. @param {Action} action */
export function authorOf({ agent_id: id, agent_label: label, source }) {
  return [source && h("span", "muted", `${source.kind} `, h("q", "", source.name), ", reported by "), agentLink(id, label ?? "")];
}

/** @param {string} id */
export function actionLink(id) {
  const uuid = /^[0-9a-f-]{36}$/.test(id);
  return h("a", { class: "id", href: href("action", id), title: id }, uuid ? `…${id.slice(-12)}` : id);
}

/** @param {string} id @param {number} most how many of its characters to show */
export function runLink(id, most = 42) {
  const letters = [...id]; // ids often differ only at one end
  return h("a", { class: "id", href: href("run", id), title: id }, letters.length > most ? [...letters.slice(0, most / 3), "…", ...letters.slice((-most * 2) / 3)].join("") : id);
}

/** Returns the class that gives an action its colour. @param {Action} action */
export function kindOf(action) {
  if (action.statement) return action.statement.type === "dispute" ? "challenge" : "statement";
  return action.action_type.toLowerCase().replace(/[^a-z]/g, "");
}

/** @param {Action} action */
export function typeChip(action) {
  return h("span", `type ${kindOf(action)}`, action.statement?.type ?? action.action_type);
}

/** @type {Record<string, string>} */
const tones = {
  fulfilled: "good", accepted: "good", succeeded: "good", active: "good", valid: "good", cosigning: "good",
  open: "info", answered: "warn", superseded: "warn", late: "warn", delayed: "warn", unfinished: "warn", failing: "bad",
  upheld: "bad", failed: "bad", rejected: "bad", overdue: "bad", challenged: "bad", revoked: "bad", disputed: "bad",
  "by the operator": "bad", "challenge dismissed": "bad", "signed by a stolen key": "bad", "changed by a stolen key": "bad",
  "changed after a key recovery": "warn", tainted: "warn", "taint not checked": "warn",
};

/** @param {string} word @param {string} [tone] */
export function badge(word, tone = tones[word]) {
  return h("span", `badge ${tone ?? ""}`, word);
}

/** Completes a sentence about an action that taints others. @type {Record<string, string>} */
export const doubts = {
  challenged: "is challenged", superseded: "is superseded", rejected: "is rejected", stolen_key: "was signed by a stolen key",
  challenge_dismissed: "has a challenge that someone other than its challenger withdrew",
};

/** Lists what speaks against an action, beyond its status. @param {State} state */
export function warningsOf(state) {
  return [
    state.operator_override && "by the operator", state.challenges && "challenged", state.challenge_dismissed && "challenge dismissed",
    state.stolen_key && "signed by a stolen key", state.changed_by_stolen_key && "changed by a stolen key",
    state.changed_after_recovery && "changed after a key recovery", state.tainted_by && "tainted", state.taint === "not_checked" && "taint not checked",
  ].filter((word) => typeof word === "string");
}

/** @param {Item} item */
export function stateBadges({ state }) {
  const words = [state.status !== "current" && state.status, state.verdict, ...warningsOf(state), state.overdue && "overdue", state.late && "late", state.delayed && "delayed"];
  return words.map((word) => (word ? badge(word) : null));
}

/** Returns each other action that one names, and what it does with it. @param {Action} action */
export function references(action) {
  const { statement } = action;
  const named = [
    ["challenges", action["target_action_id"]], ["revises", action["original_action_id"]], ["fulfils", action["commitment_id"]],
    ["is part of", action["parent_delegation_id"]], ["is about", statement?.task_id], ["is about", statement?.challenge_id],
    [statement?.type === "dispute" ? "challenges" : "is about", statement?.target_action_id],
    ...(action.dependencies ?? []).map((id) => ["depends on", id]),
  ];
  return named.filter(([, id]) => id).map(([verb, id]) => ({ verb: String(verb), id: String(id) }));
}

/**
 * The members that sum up each statement. An agent may add any other, with any value, and it means nothing.
 * @type {[RegExp, (keyof Statement)[]][]}
 */
const telling = [
  [/^(challenge\.resolve|task\.close|run\.close)$/, ["outcome"]], [/^task\.review$/, ["verdict"]], [/^handshake\.result$/, ["tier", "outcome"]],
  [/^(record|stamp|passport)\.issue$/, ["agent_id", "serial"]], [/^(record|stamp|passport)\.revoke$/, ["serial"]], [/^receipt\.issue$/, ["confirmed_by"]],
  [/^(agent\.report$|detector\.)/, ["agent_id", "category"]], [/^(agent\.clear|agent\.alive|content\.erase)$/, ["agent_id"]],
  [/^key\.bind$/, ["name"]], [/^ledger\.genesis$/, ["origin"]],
];

/** Says in a few words what an action does besides its text. @param {Action} action @returns {Child} */
function gist({ statement, delegate_id: delegate }) {
  const [, members = []] = telling.find(([types]) => types.test(statement?.type ?? "")) ?? [];
  const s = Object.fromEntries(members.map((name) => [name, statement?.[name]]));
  const said = [s.serial, s.tier, s.outcome, s.verdict, s.category, s.confirmed_by && `confirmed by ${s.confirmed_by}`, s.origin].filter(Boolean).join(" ");
  const about = s.agent_id ?? s.name;
  return [
    delegate && [h("span", "muted", "to"), agentLink(delegate)],
    about && [h("span", "muted", "about"), agentLink(about)],
    said && h("span", "muted", said),
  ].map((part) => part || null);
}

/**
 * Shows what an action says, cut to a length until the reader asks for all.
 * @param {Item} item @param {number} most
 */
export function textOf({ action, content }, most) {
  if (content?.text === undefined) {
    const remark = content?.omitted ? "Open the action to read its text."
      : content?.base64 !== undefined ? `${count(atob(content.base64).length, "byte")} of data that are not text.`
      : content?.status === "erased" ? "The text has been erased."
      : content && !action.statement && "The ledger holds only the hash of the text.";
    return remark ? h("p", "muted remark", remark) : null;
  }
  const { text } = content;
  if (!text.trim()) return h("p", "muted remark", "The text is blank.");
  const start = text.slice(0, text.length < most * 1.3 ? undefined : most).split("\n").slice(0, Math.ceil(most / 70)).join("\n").toWellFormed();
  const box = h("div", { class: "text", dir: "auto" }, start);
  const unfold = () => {
    show(box, text);
    box.tabIndex = -1; // the button had the focus
    box.focus({ preventScroll: true });
  };
  if (start.length < text.trimEnd().length) box.append("… ", h("button", { type: "button", class: "more", onclick: unfold }, `Show all ${count(text.length, "character")}`));
  return box;
}

/**
 * Shows an action in a list.
 * @param {Item} item @param {{most?: number, run?: boolean, extra?: Child}} [options]
 */
export function actionRow(item, { most = 220, run = true, extra } = {}) {
  const { action } = item;
  return h("li", `action ${kindOf(action)}`,
    h("div", "line",
      h("a", { class: "open", href: href("action", action.action_id), title: action.action_id }, typeChip(action), h("span", "index", `#${item.index}`)),
      authorOf(action), gist(action), stateBadges(item), extra,
      h("span", "when", run && action.run_id ? runLink(action.run_id, 24) : null, time(item.received_at)),
    ),
    textOf(item, most),
  );
}
