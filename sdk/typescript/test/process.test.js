import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Key } from "@pocc-ledger/sdk";
import { proxy } from "./support/proxy.js";
import { collect, PACKAGE, run, tempDir, World } from "./support/world.js";

const world = await World.start();
after(() => world.finish());
const ledger = world.ledger();
const NO_ENTRY = { POCC_TOKEN: "pocc_wrong" };

/** Runs an agent that has `background` and `say(text)`, in a run that is named after its spool folder. */
const agentIn = (dir, source, env) =>
  world.node(`const background = ledger.background(args[0], { exitTimeoutMs: args[1] }), agent = background.agent(Key.generate()), say = (text) => agent.assert(text, { runId: args[0] }); ${source}`, [dir, env ? 100 : 60_000], env);

const said = async (dir) => (await collect(ledger.list({ run: dir }))).map((record) => record.text());
const segment = (dir) => join(dir, readdirSync(dir, { recursive: true }).find((name) => name.endsWith("1.jsonl")));

test("kill -9 loses no record, and damaged lines are reported", async () => {
  const dir = tempDir();
  const { signal } = await agentIn(dir, 'for (let i = 0; i < 50; i++) say(`${i}`); process.kill(process.pid, "SIGKILL");').ended;
  assert.deepEqual([signal, await said(dir)], ["SIGKILL", []]);
  writeFileSync(segment(dir), readFileSync(segment(dir), "utf8").replace("\n", "\n\0\0\0\0\n\n"));
  appendFileSync(segment(dir), '{"action":{"action_id":"cut');
  const refusals = [];
  // Two at once, of which only one may get each segment.
  const takers = [1, 2].map(() => ledger.background(dir, { onRefused: ({ problem, line }) => refusals.push([problem.code, line]) }));
  assert.deepEqual(await Promise.all(takers.map((taker) => taker.close())), [true, true]);
  assert.deepEqual(await said(dir), Array.from({ length: 50 }, (_, i) => `${i}`));
  assert.deepEqual([refusals, readdirSync(dir)], [[["torn_line", '{"action":{"action_id":"cut'], ["malformed_json", "\0\0\0\0\n"]], ["refused.jsonl"]]);
});

test("a live process keeps its segments, even stopped and under a long path, and a dead one's are taken over", async () => {
  const dir = join(tempDir(), "long".repeat(30));
  const owner = agentIn(dir, 'say("mine"); console.log("ready"); process.stdin.resume();', NO_ENTRY);
  await owner.says(/ready/);
  owner.child.kill("SIGSTOP");
  const other = ledger.background(dir);
  assert.deepEqual([await other.flush(), await said(dir)], [true, []]);
  await owner.stop("SIGKILL");
  assert.deepEqual([await other.close(), await said(dir), readdirSync(dir)], [true, ["mine"], []]);
});

test("a process that finishes delivers its records, and ends", async () => {
  const dir = tempDir();
  assert.deepEqual(await agentIn(dir, 'say("bye");').ended, { code: 0, signal: null, output: "" });
  assert.deepEqual([await said(dir), readdirSync(dir)], [["bye"], []]);
});

const endings = {
  "is refused entry": ['say("x"); const busy = setInterval(() => {}, 1000); process.once("warning", () => clearInterval(busy));', () => NO_ENTRY, /is left in \S+ \(unauthorized/],
  "meets a ledger that hangs": ['say("x");', async (t) => ({ POCC_URL: await proxy(t, world, () => new Promise(() => {})) })],
  "waits for a reference": ['agent.fulfill("never", "x");', () => ({})],
  "calls process.exit": ['say("x"); process.exit();', () => ({})],
  "throws": ['say("x"); throw new Error("crash");', () => ({}), /crash/],
};

for (const [name, [source, environment, why]] of Object.entries(endings)) {
  test(`a process that ${name} ends, and says what is left`, async (t) => {
    const dir = tempDir();
    const { output } = await agentIn(dir, source, await environment(t)).ended;
    assert.ok(output.includes(`1 unsent record is left in ${dir}`), output);
    if (why) assert.match(output, why);
    assert.match(readFileSync(join(dir, readdirSync(dir, { recursive: true }).find((file) => file.endsWith(".jsonl"))), "utf8"), /"text":"x"/);
  });
}

test("a refusal is a warning by default", async () => {
  const { output } = await agentIn(tempDir(), 'agent.closeTask(say("no task"), "failed");').ended;
  assert.match(output, /PoccWarning: \S+ was set aside in \S+refused\.jsonl: invalid_transition/);
});

test("a write that the disk cuts short throws, and spoils no other record", async () => {
  const dir = tempDir();
  const source = `import { Key, Ledger } from "@pocc-ledger/sdk";
    const agent = new Ledger().background(process.argv[1], { exitTimeoutMs: 60000 }).agent(Key.generate());
    for (const text of ["one", "x".repeat(100000), "two"]) try { agent.assert(text, { runId: process.argv[1] }); } catch (error) { console.log(error.message); }`;
  const { stdout } = await run("sh", ["-c", 'ulimit -f 20 && exec "$@"', "sh", process.execPath, "--input-type=module", "-e", source, dir], { cwd: PACKAGE, env: world.env });
  assert.match(stdout, /^the action was not recorded, since it cannot be written to .*\n$/);
  assert.deepEqual(await said(dir), ["one", "two"]);
});

test("a segment that is deleted under a live process is reported, and holds up nothing", async () => {
  const dir = tempDir(), errors = [];
  const background = world.ledger({ onError: (error) => errors.push(error.message) }).background(dir);
  const agent = background.agent(Key.generate());
  agent.assert("lost", { runId: dir });
  rmSync(segment(dir));
  await background.flush();
  agent.assert("kept", { runId: dir });
  assert.deepEqual([await background.close(), await said(dir)], [true, ["kept"]]);
  assert.match(errors.join(), /was deleted, and 1 of its records had not been sent/);
});

test("memory does not grow with an outage", async () => {
  const source = 'for (let i = 0; i < 600; i++) say(`${i}`.padEnd(100_000, "x")); await background.flush(50); console.log("holds", background.unsent);';
  const { code, output } = await agentIn(tempDir(), source, { ...NO_ENTRY, NODE_OPTIONS: "--max-old-space-size=40" }).ended;
  assert.deepEqual([code, /holds 600/.test(output)], [0, true], output);
});
