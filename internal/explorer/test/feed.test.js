import assert from "node:assert/strict";
import { card, enterToken, listed, open, says, signIn, suite, test } from "./browser.js";
import { Agent, serve } from "./ledger.js";

/** Shows the overview of a new ledger. */
async function watch(page, t) {
  const ledger = await serve();
  t.after(() => ledger.stop());
  await open(page, ledger.url);
  await enterToken(page, await ledger.token("read", "content"));
  const feed = card(page, "Latest actions");
  const shows = (text) => feed.getByText(text, { exact: true }).waitFor();
  await shows("live");
  return { ledger, feed, shows, agent: new Agent(ledger, { run_id: "job" }) };
}

suite("the live feed", () => {
  test("shows a new action, and the tree head follows", async (page, t) => {
    const { feed, shows, agent } = await watch(page, t);
    assert.ok(await feed.getByText("No agent has acted yet").isVisible());
    await agent.act("ASSERT", "First");
    await shows("First");
    assert.ok(await feed.getByText("No agent has acted yet").isHidden());
    await card(page, "Newest runs").getByText("1 action by 1 agent").waitFor();
    await says(page.locator(".stat").first(), "Entries2");
  });

  test("holds still while it is paused or has the focus", async (page, t) => {
    const { feed, shows, agent } = await watch(page, t);
    const holds = [[() => feed.getByText("Pause").click(), () => feed.getByText("Resume").click()], [() => feed.locator("a").first().focus(), () => page.focus("#theme")]];
    for (const [i, [hold, release]] of holds.entries()) {
      await hold();
      await agent.act("ASSERT", `Held ${i}`);
      await page.locator(".stat").first().getByText(`${i + 2}`).waitFor();
      assert.equal((await listed(feed)).length, i + 1);
      await release();
      await shows(`Held ${i}`);
    }
  });

  test("resumes after an outage and after a crash, with nothing lost or repeated", async (page, t) => {
    const { ledger, feed, shows, agent } = await watch(page, t);
    await page.route("**/*", (route) => route.fulfill({ status: 502, body: "Bad gateway" }));
    await ledger.stop("SIGTERM");
    await shows("reconnecting");
    await ledger.start();
    await agent.act("ASSERT", "Unseen");
    await page.unrouteAll();
    await shows("Unseen");
    await ledger.stop("SIGKILL");
    await shows("reconnecting");
    await ledger.start();
    await agent.act("ASSERT", "After the crash");
    await shows("After the crash");
    await shows("live");
    assert.deepEqual(await listed(feed), [2, 1, 0]);
  });

  test("asks to sign in when the session has been revoked", async (page, t) => {
    const ledger = await serve();
    t.after(() => ledger.stop());
    await open(page, ledger.link);
    const { temporary } = await ledger.call("v1/tokens");
    await ledger.call(`v1/tokens/${temporary[0].id}`, undefined, "DELETE");
    await new Agent(ledger).act("ASSERT", "Not for that reader");
    await says(page.getByRole("alert"), "The session has ended");
    await signIn(page, ledger);
    await says(page.locator("h1"), "Overview");
  });

  test("skips ahead of a burst, and closes the stream that it leaves", async (page, t) => {
    const streams = new Set();
    page.on("request", (request) => request.url().includes("/v1/feed") && streams.add(request));
    for (const end of ["requestfinished", "requestfailed"]) page.on(end, (request) => streams.delete(request));
    const { ledger, feed, shows, agent } = await watch(page, t);
    const burst = Array.from({ length: 1000 }, (_, i) => agent.draft("ASSERT", `Burst ${i}`));
    await Promise.all([page.waitForRequest("**/v1/feed?after=*"), ledger.log(burst)]);
    await shows("Burst 999");
    assert.deepEqual(await listed(feed), Array.from({ length: 12 }, (_, i) => 1000 - i));
    assert.equal(streams.size, 1);
  });
});
