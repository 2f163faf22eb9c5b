// What pages are put together from.
import { actionRow, knowLabels } from "./actions.js";
import { get, send } from "./api.js";
import { h, href, nodes, show, visible } from "./dom.js";

/** @param {string} kind @param {string} title @param {Child[]} tools */
export function heading(kind, title, ...tools) {
  document.title = `${visible(title)} · Ledger explorer`;
  return h("div", "heading", h("div", "", kind && h("p", "kind", kind), h("h1", "", title)), h("div", "tools", tools));
}

/** @param {string} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  return h("section", "card", h("div", "title", h("h2", "", title), aside), body);
}

/** @param {string} label @param {Child} value @param {Child} [note] */
export function stat(label, value, note) {
  return h("div", "stat", h("p", "label", label), h("p", "value", value), note && h("p", "note", note));
}

/** Lists the facts that have a value. @param {Record<string, Child>} all */
export function facts(all) {
  return h("dl", "facts", Object.entries(all).map(([name, value]) => (value ? [h("dt", "", name), h("dd", "", value)] : null)));
}

/** @param {Child[]} text */
export function empty(...text) {
  return h("p", "empty", text);
}

/** @param {unknown} error */
export function failure(error) {
  const cause = error instanceof TypeError && /fetch|load failed/i.test(error.message) ? "The ledger cannot be reached" : error instanceof Error ? error.message : String(error);
  const parts = `${cause.charAt(0).toUpperCase()}${cause.slice(1)}.`.split(/`(poccd [a-z ]+)`/);
  return h("p", { class: "verdict bad", role: "alert" }, parts.map((part, i) => (i % 2 ? h("code", "", part) : part)));
}

/** Holds the place of a part that takes a request of its own. @param {Promise<Child>} part */
export function later(part) {
  const place = h("div", { "aria-busy": "true" }, empty("Loading…"));
  part.then((child) => show(place, child), (error) => show(place, failure(error))).finally(() => place.removeAttribute("aria-busy"));
  return place;
}

/** @param {string[]} columns @param {HTMLElement} body */
export function table(columns, body) {
  return h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": "Table" },
    h("table", "", h("thead", "", h("tr", "", columns.map((name) => h("th", { scope: "col" }, name)))), body));
}

/** @param {string[]} columns @param {Child[][]} all the cells of each row */
export function rows(columns, all) {
  return all.map((cells) => h("tr", "", columns.map((name, i) => h("td", { "data-column": name }, cells[i]))));
}

/**
 * Shows a long answer a page at a time. A page can be empty and still have a next, so it reads on for a while.
 * With columns, it is a table, and render gives the cells of each row.
 * @template T
 * @param {{path: string, params: Params, signal: AbortSignal, none: Child, columns?: string[], render: (items: T[]) => Child}} list
 */
export function paged({ path, params, signal, none, columns, render }) {
  const body = columns ? h("tbody") : h("ol", "actions");
  const shown = columns ? table(columns, body) : body;
  const foot = h("div", "foot");
  /** @param {string} [cursor] */
  async function load(cursor) {
    const focused = foot.contains(document.activeElement);
    foot.ariaBusy = "true";
    show(foot, empty("Loading…"));
    try {
      const before = body.childElementCount;
      for (let tries = 0; tries < 20 && body.childElementCount === before && (tries === 0 || cursor); tries++) {
        /** @type {Page<T>} */
        const page = await get(path, { limit: 50, ...params, cursor }, signal);
        body.append(nodes(columns ? rows(columns, /** @type {Child[][]} */ (render(page.items))) : render(page.items)));
        cursor = page.next_cursor;
      }
      shown.hidden = body.childElementCount === 0;
      const next = cursor;
      show(foot, next ? h("button", { type: "button", onclick: () => load(next) }, shown.hidden ? "Nothing so far; look further" : "Show more") : shown.hidden && empty(none));
      if (focused) body.children[before]?.querySelector("a")?.focus();
    } catch (error) {
      show(foot, failure(error));
    }
    foot.ariaBusy = null;
  }
  shown.hidden = true;
  void load();
  return [shown, foot];
}

/**
 * Is paged for actions.
 * @param {string} path @param {Params} params @param {AbortSignal} signal @param {Child} none
 * @param {(item: Item) => Child} [render]
 */
export function pagedActions(path, params, signal, none, render = (item) => actionRow(item)) {
  return paged({ path, params, signal, none, render: (/** @type {Item[]} */ items) => (knowLabels(items), items.map(render)) });
}

/** @typedef {{name: string, label: string, choices?: string[], time?: boolean}} Field */

/**
 * Returns a form whose values are the page's parameters, and so are kept in its address.
 * @param {string} page @param {URLSearchParams} params @param {Field[]} fields
 */
export function filters(page, params, fields) {
  /** @param {Field} field */
  const control = ({ name, choices, time }) => {
    const value = params.get(name) ?? "";
    if (choices) {
      const options = [...new Set(["", ...choices, value])].map((choice) => h("option", { value: choice, selected: choice === value }, choice || "any"));
      return h("select", { name }, options);
    }
    return h("input", time ? { name, type: "datetime-local", step: /:\d\d:(?!00Z)/.test(value) && "any", value: value.replace(/Z$/, "") } : { name, value, spellcheck: "false", autocomplete: "off" });
  };
  /** @param {SubmitEvent} event */
  const apply = (event) => {
    event.preventDefault();
    const values = new FormData(form);
    location.hash = href(page, "", Object.fromEntries(fields.map(({ name, time }) => {
      const value = String(values.get(name)).trim();
      return [name, time && value ? `${value.padEnd(19, ":00")}Z` : value];
    })));
  };
  const form = h("form", { class: "filters", onsubmit: apply },
    fields.map((field) => h("label", "", h("span", "", field.label), control(field))),
    h("div", "buttons", h("button", { class: "primary" }, "Apply"), params.size > 0 && h("a", { class: "button", href: href(page) }, "Clear")));
  return form;
}

/** @type {Field[]} */
export const period = [{ name: "from", label: "From (UTC)", time: true }, { name: "to", label: "Until (UTC)", time: true }];

/** Returns the parameters that are among a form's fields. @param {URLSearchParams} params @param {Field[]} fields */
export function chosen(params, fields) {
  return Object.fromEntries(fields.map(({ name }) => [name, params.get(name)]));
}

/**
 * Returns the controls that download the evidence about a subject.
 * @param {"action" | "run" | "agent"} kind @param {string} id @param {boolean} readsContent
 */
export function bundleButton(kind, id, readsContent) {
  const content = h("input", { type: "checkbox" });
  const status = h("div", { role: "status" });
  const download = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // a disabled button would lose the focus
    show(status);
    try {
      const zip = await (await send("v1/bundle", { [kind]: id, content: content.checked, witnessed: true })).blob();
      const link = h("a", { href: URL.createObjectURL(zip), download: `${kind}-${id.replace(/[^\w.-]+/g, "-").slice(0, 80)}.zip` });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      show(status, h("p", "muted", "Check it offline with ", h("code", "", "poccd verify"), "."));
    } catch (error) {
      show(status, failure(error));
    }
    button.ariaDisabled = null;
  };
  const button = h("button", { type: "button", class: "primary", onclick: download }, "Download evidence");
  return h("div", "bundle", readsContent && h("label", "", content, "with the text"), button, status);
}
