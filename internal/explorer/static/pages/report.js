// The exceptions report.
import { actionLink, agentLink, badge, runLink } from "../actions.js";
import { h, href } from "../dom.js";
import { card, chosen, filters, heading, paged, period } from "../parts.js";

/** How grave each kind is. @type {Record<string, string>} */
const kinds = {
  challenge: "bad", overdue_task: "bad", failed_task: "bad", rejected_task: "bad", stolen_key: "bad", work_after_cancel: "bad",
  late_task: "warn", unfinished_run: "warn", delayed_action: "warn", key_recovery: "warn", tainted: "warn",
};

const fields = [{ name: "kind", label: "Kind", choices: Object.keys(kinds) }, { name: "run", label: "Run" }, { name: "agent", label: "Agent" }, ...period];

/** Puts links in the place of the long keys in the ledger's words. @param {string} detail */
const withAgents = (detail) => detail.split(/(did:key:z6Mk\w{44})/).map((part, i) => (i % 2 ? agentLink(part) : part));

/** @param {Params} params @param {AbortSignal} signal */
export function exceptions(params, signal) {
  return paged({
    path: "v1/report", params, signal, none: "Nothing is challenged, overdue, failed or tainted here.",
    columns: ["Kind", "Action", "Agent", "What is wrong", ...(params["run"] ? [] : ["Run"])],
    render: (/** @type {Exception[]} */ rows) => rows.map((e) => [
      badge(e.kind.replaceAll("_", " "), kinds[e.kind]),
      h("a", { href: href("action", e.action_id), title: e.action_id }, `#${e.index}`), agentLink(e.agent_id),
      h("span", "detail", withAgents(e.detail), e.cites.map((id) => [" · ", actionLink(id)])),
      e.run_id && runLink(e.run_id)]),
  });
}

/** @param {Visit} visit */
export function reportPage({ params, signal }) {
  return [heading("", "Exceptions"), filters("report", params, fields), card("In log order", null, exceptions(chosen(params, fields), signal))];
}
