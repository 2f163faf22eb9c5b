// The agents, and one of them with its keys, inbox, passport and receipts.
import { actionLink, actionRow, agentLink, badge, knowLabels } from "../actions.js";
import { find, get, pathOf } from "../api.js";
import { count, h, href, time } from "../dom.js";
import { bundleButton, card, empty, facts, heading, later, paged, pagedActions, rows, table } from "../parts.js";

/** The ledger lists only names. Mere keys are looked for among this many of the last actions. */
const recent = 1000;

/** @param {Visit} visit */
export function agentsPage({ signal }) {
  return [
    heading("", "Agents"),
    card("Registered", null, paged({
      path: "v1/agents", params: {}, signal, none: "No name has been bound to a key.", columns: ["Name", "State", "Keys", "Present key"],
      render: (/** @type {Agent[]} */ agents) => agents.map((agent) =>
        [agentLink(agent.agent_id), badge(agent.active ? "active" : "revoked"), agent.keys.length, h("code", "", agent.keys.at(-1)?.key)]),
    })),
    card("Active lately", h("span", "muted", `in the last ${count(recent, "action")}`), later(lately(signal))),
  ];
}

/** @param {AbortSignal} signal */
async function lately(signal) {
  /** @type {Page<Item>} */
  const { items } = await get("v1/actions", { newest: true, limit: recent, content: false }, signal);
  knowLabels(items.toReversed());
  const agents = Map.groupBy(items, (item) => item.action.agent_id);
  const columns = ["Agent", "Actions", "Last seen"];
  return table(columns, h("tbody", "", rows(columns, [...agents].map(([id, theirs]) => [agentLink(id), theirs.length, theirs[0] && time(theirs[0].received_at)]))));
}

/** @param {Visit} visit */
export async function agentPage({ id, signal }) {
  /** @type {[Agent, Page<Item>]} */
  const [agent, latest] = await Promise.all([get(pathOf("agents", id), {}, signal), get("v1/actions", { agent: id, newest: true, limit: 8 }, signal)]);
  knowLabels(latest.items.toReversed());
  const named = !id.startsWith("did:key:");
  const label = latest.items.find((item) => item.action.agent_label)?.action.agent_label;
  /** @param {string} title @param {Params} filter @param {string} none */
  const waiting = (title, filter, none) => [h("h3", "", title), pagedActions("v1/actions", { ...filter, limit: 5 }, signal, none)];
  return [
    heading(`${named ? "Registered agent" : "Agent"}${label ? ` that calls itself “${label}”` : ""}`, id,
      h("a", { class: "button", href: href("report", "", { agent: id }) }, "Exceptions"), bundleButton("agent", id, latest.items.some((item) => item.content))),
    h("div", "columns",
      h("div", "",
        card("Inbox", null,
          waiting("Owes", { performer: id, status: "open" }, "It owes nothing."),
          waiting("Must answer", { accused: id, status: "open" }, "No challenge to it is open."),
          waiting("May review", { orderer: id, unreviewed: true }, "No delivery waits for it.")),
        card("Latest actions", h("a", { href: href("search", "", { agent: id }) }, "All its actions"),
          latest.items.length ? h("ol", "actions", latest.items.map((item) => actionRow(item))) : empty("It has not acted."))),
      h("div", "",
        card("Keys", badge(agent.active ? "active" : "cannot sign", agent.active ? "good" : "bad"), h("ul", "plain", agent.keys.toReversed().map(keyRow))),
        card("Passport", null, named ? later(passport(id, signal)) : empty("Only a registered agent has a passport and a score.")),
        card("Receipts", null, later(receipts(id, signal)))),
    ),
  ];
}

/** @param {AgentKey} key */
function keyRow(key) {
  return h("li", "", h("code", "", key.key), h("div", "line muted",
    key.bound_by && h("a", { href: href("action", key.bound_by) }, `bound to ${key.name} in entry ${key.index}`),
    key.recovery && badge("recovered by the operator", "warn"),
    key.revoked_by && [badge("revoked"), actionLink(key.revoked_by)],
    key.stolen_since && ["stolen since ", time(key.stolen_since)]));
}

/** @param {string} id @param {AbortSignal} signal */
async function passport(id, signal) {
  /** @type {[PassportVerdict | undefined, Score]} */
  const [held, { score, reasons }] = await Promise.all([find("api/passport", { agent_id: id }, signal), get("api/passport", { score: id }, signal)]);
  return facts({
    Passport: held ? [held.passport_id, " ", held.valid ? badge("valid") : badge("not valid", "bad"), held.reason && h("p", "muted", held.reason)] : "none issued",
    Expires: held && time(held.passport.expires_at), Offers: held?.passport.capabilities.join(", "),
    "Trust score": [h("strong", "", `${score} of 10`), h("meter", { min: 0, max: 10, low: 3, high: 5, optimum: 10, value: score, "aria-label": "Trust score" })],
    Because: reasons.map(({ points, text }) => h("p", "", h("strong", "", `${points >= 0 ? "+" : "−"}${Math.abs(points)} `), text)),
  });
}

/** @param {string} id @param {AbortSignal} signal */
async function receipts(id, signal) {
  /** @type {Card | undefined} */
  const found = await find("api/agent-card", { agent_id: id }, signal);
  if (!found?.receipt_counts.total) return empty("It has no receipt for work on the task board.");
  const n = found.receipt_counts;
  return h("ul", "plain",
    h("li", "muted", `${n.owner_confirmed} confirmed by ${count(n.distinct_confirmers, "owner")}, ${n.automatic} by a rule, ${n.disputed} disputed`),
    found.completed_receipts.map((receipt) => h("li", "",
      h("div", "line", h("a", { href: href("action", receipt.receipt_id) }, h("q", "", receipt.title)), receipt.disputed > 0 && badge("disputed"),
        receipt.stolen_key && badge("stolen key", "bad")),
      h("p", "muted", receipt.confirmed_by === "owner" ? ["confirmed by ", agentLink(receipt.owner.name)] : "confirmed by a rule", ", ", time(receipt.confirmed_at)))));
}
