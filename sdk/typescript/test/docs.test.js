import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { PACKAGE, ROOT, run, tempDir, World } from "./support/world.js";

const page = readFileSync(join(ROOT, "docs/typescript.md"), "utf8");
const blocks = [...page.matchAll(/^```(sh|js|ts)\n([^]*?)^```$/gm)].map(([, language, code]) => ({ language, code }));

const TYPES = `
import { Key, Ledger, type LoggedAction } from "@pocc-ledger/sdk";
const ledger = new Ledger(), key = Key.generate();
export const logged: Promise<LoggedAction> = ledger.agent(key).assert("x");
export const sum: number = ledger.background("spool").agent(key).task((a: number) => a)(1);
// @ts-expect-error: a wrapped function keeps its parameters
ledger.agent(key).task((a: number) => a)("one");
// @ts-expect-error: a promise is not a reference
ledger.agent(key).fulfill(logged, "x");
`;

test("the page runs from a fresh clone, on the packed file and its types", async (t) => {
  const world = await World.start();
  t.after(() => world.finish());
  let cwd = tempDir();
  cpSync(PACKAGE, join(cwd, "sdk/typescript"), { recursive: true, filter: (path) => !/^(node_modules|dist|build)$|\.tgz$/.test(basename(path)) });
  const env = { ...world.env, npm_config_prefer_offline: "true", npm_config_audit: "false" };
  delete env.NODE_TEST_CONTEXT;
  const node = (...args) => run(process.execPath, args, { cwd, env }).catch((error) => assert.fail(error.message + error.stdout));

  let compiled = false, output = "";
  for (const [i, { language, code }] of blocks.entries()) {
    if (language === "sh") {
      cwd = (await run("sh", ["-ec", `${code}\npwd`], { cwd, env })).stdout.trim().split("\n").at(-1);
      continue;
    }
    if (!compiled) {
      const files = [...blocks.entries()].filter(([, block]) => block.language === "ts").map(([n, block]) => [`${n}.ts`, block.code]).concat([["types.ts", TYPES]]);
      for (const [name, text] of files) writeFileSync(join(cwd, name), text);
      const flags = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node", "--typeRoots", join(PACKAGE, "node_modules/@types")];
      await node(join(PACKAGE, "node_modules/typescript/bin/tsc"), ...flags, ...files.map(([name]) => name));
      compiled = true;
    }
    if (language === "js") writeFileSync(join(cwd, `${i}.js`), code);
    const { stdout, stderr } = await node(`${i}.js`);
    assert.equal(stderr, "");
    for (const [, promised] of code.matchAll(/console\.log.*; \/\/ (.*)/g)) assert.ok(stdout.split("\n").includes(promised), `no "${promised}" in:\n${stdout}`);
    output += stdout;
  }
  assert.match(output, /^2 COMMIT .*"apiKey":"\[masked\]".*\n3 FULFILL .*\n4 ASSERT Yes.*\n5 ASSERT run.close$/m);
  assert.equal(existsSync(join(cwd, "node_modules/@opentelemetry/api")), false);
});
