import assert from "node:assert/strict";
import { after, before } from "node:test";
import axe from "axe-core";
import { leave, listed, open, says, signIn, suite, test, visit } from "./browser.js";
import { demo } from "./ledger.js";

suite("accessibility", () => {
  let ledger, challenged;
  before(async () => {
    ledger = await demo();
    challenged = (await ledger.call("v1/runs/release-7")).items.find((item) => item.state.challenges);
  });
  after(() => ledger.stop());

  async function* everyPage(page) {
    await open(page, `${ledger.url}/explorer/#/signin?code=used`);
    yield "signin";
    await signIn(page, ledger);
    const run = [`at=${challenged.index}`, "view=timeline", "view=exceptions"].map((query) => `run/release-7?${query}`);
    for (const path of ["", "runs", ...run, "search?type=DELEGATE", `action/${challenged.action.action_id}`, "agents", "agent/coder", "report", "key", "find?q=none", "run/none"]) {
      await visit(page, path);
      if (path === "" || path === run[0]) await page.locator(".action").first().waitFor();
      yield path;
    }
  }

  for (const [colorScheme, width] of [["light", 1280], ["dark", 320]]) {
    test(`axe finds nothing, and no page scrolls sideways: ${colorScheme}, ${width} px`, async (page) => {
      await page.addInitScript(axe.source);
      const found = [];
      for await (const path of everyPage(page)) {
        const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
        found.push(...violations.map(({ id, nodes }) => `#/${path}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`));
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, path);
      }
      assert.deepEqual(found, []);
    }, { colorScheme, viewport: { width, height: 800 } });
  }

  test("the keyboard alone goes from signing in to the evidence", async (page) => {
    const { keyboard } = page;
    const follow = () => leave(page, () => keyboard.press("Enter"));
    const tabTo = async (locator, key = "Tab") => {
      await locator.waitFor();
      for (let i = 0; !(await locator.evaluate((e) => e === document.activeElement)); i++) {
        assert.ok(i < 40, `${key} does not reach ${locator}`);
        await keyboard.press(key);
      }
      assert.equal(await locator.evaluate((e) => getComputedStyle(e).outlineStyle), "solid");
    };
    await open(page, ledger.url);
    await tabTo(page.getByText("Skip to the content"));
    await keyboard.press("Enter");
    await keyboard.press("Tab");
    await keyboard.insertText(ledger.admin);
    await follow();

    await tabTo(page.getByRole("link", { name: "Actions", exact: true }), "Shift+Tab");
    await follow();
    await tabTo(page.getByLabel("Type"));
    await keyboard.type("REV");
    await tabTo(page.getByLabel("Run", { exact: true }));
    await keyboard.type("release-7");
    await follow();
    assert.equal((await listed(page)).length, 1);

    await tabTo(page.locator("a.open"));
    await keyboard.type("/release-7");
    await follow();
    await tabTo(page.locator(".view"));
    for (const [key, text] of [["End", "run.close"], ["Home", "Ship release 7"], ["ArrowLeft", "Ship release 7"], ["ArrowRight", "side by side"], ["Alt+ArrowRight", "side by side"]]) {
      await keyboard.press(key);
      await says(page.locator(".graph .action").first(), text);
    }
    await tabTo(page.getByText("Next problem"));
    await keyboard.press("Space");
    await tabTo(page.locator(".view"), "Shift+Tab");
    await follow();
    await says(page.locator("h1"), `ASSERT #${challenged.index}`);

    await tabTo(page.getByText("Download evidence"));
    await Promise.all([page.waitForEvent("download"), keyboard.press("Enter")]);
    await says(page.locator(":focus"), "Download evidence");
    await tabTo(page.locator("#theme"), "Shift+Tab");
    await keyboard.press("Enter");
    await leave(page, () => page.reload());
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(14, 17, 23)");
    await tabTo(page.getByText("Sign out"));
    await follow();
    await says(page.locator("h1"), "Sign in");
  });
});
