// Headless Chromium, and tests that fail if a page throws, breaks its policy or calls on another origin.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe, it } from "node:test";
import { chromium } from "playwright-core";

const onPath = (name) => (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, name));
const executablePath = process.env.CHROMIUM || ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);
const absent = !executablePath && "there is no Chromium on PATH, and CHROMIUM names none";
if (absent && process.env.CI === "true") throw new Error(absent);

export const launch = () => chromium.launch({
  executablePath,
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-background-networking", "--disable-component-update", "--no-pings"],
});

let browser;

/** Groups tests that share a browser. */
export function suite(name, define) {
  describe(name, { skip: absent }, () => {
    before(async () => (browser = await launch()));
    after(() => browser?.close());
    define();
  });
}

/** Runs a test on a page of a browser that has seen nothing yet. */
export function test(name, run, options = {}) {
  it(name, { timeout: 180_000 }, async (t) => {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
    t.after(() => context.close());
    const [faults, origins] = [[], new Set()];
    context.on("weberror", (error) => faults.push(error.error().stack));
    context.on("dialog", (dialog) => (faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
    context.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
    context.on("request", (request) => origins.add(new URL(request.url()).origin));
    await run(await context.newPage(), t);
    assert.deepEqual(faults, []);
    assert.ok(origins.size <= 1, `requests went to ${[...origins]}`);
  });
}

/** Waits until a page has all its parts, and its verdicts. */
export function settled(page) {
  return page.waitForFunction(() => document.querySelector("h1") && !document.querySelector("[aria-busy], .verdict:not(.good, .bad, .warn)"));
}

/** Does something that leads to another page, and waits for that. */
export async function leave(page, act) {
  await page.evaluate(() => document.querySelector("h1")?.remove());
  await act();
  await settled(page);
}

/** Shows a page anew, by what follows #/ in its address. */
export function visit(page, path) {
  return leave(page, () => page.evaluate((hash) => (location.hash === hash ? dispatchEvent(new Event("hashchange")) : (location.hash = hash)), `#/${path}`));
}

export async function open(page, url) {
  await leave(page, () => page.goto(url));
}

export async function signIn(page, ledger) {
  await open(page, (await ledger.call("v1/links", undefined, "POST")).link);
}

export async function enterToken(page, token) {
  await page.getByLabel("A token").fill(token);
  await leave(page, () => page.keyboard.press("Enter"));
}

export const card = (page, title) => page.locator(".card", { has: page.getByRole("heading", { name: title, exact: true, level: 2 }) });

/** Checks that an element's text has each of the parts. */
export async function says(locator, ...parts) {
  const text = await locator.textContent();
  for (const part of parts) assert.ok(text.includes(part), `${JSON.stringify(part)} is not in ${JSON.stringify(text.slice(0, 2000))}`);
}

/** Returns the indexes of the actions that are listed within an element. */
export const listed = async (locator) => (await locator.locator(".action .index").allTextContents()).map((text) => Number(text.slice(1)));
