// A run as a graph: a lane for each agent, and a column for each action in log order.
// Only the columns in view are drawn, so a long run costs no more than a short one.
import { actionRow, agentLink, kindOf, references } from "./actions.js";
import { h, show, svg } from "./dom.js";

/** A short run is spread out to fill the view, within these widths of a column. */
const [narrowest, widest] = [46, 96];
const lane = 52;
const radius = 13;
/** No more edges than this are drawn at once. Those that only pass through the view are the first to go. */
const mostEdges = 150;

/** @typedef {{from: number, to: number, verb: string}} Edge */

/** @param {Item[]} items */
function edgesOf(items) {
  const places = new Map(items.map((item, i) => [item.action.action_id, i]));
  return items.flatMap((item, to) => {
    const drawn = new Set();
    return references(item.action).flatMap(({ verb, id }) => {
      const from = places.get(id);
      return from === undefined || drawn.has(from) ? [] : (drawn.add(from), [{ from, to, verb }]);
    });
  });
}

/** @param {Edge} edge */
const opposes = ({ verb }) => verb === "challenges" || verb === "revises";

/**
 * Returns a place with all that it rests on, and all that rests on it. As in the ledger's own
 * impact, to challenge or revise an action is not to rest on it.
 * @param {Edge[]} edges in order of where they end @param {number} start
 */
function relatives(edges, start) {
  const [lineage, impact] = [new Set([start]), new Set([start])];
  for (const { from, to } of edges.toReversed()) if (lineage.has(to)) lineage.add(from);
  for (const edge of edges) if (impact.has(edge.from) && !opposes(edge)) impact.add(edge.to);
  return [...lineage, ...impact];
}

/** @param {Item} item */
const troubled = ({ state }) =>
  Boolean(state.challenges || state.challenge_dismissed || state.operator_override || state.stolen_key || state.changed_by_stolen_key || state.overdue || state.status === "failed" || state.verdict === "rejected");

/**
 * @param {Item[]} items
 * @param {number | undefined} chosen the index in the log of the action to select
 * @param {(index: number) => void} onSelect
 */
