// Everything on a page is built here, from nodes. Text never passes through a parser.

/**
 * @param {Element} element
 * @param {Record<string, unknown>} attributes those that begin with "on" are listeners
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === "title") element.setAttribute(name, visible(String(value)));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(nodes(children));
}

/** @param {Child} child @param {DocumentFragment} [into] */
export function nodes(child, into = document.createDocumentFragment()) {
  if (Array.isArray(child)) for (const each of child) nodes(each, into);
  else if (child instanceof Node) into.append(child);
  else if (child !== false && child != null) into.append(visible(String(child)));
  return into;
}

/**
 * Spells out the characters with which text could hide or reorder itself.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/(?![\t\n\r])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, unknown> | string} [attributes] a string is the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  fill(element, typeof attributes === "string" ? { class: attributes || null } : attributes, children);
  return element;
}

/** @param {string} tag @param {Record<string, unknown>} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  fill(element, attributes, children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function show(element, ...children) {
  element.replaceChildren(nodes(children));
}

/** @param {Params} params */
export function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "" && value !== false);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * Returns the address of a page. It always begins with #, whatever an agent has put in an id.
 * @param {string} page @param {string} [id] @param {Params} [params]
 */
export function href(page, id = "", params = {}) {
  return `#/${page}${id && `/${encodeURIComponent(id)}`}${queryOf(params)}`;
}

/** @param {number} n @param {string} one @param {string} [many] */
export function count(n, one, many = `${one}s`) {
  return `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
}

/**
 * Shows a time in UTC, as the ledger and its commands do.
 * @param {string} iso
 */
export function time(iso) {
  return h("time", { datetime: iso, title: iso }, `${new Date(iso).toISOString().slice(0, 19).replace("T", " ")} UTC`);
}
