import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { card, enterToken, leave, open, says, signIn, suite, test, visit } from "./browser.js";
import { Agent, serve } from "./ledger.js";

/** Returns a ledger that holds one claim. */
async function start(t, ...flags) {
  const ledger = await serve(...flags);
  t.after(() => ledger.stop());
  await new Agent(ledger).act("ASSERT", "A secret", { action_id: "claim", run_id: "job" });
  return ledger;
}

const title = (page) => page.locator("h1").textContent();

suite("signing in", () => {
  test("a link works once, and leaves no code behind", async (page, t) => {
    const ledger = await start(t);
    await open(page, ledger.link);
    assert.equal(page.url(), `${ledger.url}/explorer/#/`);
    await says(card(page, "Tree head"), "Signature verified", `${ledger.logKey} from your sign-in link`);
    await leave(page, () => page.reload());
    await visit(page, "action/claim");
    await says(card(page, "What it says"), "A secret");
    const { entries } = await (await page.context().newCDPSession(page)).send("Page.getNavigationHistory");
    assert.deepEqual(entries.filter(({ url }) => url.includes("code=")), []);

    await page.evaluate(() => localStorage.clear());
    await open(page, ledger.link);
    await says(page.getByRole("alert"), "That link has been used");
    assert.equal(page.url(), `${ledger.url}/explorer/#/signin`);
  });

  test("a link that the server does not honour cannot change the log key", async (page, t) => {
    const ledger = await start(t);
    await signIn(page, ledger);
    await open(page, `${ledger.url}/explorer/#/signin?code=guess&key=other`);
    await says(card(page, "Tree head"), "Signature verified", ledger.logKey);
  });

  test("signing out ends the session on the server", async (page, t) => {
    const ledger = await start(t);
    const [asked] = await Promise.all([page.waitForRequest("**/v1/witnesses"), open(page, ledger.link)]);
    const status = async () => (await fetch(asked.url(), { headers: asked.headers() })).status;
    assert.equal(await status(), 200);
    await leave(page, () => page.getByRole("button", { name: "Sign out" }).click());
    assert.equal(await title(page), "Sign in");
    assert.equal(await status(), 401);
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /pocc_/);
  });

  test("a token that can read leads on to the page that was asked for", async (page, t) => {
    const ledger = await start(t);
    await open(page, `${ledger.url}/explorer/#/action/claim`);
    await page.getByLabel("A token").fill(await ledger.token("append"));
    await page.keyboard.press("Enter");
    await says(page.getByRole("alert"), "scope read");
    await enterToken(page, ` ${await ledger.token("read", "content")} `);
    await says(page.locator("main"), "A secret", "which the server showed on your first visit");
  });

  test("the browser keeps no pasted token, but a session that only reads and ends with it", async (page, t) => {
    const ledger = await start(t);
    const admin = await ledger.call("v1/tokens", { name: "pasted", scopes: ["admin"] });
    await open(page, `${ledger.url}/explorer/#/action/claim`);
    await page.evaluate((old) => localStorage.setItem("pocc / token", old), admin.token);
    await leave(page, () => page.reload());
    await enterToken(page, admin.token);
    await leave(page, () => page.reload());
    await says(page.locator("main"), "A secret");
    const kept = (await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).match(/pocc_\w+/g);
    assert.equal(kept.length, 1);
    assert.equal((await fetch(`${ledger.url}/v1/tokens`, { headers: { Authorization: `Bearer ${kept[0]}` } })).status, 403);
    await ledger.call(`v1/tokens/${admin.id}`, undefined, "DELETE");
    await leave(page, () => page.reload());
    await says(page.getByRole("alert"), "has been revoked");
  });

  test("a server that cannot store a session can still be read", async (page, t) => {
    const ledger = await start(t);
    await page.route("**/v1/sessions", (route) => route.fulfill({ status: 500, json: { detail: "the disk is full" } }));
    await open(page, `${ledger.url}/explorer/#/action/claim`);
    await enterToken(page, ledger.admin);
    await says(page.locator("main"), "A secret");
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /pocc_/);
  });

  test("a token without content verifies all but the text", async (page, t) => {
    const ledger = await start(t);
    await open(page, ledger.url);
    await enterToken(page, await ledger.token("read"));
    await visit(page, "action/claim");
    await says(card(page, "What it says"), "takes the content scope");
    for (const path of ["action/claim", "run/job?view=timeline"]) {
      await visit(page, path);
      assert.doesNotMatch(await page.locator(".verdict.good > :not(strong)").textContent(), /text\b/);
      assert.doesNotMatch(await page.locator("main").textContent(), /A secret|with the text/);
    }
  });

  test("public reads need no token, and one adds the text", async (page, t) => {
    const ledger = await start(t, "--public-read");
    await open(page, `${ledger.url}/explorer/#/action/claim`);
    await says(page.locator("main"), "Verified in this browser", "takes the content scope");
    await leave(page, () => page.getByRole("link", { name: "Sign in" }).click());
    await page.getByLabel("A token").fill("pocc_wrong");
    await page.keyboard.press("Enter");
    await says(page.getByRole("alert"), "no such token");
    await enterToken(page, await ledger.token("read", "content"));
    await page.getByText("A secret").waitFor();
  });

  test("all of it works behind a path prefix", async (page, t) => {
    const strays = [];
    const proxy = createServer((from, to) => {
      if (!from.url.startsWith("/audit/")) return strays.push(from.url), to.writeHead(404).end();
      const onward = request(ledger.url + from.url.slice("/audit".length), { method: from.method, headers: from.headers });
      from.pipe(onward).on("response", (answer) => answer.pipe(to.writeHead(answer.statusCode, answer.headers))).on("error", () => to.destroy());
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => proxy.close().closeAllConnections());
    const prefix = `http://127.0.0.1:${proxy.address().port}/audit`;
    const ledger = await serve();
    t.after(() => ledger.stop());
    await ledger.stop();
    await ledger.start("--public-url", prefix);
    await new Agent(ledger).act("ASSERT", "A secret", { run_id: "job" });

    await open(page, ledger.link);
    await page.getByText("A secret").waitFor();
    await open(page, `${prefix}/`);
    assert.equal(page.url(), `${prefix}/explorer/`);
    await visit(page, "run/job");
    await says(page.locator(".verdict"), "1 action verified");
    await Promise.all([page.waitForEvent("download"), page.getByText("Download evidence").click()]);
    assert.deepEqual(strays, []);
  });
});