export function graph(items, chosen, onSelect) {
  const agents = [...new Set(items.map((item) => item.action.agent_id))];
  const lanes = new Map(agents.map((agent, i) => [agent, i]));
  const edges = edgesOf(items);
  let column = narrowest;
  /** @param {number} place */
  const at = (place) => ({ x: (place + 0.75) * column, y: ((lanes.get(items[place]?.action.agent_id ?? "") ?? 0) + 0.5) * lane });
  let selected = items.findIndex((item) => item.index === chosen);
  /** @type {Set<number> | undefined} */
  let related;

  const picture = svg("svg", { height: agents.length * lane, "aria-hidden": "true" });
  const track = h("div", "track", picture);
  const names = h("div", "names", agents.map((agent) => h("div", "", agentLink(agent))));
  const view = h("div", { class: "view", tabindex: 0, role: "group", "aria-label": "The run as a graph. The arrow keys select an action, and Enter opens it." }, h("div", "lanes", names, track));
  const room = () => view.clientWidth - names.offsetWidth;
  const detail = h("ol", { class: "actions", "aria-live": "polite" });

  /** @param {Edge} edge */
  function drawEdge({ from, to, verb }) {
    const [a, b] = [at(from), at(to)];
    const bend = Math.min((b.x - a.x) / 2, 2 * column);
    const arch = a.y === b.y && to - from > 1 ? lane * 0.6 : 0; // over the actions between
    const dim = related && !(related.has(from) && related.has(to));
    return svg("path", {
      class: `edge ${verb.replaceAll(" ", "-")} ${dim ? "dim" : ""}`,
      d: `M${a.x} ${a.y}C${a.x + bend} ${a.y - arch} ${b.x - bend} ${b.y - arch} ${b.x} ${b.y}`,
    });
  }

  /** @param {Item} item @param {number} place */
  function drawNode(item, place) {
    const { x, y } = at(place);
    const { action } = item;
    const classes = ["node", kindOf(action), related && !related.has(place) && "dim", place === selected && "selected", item.state.status === "superseded" && "superseded"];
    return svg("g", { class: classes.filter(Boolean).join(" "), transform: `translate(${x} ${y})`, onclick: () => select(place) },
      svg("title", {}, `#${item.index} ${action.statement?.type ?? action.action_type}`),
      svg("circle", { class: "halo", r: radius + 4 }), svg("circle", { class: "disc", r: radius }),
      svg("text", {}, glyphs[kindOf(action)]),
      troubled(item) && svg("circle", { class: "flag", r: 5, cx: radius - 2, cy: 2 - radius }));
  }

  function draw() {
    const [left, width] = [view.scrollLeft, room()];
    const [first, last] = [Math.max(Math.floor(left / column) - 1, 0), Math.ceil((left + width) / column)];
    /** @param {Edge} edge */
    const weight = (edge) => Number(edge.from >= first) + Number(edge.to <= last) + (opposes(edge) ? 2 : 0);
    const seen = edges.filter(({ from, to }) => to >= first && from <= last).sort((a, b) => weight(a) - weight(b)).slice(-mostEdges);
    picture.setAttribute("width", String(width));
    picture.setAttribute("viewBox", `${left} 0 ${width} ${agents.length * lane}`);
    show(picture, seen.map(drawEdge), items.slice(first, last + 1).map((item, i) => drawNode(item, first + i)));
  }

  /** @param {number} place */
  function select(place) {
    const item = items[place];
    if (!item) return;
    const objections = edges.filter((edge) => edge.from === place && opposes(edge)).map((edge) => edge.to);
    [selected, related] = [place, new Set([...relatives(edges, place), ...objections])];
    const { x, y } = at(place);
    if (x < view.scrollLeft + column || x > view.scrollLeft + room() - column) view.scrollLeft = x - room() / 2;
    if (y < view.scrollTop + radius || y > view.scrollTop + view.clientHeight - radius) view.scrollTop = y - view.clientHeight / 2;
    show(detail, [place, ...objections.slice(0, 5)].flatMap((i) => items[i] ?? []).map((each) => actionRow(each, { most: 500, run: false })));
    if (placed) detail.querySelector(".line")?.scrollIntoView({ block: "nearest" });
    onSelect(item.index);
    draw();
  }

  /** Goes round the actions that have a red dot. */
  function nextTrouble() {
    const next = items.findIndex((item, place) => place > selected && troubled(item));
    select(next < 0 ? items.findIndex(troubled) : next);
  }

  view.addEventListener("scroll", draw, { passive: true });
  view.addEventListener("keydown", (event) => {
    if (event.target !== view || event.altKey || event.metaKey) return; // those go back and forward
    const page = Math.floor(room() / column);
    const place = { ArrowRight: selected + 1, ArrowLeft: selected - 1, PageDown: selected + page, PageUp: selected - page, Home: 0, End: items.length - 1 }[event.key];
    if (event.key === "Enter") detail.querySelector("a")?.click();
    if (place === undefined) return;
    event.preventDefault();
    select(Math.min(Math.max(place, 0), items.length - 1));
  });
  let placed = false;
  new ResizeObserver(() => {
    picture.style.left = `${names.offsetWidth}px`;
    column = Math.min(Math.max(Math.floor(room() / (items.length + 0.5)), narrowest), widest);
    track.style.width = `${Math.floor((items.length + 0.5) * column)}px`;
    if (!placed && selected >= 0 && view.isConnected) select(selected);
    placed = true;
    draw();
  }).observe(view);

  show(detail, h("li", "empty", "Select an action to read it, and to see what it rests on and what rests on it."));
  return h("div", "graph",
    view,
    h("div", "legend",
      Object.entries(glyphs).map(([kind, glyph]) => h("span", kind, h("b", "", glyph), kind)),
      items.some(troubled) && h("button", { type: "button", onclick: nextTrouble }, h("i"), "Next problem")),
    detail);
}

/** Colour alone never tells the types apart. @type {Record<string, string>} */
const glyphs = { assert: "A", reason: "R", commit: "C", delegate: "D", fulfill: "F", challenge: "!", revise: "V", statement: "S" };
