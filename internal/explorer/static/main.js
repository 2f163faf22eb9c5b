// Shows the page that the address names. The address holds all of a page's state.
import { knowLedger } from "./actions.js";
import { Refusal, get, logKey, logKeySource, send, theme, token } from "./api.js";
import { href, show } from "./dom.js";
import { actionPage } from "./pages/action.js";
import { agentPage, agentsPage } from "./pages/agent.js";
import { overviewPage } from "./pages/overview.js";
import { reportPage } from "./pages/report.js";
import { runPage, runsPage } from "./pages/run.js";
import { findPage, searchPage } from "./pages/search.js";
import { keyPage, linkPage, signInPage } from "./pages/signin.js";
import { empty, failure, heading } from "./parts.js";

/** Each page, and the section that it belongs to. @type {Map<string, [(visit: Visit) => Child | Promise<Child>, string]>} */
const routes = new Map([
  ["", [overviewPage, ""]], ["runs", [runsPage, "runs"]], ["run", [runPage, "runs"]],
  ["search", [searchPage, "search"]], ["find", [findPage, "search"]], ["action", [actionPage, "search"]],
  ["agents", [agentsPage, "agents"]], ["agent", [agentPage, "agents"]], ["report", [reportPage, "report"]],
  ["signin", [linkPage, ""]], ["key", [keyPage, "none"]],
]);

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = element("main");
let leaving = new AbortController();

/** @param {AbortSignal} signal @returns {Promise<Child>} */
async function render(signal) {
  const [, name = "", id = "", query = ""] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  const [page, section] = routes.get(name) ?? [() => [heading("", "No such page"), empty("Try the sections above.")], "none"];
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.getAttribute("href") === href(section) ? "page" : null;
  /** @type {LedgerInfo} */
  const ledger = await get("v1/ledger", {}, signal);
  knowLedger(ledger);
  show(element("#origin"), ledger.origin);
  if (!logKey.get()) {
    logKey.set(ledger.log_key);
    logKeySource.set("which the server showed on your first visit");
  }
  try {
    await get("v1/agents", { limit: 1 }, signal); // any read shows whether this reader is let in
  } catch (error) {
    if (!(error instanceof Refusal) || ![401, 403].includes(error.status)) throw error;
    const refusal = token.get() && (error.status === 401 ? "the session has ended, or the token has been revoked" : error.message);
    token.set("");
    if (page !== linkPage) return signInPage(refusal);
  }
  const shown = await page({ id: decodeURIComponent(id), params: new URLSearchParams(query), signal, ledger });
  return ledger.on_hold ? [failure("The ledger is on hold, so this page may lack later entries"), shown] : shown;
}

/** @param {Event} [event] */
async function visit(event) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  main.ariaBusy = "true";
  const page = await render(signal).catch((error) => [heading("", error?.status === 404 ? "Not found" : "That did not work"), failure(error)]);
  if (signal.aborted) return;
  show(main, page);
  main.ariaBusy = null;
  element("#leave").hidden = !token.get();
  element("#enter").hidden = Boolean(token.get() || main.querySelector("[type=password]"));
  if (event) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

function showTheme() {
  const dark = theme.get() ? theme.get() === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.style.colorScheme = theme.get();
  show(element("#theme"), dark ? "Light" : "Dark");
  element("#theme").ariaLabel = `Switch to the ${dark ? "light" : "dark"} theme`;
  element("#theme").onclick = () => (theme.set(dark ? "light" : "dark"), showTheme());
}

const box = /** @type {HTMLInputElement} */ (element("#find input"));
element("#find").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = href("find", "", { q: box.value.trim() });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || /** @type {Element} */ (event.target).matches("input, textarea, select")) return;
  event.preventDefault();
  box.select();
});
element("#skip").addEventListener("click", () => main.focus());
element("#leave").addEventListener("click", async () => {
  await send("v1/sessions", {}, { method: "DELETE" }).catch(() => {}); // it may have ended already
  token.set("");
  dispatchEvent(new Event("hashchange"));
});
addEventListener("hashchange", visit);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showTheme);
showTheme();
void visit();
