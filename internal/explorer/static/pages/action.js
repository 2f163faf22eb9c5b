// One action: what it says, what became of it, what it rests on and what rests on it.
import { actionLink, actionRow, agentLink, authorOf, badge, doubts, knowLabels, references, runLink, stateBadges, textOf, typeChip, warningsOf } from "../actions.js";
import { get, pathOf } from "../api.js";
import { verifyOne } from "../checks.js";
import { count, h, href, time } from "../dom.js";
import { bundleButton, card, empty, facts, heading, pagedActions } from "../parts.js";
import { contentHash } from "../verify.js";

/** @param {Visit} visit */
export async function actionPage({ id, signal }) {
  /** @type {Story} */
  const story = await get(pathOf("actions", id, "state"), { proofs: true, limit: 2 }, signal);
  const { action, state } = story;
  if (action.action_id !== id) throw new Error("the ledger has answered with another action");
  knowLabels([story]);
  const sound = warningsOf(state).length === 0;
  /** @param {Params} filter @param {(item: Item) => Child} [render] */
  const list = (filter, render) => pagedActions("v1/actions", filter, signal, "", render);
  /** @param {string} direction @param {string} none */
  const walk = (direction, none) => pagedActions(pathOf("actions", id, direction), { limit: 11 }, signal, none,
    (item) => (item.depth ? actionRow(item, { run: item.action.run_id !== action.run_id, extra: badge(count(item.depth, "step")) }) : null));
  return [
    heading(`Action ${id}`, `${action.statement?.type ?? action.action_type} #${story.index}`, bundleButton("action", id, Boolean(story.content))),
    verifyOne(story, signal),
    h("div", "columns",
      h("div", "",
        card("What it says", h("div", "line", agentLink(action.agent_id, action.agent_label ?? ""), stateBadges(story)), h("div", "said", textOf(story, 4000) ?? empty(story.content ? "This statement gives no reason." : "Reading the text takes the content scope."))),
        story.revisions.items.length > 1 && card("Revisions", h("span", "muted", "oldest first"),
          list({ chain: id }, (item) => actionRow(item, { run: false, extra: item.index === story.index && badge("this one", "info") }))),
        story.responses.items.length > 0 && card("Challenges and other responses", null, list({ about: id }, (item) => actionRow(item, { run: false }))),
        card("Lineage", h("span", "muted", "what it rests on"), walk("lineage", "It refers to no other action.")),
        card("Impact", h("span", "muted", "what rests on it"), walk("impact", "Nothing relies on it.")),
      ),
      h("div", "",
        card("State", h("span", "muted", "the ledger's word"), facts({
          Type: typeChip(action), Status: [state.status === "current" && badge("current", sound ? "good" : ""), stateBadges(story), !state.status && !state.verdict && sound && "—"],
          "Tainted by": state.tainted_by && [actionLink(state.tainted_by), `, which ${doubts[state.taint ?? ""]}`],
          "Key revoked as stolen": state.stolen_key && actionLink(state.stolen_key),
          "Changed by a stolen key": state.changed_by_stolen_key && actionLink(state.changed_by_stolen_key),
          "Key recovered in": state.changed_after_recovery && actionLink(state.changed_after_recovery),
          Performer: state.performer && agentLink(state.performer), "Owed to": state.orderer && agentLink(state.orderer), Deadline: action.deadline && time(action.deadline),
          "Latest revision": state.head && actionLink(state.head), "Answered by": state.answered_by && actionLink(state.answered_by),
          "Closed by": state.closed_by && [agentLink(state.closed_by_agent ?? ""), ", in ", actionLink(state.closed_by)],
        })),
        card("As logged", null, loggedFacts(story), h("details", "", h("summary", "", "The whole action"), h("pre", "", JSON.stringify(action, null, 2))))),
    ),
  ];
}

/** @param {Item} item */
function loggedFacts({ action, received_at: received }) {
  /** @type {Record<string, Child[]>} */
  const named = {};
  for (const { verb, id } of references(action)) (named[verb.charAt(0).toUpperCase() + verb.slice(1)] ??= []).push(h("div", "", actionLink(id)));
  for (const links of Object.values(named)) if (links.length > 10) links.push(h("span", "muted", `and ${links.splice(8).length} more`));
  const hash = contentHash(action);
  return facts({
    Agent: authorOf(action),
    Run: action.run_id && runLink(action.run_id), Dated: time(action.timestamp), Received: time(received), ...named,
    Trace: action.trace_id && h("a", { class: "id", href: href("search", "", { trace: action.trace_id }) }, action.trace_id),
    [action.salted ? "Salted hash" : "Hash"]: hash && h("code", "", hash),
  });
}
