// The runs, and one of them as a graph or a timeline.
import { actionRow, agentLink, badge, knowLabels, runLink } from "../actions.js";
import { get, pages, pathOf } from "../api.js";
import { verifyRun } from "../checks.js";
import { count, h, href, nodes, show, time } from "../dom.js";
import { graph } from "../graph.js";
import { bundleButton, card, chosen, filters, heading, later, paged, period, stat } from "../parts.js";
import { exceptions } from "./report.js";

/** The most actions of one run that the browser is asked to hold. */
const mostActions = 20_000;

/** @param {Run} run */
export function outcomeOf({ outcome, closings }) {
  return [badge(outcome), closings.some((closing) => !closing.counts) && badge("a closing does not count", "warn")];
}

/** Says who closed a run: the one who said that it failed, or else the last. @param {Run} run @param {number} uncovered */
function closerOf({ outcome, closings }, uncovered) {
  const closing = closings.find((one) => one.outcome === "failed") ?? closings.findLast((one) => one.counts) ?? closings.at(-1);
  if (!closing) return "nobody has closed it";
  const doubt = !closing.counts ? ", which does not count" : outcome === "unfinished" && ", but work has followed";
  return ["closed by ", agentLink(closing.agent_id), doubt, uncovered > 0 && [h("br"), `${count(uncovered, "action")} not covered`]];
}

/** @param {Visit} visit */
export function runsPage({ params, signal }) {
  return [
    heading("", "Runs"), filters("runs", params, period),
    card("Newest first", null, paged({
      path: "v1/runs", params: { ...chosen(params, period), newest: true }, signal, none: params.size ? "No run began in that time." : "No action has a run_id yet.",
      columns: ["Run", "Outcome", "Still open", "Actions", "Agents", "Began"],
      render: (/** @type {Run[]} */ runs) => runs.map((run) => [
        runLink(run.run_id), outcomeOf(run),
        [run.open_challenges > 0 && badge(count(run.open_challenges, "challenge"), "bad"), run.open_tasks > 0 && badge(count(run.open_tasks, "task"), "info")],
        run.actions.toLocaleString("en"), run.agents.length, time(run.first)]),
    })),
  ];
}

/** @param {Visit} visit */
export async function runPage({ id, params, signal }) {
  /** @type {AsyncGenerator<Timeline>} */
  const rest = pages(pathOf("runs", id), { limit: 1000, proofs: true }, signal);
  /** @type {Item[]} */
  const items = [];
  /** @param {Timeline} page */
  const take = (page) => (knowLabels(page.items), items.push(...page.items.map((item) => ({ ...item, checkpoint: page.checkpoint }))), page);
  const { run, uncovered } = take((await rest.next()).value);
  const loaded = (async () => {
    for await (const page of rest) if (take(page) && items.length >= mostActions) break;
  })();

  let at = Number(params.get("at") ?? NaN);
  /** @type {Record<string, () => Child>} */
  const views = {
    graph: () => later(loaded.then(() => graph(items, at, (index) => history.replaceState(null, "", href("run", id, { at: (at = index) }))))),
    timeline: () => later(loaded.then(() => timeline(items, run.closings.length > 0))),
    exceptions: () => exceptions({ run: id }, signal),
  };
  const seconds = (Date.parse(run.last) - Date.parse(run.first)) / 1000;
  return [
    heading("Run", id, bundleButton("run", id, items.some((item) => item.content))),
    h("div", "stats",
      stat("Outcome", outcomeOf(run), closerOf(run, uncovered)),
      stat("Exceptions", ...exceptionCount(id, signal)),
      stat("Actions", run.actions.toLocaleString("en"), `by ${count(run.agents.length, "agent")}`),
      stat("Still open", run.open_challenges + run.open_tasks || "Nothing", `${count(run.open_challenges, "challenge")}, ${count(run.open_tasks, "task")}`),
      stat("Took", seconds < 120 ? `${seconds.toFixed(seconds < 10 ? 2 : 0)} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`, ["from ", time(run.first)])),
    run.actions > mostActions && h("p", "verdict warn", `Only its first ${count(mostActions, "action")} are shown. `, h("a", { href: href("search", "", { run: id }) }, "Search them all")),
    verifyRun(id, items, loaded, signal),
    tabs(id, views, params.get("view")),
  ];
}

/**
 * Returns the value and the note of a run's count of exceptions. A run can have succeeded, and still fail a gate.
 * @param {string} id @param {AbortSignal} signal @returns {[Child, Child]}
 */
function exceptionCount(id, signal) {
  const value = h("span", { "aria-busy": "true" }, "…");
  /** @param {Page<Exception>} page */
  const sumUp = ({ items, next_cursor: more }) => {
    const found = items.filter((row) => !row.recovered_by).length;
    if (found) return badge(`${found.toLocaleString("en")}${more ? " or more" : ""}`, "bad");
    return more ? "None so far" : "None";
  };
  void get("v1/report", { run: id, limit: 1000, content: false }, signal).then(sumUp, () => "Not known").then((words) => {
    show(value, words);
    value.removeAttribute("aria-busy");
  });
  return [value, h("a", { href: href("report", "", { run: id }) }, "in the report")];
}

/**
 * Changes the view in place, since to visit its address would load and verify the run again.
 * @param {string} id @param {Record<string, () => Child>} views @param {string | null} first
 */
function tabs(id, views, first) {
  const [names, body] = [Object.keys(views), h("div")];
  /** @param {string} name */
  const choose = (name) => {
    links.forEach((link, i) => (link.ariaCurrent = names[i] === name ? "page" : null));
    show(body, views[name]?.());
  };
  const links = names.map((name) => {
    const link = h("a", { href: href("run", id, { view: name }) }, name);
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      history.pushState(null, "", link.href);
      choose(name);
    };
    return link;
  });
  choose(names.find((name) => name === first) ?? "graph");
  return h("section", "card", h("nav", { class: "tabs", "aria-label": "Views of the run" }, links), body);
}

/**
 * Adds rows as the reader nears the end, so the page is as quick for thousands as for ten.
 * @param {Item[]} items @param {boolean} closed
 */
function timeline(items, closed) {
  const list = h("ol", "actions timeline");
  const end = h("div", "foot");
  const extend = () => {
    const next = items.slice(list.childElementCount, list.childElementCount + 100);
    list.append(nodes(next.map((item) => actionRow(item, { most: 500, run: false, extra: closed && !item.covered && badge("not covered by the closing") }))));
    nearing.unobserve(end); // observing anew reports it again if it is still in view
    if (list.childElementCount < items.length) nearing.observe(end);
  };
  const nearing = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && extend(), { rootMargin: "1500px" });
  extend();
  return [list, end];
}
