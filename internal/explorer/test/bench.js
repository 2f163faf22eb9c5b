// Times pages for the Go benchmark, which gives a run and its last action. A page is done once all on it is verified.
import { enterToken, launch, open, visit } from "./browser.js";

const browser = await launch();
const page = await browser.newPage();
await open(page, `${process.env.POCC_URL}/explorer/`);
await enterToken(page, process.env.POCC_TOKEN);
for (const [name, path] of Object.entries({ run: `run/${process.argv[2]}`, action: `action/${process.argv[3]}`, exceptions: "report" })) {
  const begun = performance.now();
  await visit(page, path);
  console.log(name, performance.now() - begun);
}
await browser.close();
