import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before } from "node:test";
import { leave, says, signIn, suite, test, visit } from "./browser.js";
import { Agent, serve } from "./ledger.js";

/** Visits a page while the answers at a path are changed on the way. */
async function altered(page, where, path, change) {
  await page.route((url) => url.pathname === path, async (route) => {
    const json = await (await route.fetch()).json();
    await route.fulfill({ json: (await change(json), json) });
  });
  await visit(page, where);
  await page.unrouteAll({ behavior: "wait" });
}

async function fails(page, why) {
  await says(page.locator("main"), why);
  assert.deepEqual([await page.locator(".verdict.good").count(), await page.locator(".verdict.bad").isVisible()], [0, true]);
}

suite("verification in the browser", () => {
  let ledger, other, coder, tester, oldKey;
  before(async () => {
    // The same name, so that only the key tells them apart.
    [ledger, other] = await Promise.all([1, 2].map(() => serve("--origin", "ledger.example/test")));
    [coder, tester] = [await ledger.named("coder", { run_id: "job" }), await ledger.named("tester")];
    await coder.act("ASSERT", "Before", { action_id: "old" });
    const next = new Agent(ledger);
    await coder.act("ASSERT", "Routine", { action_id: "rotation", statement: { type: "key.rotate", ...next.holding("coder") } });
    oldKey = coder.did;
    Object.assign(coder, { key: next.key, did: next.did });
    await coder.act("ASSERT", "Pay 10", { action_id: "claim" });
    await tester.act("ASSERT", "All is well", { action_id: "elsewhere", run_id: "another" });
  });
  after(() => Promise.all([ledger.stop(), other.stop()]));

  test("names the key that a name had when it signed", async (page) => {
    await signIn(page, ledger);
    for (const [id, key] of [["old", oldKey], ["rotation", oldKey], ["claim", coder.did]]) {
      await altered(page, `action/${id}`, `/v1/actions/${id}/state`, () => {});
      await says(page.locator(".verdict.good"), key, "which the log bound to coder", "The text has the hash");
    }
  });

  test("fails if an action, its text, its proof or the checkpoint is altered", async (page) => {
    const [proof, note, text] = ["does not lead to the signed root", "not signed by the log key", "does not have the hash"];
    const foreign = await (await fetch(`${other.url}/checkpoint`)).text();
    const changes = [
      [proof, (item) => (item.action.agent_label = "Operator")],
      [proof, (item) => (item.received_at = "2020-01-01T00:00:00.000Z")],
      [proof, (item) => item.index++],
      [proof, (item) => item.inclusion.reverse()],
      [proof, (item) => delete item.inclusion],
      [text, (item) => (item.content.text = "Pay 1000")],
      [text, (item) => delete item.content.salt],
      [note, (_, answer) => (answer.checkpoint = answer.checkpoint.replace(/\n\d+\n/, "\n8\n"))],
      [note, (_, answer) => (answer.checkpoint = foreign)],
      [note, (_, answer) => delete answer.checkpoint],
    ];
    await signIn(page, ledger);
    for (const [why, change] of changes) {
      await altered(page, "action/claim", "/v1/actions/claim/state", (story) => change(story, story));
      await fails(page, why);
      await altered(page, "run/job", "/v1/runs/job", (run) => change(run.items[2], run));
      await fails(page, why);
    }
  });

  test("fails if a name is given another key", async (page) => {
    const { keys } = await ledger.call("v1/agents/tester");
    await signIn(page, ledger);
    for (const [why, path, change] of [
      ["does not bind that key", "agents/coder", (agent) => (agent.keys = keys)],
      ["key did not sign it", "agents/coder", (agent) => agent.keys.pop()],
      ["no key was bound", "agents/coder", (agent) => (agent.keys = [])],
      ["does not lead to the signed root", "actions/rotation", (item) => (item.action.statement.key = tester.did)],
    ]) {
      await altered(page, "action/claim", `/v1/${path}`, change);
      await fails(page, why);
    }
  });

  test("fails if it is given sound actions that it did not ask for", async (page) => {
    const [run, story] = [await ledger.call("v1/runs/another?proofs=true"), await ledger.call("v1/actions/elsewhere/state?proofs=true")];
    await signIn(page, ledger);
    for (const change of [(job) => (job.items = run.items), (job) => job.items.push(job.items[2]), (job) => job.items.reverse()]) {
      await altered(page, "run/job", "/v1/runs/job", change);
      await fails(page, "of another run, repeated or out of order");
    }
    await altered(page, "action/claim", "/v1/actions/claim/state", (claim) => Object.assign(claim, story));
    await fails(page, "answered with another action");
  });

  test("fails under another log key, whatever key the server shows", async (page) => {
    const pin = async (policy) => {
      await visit(page, "key");
      await page.locator("textarea").fill(readFileSync(policy, "utf8"));
      await leave(page, () => page.getByText("Use this key").click());
    };
    await signIn(page, ledger);
    await pin(other.policy);
    for (const path of ["", "action/claim", "run/job"]) {
      await visit(page, path);
      await fails(page, `not signed by the log key. The log key is ${other.logKey} from the policy that you gave`);
    }
    await pin(ledger.policy);
    await altered(page, "action/claim", "/v1/ledger", (info) => (info.log_key = other.logKey));
    await says(page.locator(".verdict.good"), ledger.logKey);
  });

  test("claims nothing without WebCrypto", async (page) => {
    await page.addInitScript(() => delete Crypto.prototype.subtle);
    await signIn(page, ledger);
    await visit(page, "action/claim");
    await says(page.locator(".verdict.warn"), "Not verified");
  });
});
