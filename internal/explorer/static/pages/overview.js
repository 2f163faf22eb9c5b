// The tree head, the witnesses, the newest runs and the live feed.
import { actionRow, badge, knowLabels, runLink } from "../actions.js";
import { Refusal, feed, get, logKey, send } from "../api.js";
import { trustedKey, verdict } from "../checks.js";
import { count, h, href, nodes, show, time } from "../dom.js";
import { card, empty, facts, failure, heading, later, stat } from "../parts.js";
import { openCheckpoint } from "../verify.js";
import { outcomeOf } from "./run.js";

const feedLength = 12;

/** @param {number} ms @param {AbortSignal} signal */
const pause = (ms, signal) => new Promise((resolve) => setTimeout(resolve, ms)).then(() => !signal.aborted);

/** What changes takes the focus from whoever is using the keyboard in it. @param {Element} part */
const inUse = (part) => part.contains(document.activeElement);

/** @param {AbortSignal} signal */
const checkpoint = async (signal) => (await send("checkpoint", {}, { signal })).text();

/** @param {Visit} visit */
export async function overviewPage({ signal, ledger }) {
  const [figures, head, witnesses, runs] = [h("div", "stats"), h("div"), h("div"), h("div")];
  let shown = "";
  async function refresh() {
    /** @type {[string, Witnesses]} */
    const [note, seen] = await Promise.all([checkpoint(signal), get("v1/witnesses", {}, signal)]);
    const [, size = "", root = ""] = note.split("\n");
    if (shown === note + JSON.stringify(seen)) return Number(size);
    const grown = shown.split("\n")[1] !== size;
    shown = note + JSON.stringify(seen);
    const working = seen.items.filter((w) => w.time && !w.failing).length;
    show(figures,
      stat("Entries", Number(size).toLocaleString("en"), "signed, in order, for good"),
      stat("Witnessed", seen.quorum ? seen.witnessed_size.toLocaleString("en") : "None", seen.quorum ? "entries seen by a quorum" : "signed by the log alone"),
      stat("Witnesses", seen.items.length ? `${working} of ${seen.items.length}` : "0", seen.items.length ? "are cosigning" : "the policy names none"));
    show(witnesses, witnessList(seen));
    if (grown) {
      show(head, facts({ Origin: ledger.origin, Root: h("code", "", root) }), verdict(signal, async () => {
        await openCheckpoint(note, logKey.get());
        return ["Signature verified in this browser", h("p", "", trustedKey())];
      }));
      const list = newestRuns(signal);
      show(runs, runs.hasChildNodes() ? await list : later(list));
    }
    return Number(size);
  }
  const size = await refresh();
  const side = h("div", "", card("Tree head", null, head), card("Witnesses", null, witnesses), card("Newest runs", h("a", { href: href("runs") }, "All runs"), runs));
  void (async () => {
    // The feed says when the ledger is out of reach.
    while (await pause(2000, signal)) if (!inUse(side)) await refresh().catch(() => {});
  })();
  return [heading("", "Overview"), figures, h("div", "columns", liveFeed(size, signal), side)];
}

/** @param {Witnesses} seen */
function witnessList({ items }) {
  if (!items.length) return empty("Nobody independent has seen this log, so its operator could rewrite it. Add one with ", h("code", "", "poccd witness"), ".");
  return h("ul", "plain", items.map((w) => h("li", "",
    h("div", "line", h("strong", "", w.name), badge(w.failing ? "failing" : w.time ? "cosigning" : "waiting")),
    w.time && h("p", "muted", `${count(w.tree_size ?? 0, "entry", "entries")}, at `, time(w.time)))));
}

/** @param {AbortSignal} signal */
async function newestRuns(signal) {
  /** @type {Page<Run>} */
  const { items } = await get("v1/runs", { newest: true, limit: 5 }, signal);
  if (!items.length) return empty("No action has a run_id yet.");
  return h("ul", "plain", items.map((run) => h("li", "",
    h("div", "line", runLink(run.run_id), outcomeOf(run)),
    h("p", "muted", `${count(run.actions, "action")} by ${count(run.agents.length, "agent")}`))));
}

/** @param {number} size @param {AbortSignal} signal */
function liveFeed(size, signal) {
  const [list, status] = [h("ol", "actions"), h("span", { role: "status" })];
  const hint = empty("No agent has acted yet. An action shows here once it is logged; try ", h("code", "", 'poccd act assert --key agent.pem --text "Hello"'), ".");
  let [after, paused] = [Math.max(size - 1 - feedLength, -1), false];
  /** @type {Item[]} */
  let waiting = [];
  const catchUp = () => {
    if (paused || inUse(list)) return;
    list.prepend(nodes(waiting.reverse().map((item) => actionRow(item))));
    while (list.childElementCount > feedLength) list.lastElementChild?.remove();
    waiting = [];
    hint.hidden = after > 0;
  };
  hint.hidden = size > 1;
  list.addEventListener("focusout", () => setTimeout(catchUp)); // by then the focus has arrived
  const toggle = h("button", { type: "button", class: "quiet" }, "Pause");
  toggle.onclick = () => {
    paused = !paused;
    show(toggle, paused ? "Resume" : "Pause");
    catchUp();
  };
  void (async () => {
    do {
      try {
        for await (const items of feed(after, signal)) {
          if (status.textContent !== "live") show(status, badge("live", "good"));
          knowLabels(items);
          [waiting, after] = [[...waiting, ...items].slice(-feedLength), items.at(-1)?.index ?? after];
          catchUp();
          if (items.length > 10 * feedLength) break; // on a busy ledger, skip ahead
          await pause(100, signal); // or a steady stream would be drawn at every frame
        }
        after = Math.max(after, Number((await checkpoint(signal)).split("\n")[1]) - 1 - feedLength);
      } catch (error) {
        if (error instanceof Refusal && error.status === 401) return void dispatchEvent(new Event("hashchange")); // which asks to sign in
        if (error instanceof Refusal && error.status < 500) return show(status, failure(error));
        show(status, badge("reconnecting", "warn"));
      }
    } while (await pause(1000, signal));
  })();
  return card("Latest actions", h("div", "line", status, toggle), list, hint);
}
