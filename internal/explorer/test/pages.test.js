import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";
import { card, leave, listed, open, says, settled, signIn, suite, test, visit } from "./browser.js";
import { Agent, demo, folder, poccd } from "./ledger.js";

suite("the pages of the demo", () => {
  let ledger, release;
  const items = async (path) => (await ledger.call(`v1/${path}`)).items;
  const indexes = async (path) => (await items(path)).map((item) => item.index);
  const saying = (text) => release.find((item) => item.content.text?.startsWith(text));
  const column = (page, name) => page.locator(`td[data-column="${name}"]`).allTextContents();
  /** Each exception has a row, but for the tainted actions, which are listed under their causes. */
  async function showsReport(page, path) {
    const report = await items(path);
    const [tainted, others] = [true, false].map((wanted) => report.filter((row) => (row.kind === "tainted") === wanted));
    assert.deepEqual(await column(page, "Action"), others.map((row) => `#${row.index}`));
    assert.ok(tainted.length > 0);
    for (const { index, cause } of tainted) {
      const under = page.locator("tr", { hasText: cause.text }).locator("details li > a");
      assert.ok((await under.allTextContents()).includes(`#${index}`), `#${index} is not under its cause`);
    }
    await says(page.locator("tbody"), ...others.flatMap((row) => row.error ?? []));
  }
  before(async () => {
    ledger = await demo();
    release = await items("runs/release-7");
  });
  after(() => ledger.stop());

  test("the overview has the tree head, the witness and the newest of all", async (page) => {
    await open(page, ledger.link);
    const [, size, root] = (await (await fetch(`${ledger.url}/checkpoint`)).text()).split("\n");
    await page.getByText(`Witnessed${size}`).waitFor();
    await says(page.locator(".stats"), `Entries${size}`, "Witnesses1 of 1");
    await says(card(page, "Tree head"), ledger.origin, root, "Signature verified");
    await says(card(page, "Witnesses"), "cosigning", `${size} entries`);
    await page.getByText(`#${size - 1}`).waitFor();
    assert.deepEqual(await listed(page), await indexes("actions?newest=true&limit=12"));
    assert.deepEqual(await card(page, "Newest runs").locator("a.id").allTextContents(), ["refund-4417", "release-7", "q4-report"]);
  });

  test("a run is a graph with a lane for each agent, a timeline and its exceptions", async (page) => {
    await signIn(page, ledger);
    await visit(page, "runs");
    assert.deepEqual(await column(page, "Outcome"), ["unfinished", "failed", "succeeded"]);
    await leave(page, () => page.getByText("release-7").click());
    await says(page.locator("main"), "closed by planner", "17 actions verified in this browser", "14 texts");
    await page.locator(".node").nth(16).waitFor();
    const middles = (selector) => page.locator(selector).evaluateAll((all) => all.map((e) => e.getBoundingClientRect()).map((box) => Math.round(box.y + box.height / 2)));
    const [names, lanes] = [await page.locator(".names a").allTextContents(), await middles(".names > div")];
    assert.deepEqual((await middles(".node .disc")).map((y) => names[lanes.indexOf(y)]), release.map((item) => item.action.agent_id));
    assert.deepEqual(await Promise.all([".edge.challenges", ".edge.revises", ".edge.fulfils", ".flag"].map((s) => page.locator(s).count())), [1, 1, 3, 2]);

    await page.getByText("Next problem").click();
    const story = ["All four", "The image library", "Three are"].map((text) => saying(text).index);
    assert.deepEqual(await listed(page), story);
    const dimmed = (text) => page.locator(".node.dim", { hasText: `#${saying(text).index} ` }).count();
    assert.deepEqual([await dimmed("Fix the login"), await dimmed("Ship release"), await dimmed("Publish")], [1, 0, 0]);
    await leave(page, () => page.reload());
    await page.locator(".node.selected").waitFor();
    assert.deepEqual(await listed(page), story);

    await page.getByRole("link", { name: "timeline" }).click();
    await says(page.locator(".timeline"), ...release.flatMap((item) => item.content.text ?? []));
    assert.deepEqual(await listed(page), release.map((item) => item.index));
    await page.locator(".tabs").getByText("exceptions").click();
    await settled(page);
    await showsReport(page, "report?run=release-7");
    await leave(page, () => page.goBack());
    assert.equal(await page.locator(".timeline .action").count(), 17);
  });

  test("an action has its state, revisions, challenges, lineage and impact", async (page) => {
    const { action, index } = saying("All four");
    await signIn(page, ledger);
    await visit(page, `action/${action.action_id}`);
    await says(page.locator(".verdict"), (await ledger.call("v1/agents/reviewer")).keys[0].key, `Entry ${index} `, ledger.logKey);
    await says(card(page, "State"), "superseded", "challenged");
    assert.deepEqual(await listed(card(page, "Revisions")), [index, saying("Three are").index]);
    await says(card(page, "Challenges and other responses"), "changed to the AGPL", "upheld");
    assert.deepEqual(await listed(card(page, "Lineage")), ["Check the licences", "The login test", "Ship release"].map((text) => saying(text).index));
    assert.deepEqual(await listed(card(page, "Impact")), (await indexes(`actions/${action.action_id}/impact`)).slice(1));
    assert.deepEqual(JSON.parse(await page.locator("pre").textContent()), action);
  });

  test("an agent has its keys, inbox, passport and receipts", async (page) => {
    await signIn(page, ledger);
    await visit(page, "agents");
    assert.deepEqual(await column(page, "Name"), ["planner", "coder", "reviewer", "tester", "support"]);
    await leave(page, () => page.getByRole("link", { name: "coder" }).first().click());
    await says(card(page, "Keys"), "active", (await ledger.call("v1/agents/coder")).keys[0].key);
    await says(card(page, "Passport"), "-00001 valid", "go, code review", "6 of 10");
    await says(card(page, "Receipts"), "Replace the image library", "confirmed by planner");
    assert.deepEqual(await listed(card(page, "Inbox")), [saying("Run the login test").index]);
    await visit(page, "agent/planner");
    await says(card(page, "Inbox"), "Approve a refund", "overdue");
    await says(card(page, "Passport"), "none issued");
  });

  test("filters survive a reload and the back button", async (page) => {
    const apply = () => leave(page, () => page.getByText("Apply").click());
    const holds = async (filter) => assert.deepEqual(await listed(page), await indexes(`actions?newest=true&${filter}`));
    await signIn(page, ledger);
    await visit(page, "search");
    await page.getByLabel("Type").selectOption("DELEGATE");
    await page.getByLabel("From").fill("2020-01-02T03:04");
    await apply();
    await page.getByLabel("Agent", { exact: true }).fill("coder");
    await apply();
    await leave(page, () => page.reload());
    assert.equal(new URL(page.url()).hash, "#/search?type=DELEGATE&agent=coder&from=2020-01-02T03%3A04%3A00Z");
    assert.deepEqual(await listed(page), [saying("Run the login test").index]);
    await leave(page, () => page.goBack());
    await holds("type=DELEGATE");
    assert.deepEqual(await Promise.all(["type", "agent", "from"].map((name) => page.inputValue(`[name=${name}]`))), ["DELEGATE", "", "2020-01-02T03:04"]);
    await leave(page, () => page.getByText("Clear").click());
    await holds("");

    await visit(page, "report");
    await showsReport(page, "report");
    await page.getByLabel("Kind").selectOption("overdue_task");
    await apply();
    await leave(page, () => page.reload());
    assert.deepEqual(await column(page, "Run"), ["refund-4417"]);
  });

  test("the bundles that it downloads pass poccd verify", async (page) => {
    await signIn(page, ledger);
    for (const [path, text] of [["run/release-7", true], [`action/${saying("All four").action.action_id}`, false], ["agent/coder", false]]) {
      await visit(page, path);
      await page.getByLabel("with the text").setChecked(text);
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download evidence").click()]);
      const zip = join(folder(), download.suggestedFilename());
      await download.saveAs(zip);
      assert.ok(poccd("verify", "--policy", ledger.policy, zip).includes(path.split("/")[1]));
      assert.equal(readFileSync(zip).includes("content"), text);
    }
  });

  test("what is not there, or cannot be reached, is said", async (page) => {
    await signIn(page, ledger);
    for (const [path, words] of [["action/none", "Not found"], ["run/none", "Not found"], ["agent/none", "Not found"], ["constructor", "No such page"], ["find?q=..", "Nothing found"], ["search?trace=x", "trace"]]) {
      await visit(page, path);
      await says(page.locator("main"), words);
    }
    await page.route("**/v1/**", (route) => route.abort());
    await visit(page, "runs");
    await says(page.getByRole("alert"), "cannot be reached");
  });

  test("a run of several pages and many agents is all there, and little of it drawn", async (page) => {
    const agents = Array.from({ length: 40 }, () => new Agent(ledger, { run_id: "long" }));
    await ledger.log(Array.from({ length: 1040 }, (_, i) => agents[i % 40].draft("ASSERT", `Step ${i}.`)));
    await signIn(page, ledger);
    await visit(page, "run/long");
    await says(page.locator(".verdict"), "1,040 actions verified");
    await page.locator(".view").press("End");
    await says(page.locator(".graph .action"), "Step 1039.");
    const [view, node] = [await page.locator(".view").boundingBox(), await page.evaluate(() => document.querySelector(".node.selected").getBoundingClientRect().toJSON())];
    assert.ok(view.height < 800 && node.y > view.y && node.bottom <= view.y + view.height && node.x > view.x && node.right <= view.x + view.width, JSON.stringify([view, node]));
    assert.ok((await page.locator(".node").count()) < 40);
    await page.getByRole("link", { name: "timeline" }).click();
    await page.getByText("Step 99.").scrollIntoViewIfNeeded();
    await page.getByText("Step 199.").waitFor();
    await visit(page, "search?run=long");
    await page.getByText("Show more").click();
    await settled(page);
    assert.deepEqual(await listed(page), await indexes("actions?run=long&newest=true&limit=100"));
  });
});
