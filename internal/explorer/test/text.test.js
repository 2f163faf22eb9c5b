import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { card, leave, listed, says, signIn, suite, test, visit } from "./browser.js";
import { Agent, folder, poccd, serve } from "./ledger.js";

async function start(page, t) {
  const ledger = await serve();
  t.after(() => ledger.stop());
  await signIn(page, ledger);
  return ledger;
}

const markup = `<img src=//other.invalid/ onerror=alert(1)><script>alert(2)</script>"'><a href="javascript:alert(3)">`;
const hostile = (field) => `javascript:alert(0)//${field}\u202e\u2066${markup}`;
const spelled = (field) => `javascript:alert(0)//${field}\\u202e\\u2066${markup}`;

suite("what agents have written", () => {
  test("any id can be found, linked to and reloaded", async (page, t) => {
    const agent = new Agent(await start(page, t));
    for (const id of ["a/b/../c", "#1?x=2&y=+", "100% %2F %zz", "two  words 😀", "/", "__proto__"]) {
      const run = `${id}/run`;
      await agent.act("ASSERT", `Of ${id}`, { action_id: id, run_id: run });
      await page.getByRole("searchbox").fill(id);
      await leave(page, () => page.keyboard.press("Enter"));
      await says(page.locator("main"), `Action ${id}`, `Of ${id}`, "Verified in this browser");
      await leave(page, () => card(page, "As logged").locator("a.id").click());
      await page.locator(".node").click();
      await leave(page, () => page.reload());
      assert.equal(await page.locator("h1").textContent(), run);
      await leave(page, () => page.locator("a.open").click());
      await says(page.locator(".kind"), `Action ${id}`);
    }
  });

  test("markup, links and bidi controls stay text in every field", async (page, t) => {
    const ledger = await start(page, t);
    const common = { run_id: hostile("run"), agent_label: hostile("label"), source: { kind: "tool", name: hostile("source") } };
    const [owner, coder] = [new Agent(ledger, common), await ledger.named("coder", common)];
    const id = await owner.act("ASSERT", `${hostile("text")}\x1b${"W".repeat(300)}`, { action_id: hostile("id"), metadata: { [hostile("name")]: hostile("value") } });
    await coder.act("CHALLENGE", hostile("reason"), { target_action_id: id });
    await owner.act("COMMIT", hostile("promise"), { conditions: hostile("conditions"), dependencies: [id] });
    const board = { "io.github.pocc-ledger.board": { title: `title${markup}`, nonce: "ab".repeat(16) } };
    const task = await owner.act("DELEGATE", hostile("task"), { delegate_id: "*", extensions: board });
    await coder.act("ASSERT", "", { statement: { type: "task.claim", task_id: task } });
    const work = await coder.act("FULFILL", hostile("work"), { commitment_id: task });
    await owner.act("ASSERT", "", { statement: { type: "task.review", task_id: task, verdict: "accepted" }, dependencies: [work] });
    const key = join(folder(), "coder.pem");
    writeFileSync(key, coder.key.export({ type: "pkcs8", format: "pem" }));
    poccd("passport", "issue", "coder", "--key", key, "--capability", `offer${markup}`, "--url", ledger.url, "--token", ledger.admin);

    const run = `run/${encodeURIComponent(common.run_id)}`;
    await page.setViewportSize({ width: 320, height: 800 });
    for (const [path, ...parts] of [
      ["", spelled("reason")], ["runs"], ["search", spelled("label"), spelled("source"), spelled("work")], ["agents", spelled("label")], ["report", spelled("id")],
      [`${run}?at=2`, spelled("run"), `${spelled("text")}\\u001b`], [`${run}?view=timeline`, spelled("promise"), spelled("task")], [`${run}?view=exceptions`, spelled("id")],
      [`action/${encodeURIComponent(id)}`, spelled("id"), "//name\\u202e", "//value\\u202e"], [`agent/${owner.id}`, spelled("label")], ["agent/coder", `title${markup}`, `offer${markup}`],
      [`find?q=${encodeURIComponent(hostile("query"))}`, spelled("query")], [`search?type=${encodeURIComponent(hostile("filter"))}`, spelled("filter")],
    ]) {
      await visit(page, path);
      for (const part of parts) await page.waitForFunction((part) => document.body.textContent.includes(part), part);
      assert.deepEqual(await page.evaluate(() => ({
        made: [...document.querySelectorAll("main :is(img, script, [onerror]), a:not([href^='#/'])")].map((e) => e.outerHTML),
        reordered: [document.documentElement.textContent, ...[...document.querySelectorAll("[title]")].map((e) => e.title)].filter((text) => /\p{Bidi_Control}/u.test(text)),
        width: document.documentElement.scrollWidth,
      })), { made: [], reordered: [], width: 320 }, path);
    }
  });

  test("a statement's undefined members neither break a list nor pass for the ledger's word", async (page, t) => {
    const agent = new Agent(await start(page, t));
    for (const members of [{ name: { a: 1 } }, { agent_id: 5 }, { outcome: { toString: 1 } }, { agent_id: "coder", verdict: "accepted", confirmed_by: "owner" }]) {
      await agent.act("ASSERT", "", { statement: { type: "agent.profile", body: {}, ...members } });
    }
    await visit(page, "search");
    assert.deepEqual(await listed(page), [4, 3, 2, 1, 0]);
    assert.doesNotMatch(await page.locator(".actions").textContent(), /coder|accepted|owner/);
  });

  test("long text unfolds, and what cannot be shown is named", async (page, t) => {
    const ledger = await start(page, t);
    const agent = new Agent(ledger);
    const bytes = agent.draft("ASSERT", Buffer.of(0xff, 0, 1));
    await ledger.log([
      agent.draft("ASSERT", `${"😀".repeat(2000)} The end.`), agent.draft("ASSERT", "Private", { action_id: "gone" }),
      agent.draft("ASSERT", "Kept back").action, { ...bytes, content: { base64: "/wAB", salt: bytes.content.salt } },
    ]);
    await ledger.call("v1/statements", { statement: { type: "content.erase", target_action_id: "gone" } });
    await visit(page, `search?agent=${agent.id}`);
    assert.deepEqual(await page.locator(".remark").allTextContents(), ["3 bytes of data that are not text.", "The ledger holds only the hash of the text.", "The text has been erased."]);
    assert.doesNotMatch(await page.locator(".text").textContent(), /The end/);
    await page.getByText("Show all").press("Enter");
    await says(page.locator(":focus"), "😀 The end.");
  });

  test("the policy stops what a mistake in the pages would let through", async (page, t) => {
    const ledger = await start(page, t);
    const mistaken = await page.context().browser().newPage(); // its violations are meant
    t.after(() => mistaken.close());
    await mistaken.goto(ledger.url);
    await assert.rejects(mistaken.evaluate(() => (document.body.innerHTML = "<b>text</b>")), /TrustedHTML/);
  });
});
