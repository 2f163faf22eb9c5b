// The exceptions report.
import { actionLink, agentLink, badge, doubts, runLink } from "../actions.js";
import { count, h, href, show } from "../dom.js";
import { card, chosen, filters, heading, paged, period } from "../parts.js";

/** How grave each kind is. @type {Record<string, string>} */
const kinds = {
  challenge: "bad", overdue_task: "bad", failed_task: "bad", rejected_task: "bad", task_left_open: "bad", work_after_cancel: "bad",
  failed_run: "bad", closed_by_other: "bad", operator_override: "bad", reported_agent: "bad", stolen_key: "bad", ledger_on_hold: "bad",
  late_task: "warn", unfinished_run: "warn", delayed_action: "warn", key_recovery: "warn", tainted: "warn",
};

const fields = [
  { name: "kind", label: "Kind", choices: Object.keys(kinds) }, { name: "run", label: "Run" }, { name: "agent", label: "Agent" },
  { name: "closer", label: "Believe closings by" }, ...period,
];

/** Puts links in the place of the long keys in the ledger's words. @param {string} detail */
const withAgents = (detail) => detail.split(/(did:key:z6Mk\w{44})/).map((part, i) => (i % 2 ? agentLink(part) : part));

/** @param {Reported} action */
const entryLink = (action) => h("a", { href: href("action", action.action_id), title: action.action_id }, `#${action.index}`);

/** @param {Reported} action */
const gistOf = ({ tool, text }) => [tool && [h("code", "", tool), " "], text && h("q", { dir: "auto" }, text)];

/** Returns a list of the actions that one cause taints, which stays hidden while it is empty. */
function taintedList() {
  const [summary, list] = [h("summary"), h("ul")];
  const element = h("details", { hidden: true }, summary, list);
  /** @param {Exception} row */
  const add = (row) => {
    list.append(h("li", "", entryLink(row), " ", gistOf(row)));
    show(summary, `It taints ${count(list.childElementCount, "action")}`);
    element.hidden = false;
  };
  return { element, add };
}

/** Returns the id of the action that a row casts doubt on, if it does. @param {Exception} row */
function actionInDoubt({ kind, action_id: id, cites }) {
  return { challenge: cites[0], rejected_task: cites[0], operator_override: cites[1], stolen_key: id }[kind];
}

/** @param {Params} params @param {AbortSignal} signal */
export function exceptions(params, signal) {
  /** By the id of their cause. @type {Map<string, ReturnType<typeof taintedList>>} */
  const lists = new Map();
  /** Returns the list for a cause, the first time that it is asked for. @param {string | undefined} cause */
  const newList = (cause) => (cause === undefined || lists.has(cause) ? null : lists.set(cause, taintedList()).get(cause)?.element);
  /** @param {Child} kind @param {Reported} action @param {Child[]} wrong */
  const cells = (kind, action, ...wrong) => [kind, entryLink(action), agentLink(action.agent_id), h("div", "detail", wrong), action.run_id && runLink(action.run_id)];

  /** Returns the table's rows for an exception: none for one that joins the list under its cause. @param {Exception} row */
  function render(row) {
    const { cause } = row;
    if (!cause) {
      const kind = row.recovered_by ? badge("recovered", "info") : badge(row.kind.replaceAll("_", " "), kinds[row.kind]);
      const cites = row.recovered_by ? [...row.cites, row.recovered_by] : row.cites;
      return [cells(kind, row, withAgents(row.detail), cites.map((id) => [" · ", actionLink(id)]),
        h("div", "", gistOf(row)), row.error && h("div", "", "Error: ", h("q", { dir: "auto" }, row.error)), newList(actionInDoubt(row)))];
    }
    const list = newList(cause.action_id);
    lists.get(cause.action_id)?.add(row);
    return list ? [cells(badge("cause of taint", "warn"), cause, `It ${doubts[cause.why]}.`, h("div", "", gistOf(cause)), list)] : [];
  }

  return paged({
    path: "v1/report", params: { limit: 500, ...params }, signal, none: "The ledger reports no exception here.",
    columns: ["Kind", "Action", "Agent", "What is wrong", ...(params["run"] ? [] : ["Run"])],
    render: (/** @type {Exception[]} */ rows) => rows.flatMap(render),
  });
}

/** @param {Visit} visit */
export function reportPage({ params, signal }) {
  return [heading("", "Exceptions"), filters("report", params, fields), card("In log order", null, exceptions(chosen(params, fields), signal))];
}
