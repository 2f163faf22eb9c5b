import assert from "node:assert/strict";
import { after, before } from "node:test";
import { card, says, signIn, suite, test, visit } from "./browser.js";
import { Agent, serve } from "./ledger.js";

suite("what must not look all right", () => {
  let ledger, ann, bob;
  before(async () => {
    ledger = await serve();
    [ann, bob] = [new Agent(ledger), new Agent(ledger)];
  });
  after(() => ledger.stop());

  test("a run that a stranger has closed is unfinished", async (page) => {
    await ann.act("ASSERT", "Starting", { run_id: "crashed" });
    await bob.act("ASSERT", "Done", { run_id: "crashed", statement: { type: "run.close", outcome: "succeeded" } });
    await signIn(page, ledger);
    await visit(page, "run/crashed?view=exceptions");
    await says(page.locator(".stats"), "unfinished", "which does not count", "Exceptions2");
    await says(page.locator("tbody"), "closed by other");
    assert.equal(await page.locator(".badge.good").count(), 0);
  });

  test("a copy that is on hold says so on every page", async (page) => {
    await signIn(page, ledger);
    assert.equal(await page.getByRole("alert").count(), 0);
    await page.route("**/v1/ledger", async (route) => route.fulfill({ json: { ...(await (await route.fetch()).json()), on_hold: true } }));
    await visit(page, "runs");
    await says(page.getByRole("alert"), "on hold");
  });

  test("an action says that the operator ended it, that it is tainted, or that its key was stolen", async (page) => {
    const claim = await ann.act("ASSERT", "It is 4711");
    const built = await ann.act("ASSERT", "Refund it", { dependencies: [claim] });
    const challenge = await bob.act("CHALLENGE", "It is 4712", { target_action_id: claim });
    await ledger.call("v1/statements", { statement: { type: "challenge.resolve", challenge_id: challenge, outcome: "withdrawn" } });
    const thief = new Agent(ledger);
    const forged = await thief.act("ASSERT", "Pay me");
    await ledger.call("v1/statements", { statement: { type: "key.revoke", key: thief.did, stolen_since: "2020-01-01T00:00:00Z" } });
    await signIn(page, ledger);
    for (const [id, ...words] of [
      [challenge, "by the operator", "Closed byOperator"], [claim, "challenge dismissed"],
      [built, "tainted", "someone other than its challenger withdrew"], [forged, "signed by a stolen key"],
    ]) {
      await visit(page, `action/${id}`);
      await says(card(page, "State"), ...words);
      assert.equal(await card(page, "State").locator(".badge.good").count(), 0);
    }
  });
});
