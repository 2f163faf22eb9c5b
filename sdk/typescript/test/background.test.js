import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Key } from "@pocc-ledger/sdk";
import { proxy } from "./support/proxy.js";
import { collect, tempDir, World } from "./support/world.js";

const world = await World.start();
after(() => world.finish());
const ledger = world.ledger();

/** A spool whose reports are kept. `troubled` resolves at the first error. */
function open(options, dir = tempDir(), key = Key.generate()) {
  const errors = [], refusals = [];
  let background;
  const troubled = new Promise((resolve) => {
    background = world.ledger({ ...options, onError: (error) => (errors.push(error), resolve(error)) }).background(dir, { onRefused: (refusal) => refusals.push(refusal) });
  });
  // The sender's timers do not keep the process alive.
  const waitFor = (promise, keep = setInterval(() => {}, 1000)) => promise.finally(() => clearInterval(keep));
  return { background, agent: background.agent(key), dir, errors, refusals, troubled: () => waitFor(troubled) };
}

const segments = (dir) => readdirSync(dir, { recursive: true }).filter((name) => /\d\.jsonl$/.test(name)).sort().map((name) => join(dir, name));

/** Resolves once the ledger has logged an action. */
async function arrival(agent, id) {
  for await (const record of ledger.follow({ agent: agent.id, after: 0 })) if (record.id === id) return record;
}

test("records go in batches with no flush, and leave nothing behind", async (t) => {
  let batches = 0;
  const { background, agent, dir } = open({ url: await proxy(t, world, ({ body }) => void (batches += Boolean(body))) });
  let last = agent.assert("first", { metadata: { a: 1, content: { b: 2 } }, store: "hash" });
  for (let i = 0; i < 1100; i++) last = agent.reason(i % 100 ? `"é",\n"content":{${i}` : "x".repeat(100_000), { dependsOn: last });
  const end = background.agent(Key.generate()).assert("end", { dependsOn: last });
  assert.deepEqual((await arrival({ id: end.action.agent_id }, end.id)).action.pins, { [last.id]: last.pin });
  assert.deepEqual([await background.close(), batches, readdirSync(dir)], [true, 2, []]);
  assert.throws(() => agent.assert("late"), /has been closed/);
});

test("an outage longer than the skew window loses nothing", async () => {
  await world.down();
  const { background, agent, dir, errors, troubled } = open({ now: () => Date.now() - 3_600_000 });
  const task = agent.commit("work");
  agent.fulfill(task, "done");
  assert.match((await troubled()).message, /will be sent again: no answer from/);
  assert.deepEqual([await background.flush(50), background.unsent], [false, 2]);
  assert.equal(statSync(segments(dir)[0]).mode & 0o777, 0o600);
  await world.up();
  assert.equal(await background.close(), true);
  const { state } = await ledger.get(task);
  assert.deepEqual([state.status, state.delayed, errors.length], ["fulfilled", true, 1]);
});

test("a spool is what `poccd append` reads, and sending it again logs nothing twice", async () => {
  const { background, agent, dir } = open({ token: "pocc_wrong" });
  const claims = Array.from({ length: 40 }, (_, i) => agent.assert(`claim ${i}`));
  assert.equal(await background.close(0), false);
  await ledger.append(claims[20]);
  await ledger.agent(Key.generate()).assert("in between");
  await world.poccd("append", segments(dir)[0]);
  assert.deepEqual([await open({}, dir).background.close(), readdirSync(dir)], [true, []]);
  assert.equal((await collect(ledger.list({ agent: agent.id }))).length, 40);
});

for (const [status, code] of [[401, "unauthorized"], [403, "forbidden"], [404, "not_found"], [500, "internal"]]) {
  test(`${status} is retried and reported, and sets nothing aside`, async (t) => {
    let failing = true;
    const url = await proxy(t, world, ({ body }) => (body && failing ? { status, body: { code, detail: "no", errors: [{ position: 0, code, detail: "no" }] } } : undefined));
    const { background, agent, refusals, troubled } = open({ url });
    const claim = agent.assert("kept");
    assert.equal((await troubled()).cause.code, code);
    failing = false;
    assert.deepEqual([await background.close(), refusals, (await ledger.get(claim)).text()], [true, [], "kept"]);
  });
}

test("a batch is split for a proxy with a lower limit", async (t) => {
  const { background, agent, refusals } = open({ url: await proxy(t, world, ({ body }) => (body?.length > 5000 ? { status: 413 } : undefined)) });
  for (let i = 0; i < 30; i++) agent.assert("x");
  assert.deepEqual([await background.close(), refusals, (await collect(ledger.list({ agent: agent.id }))).length], [true, [], 30]);
});

test("a refusal is set aside with what depends on it, and the rest is logged", async () => {
  const { background, agent, dir, refusals } = open();
  const theirs = await ledger.agent(Key.generate()).assert("not yours");
  const good = [agent.assert("before")];
  const bad = agent.revise(theirs, "mine now");
  const child = agent.reason("so", { dependsOn: bad });
  const huge = agent.assert("x", { metadata: { text: "x".repeat(50_000) } });
  const hugeChild = agent.reason("so", { dependsOn: huge });
  good.push(agent.assert("after"));
  await background.flush();
  const grandchild = agent.reason("and so", { dependsOn: [good[0], child.id] });
  assert.equal(await background.close(), true);
  const codes = Object.fromEntries(refusals.map(({ action, problem }) => [action.action_id, problem.code]));
  assert.deepEqual(codes, { [bad.id]: "not_permitted", [huge.id]: "too_large", [child.id]: "refused_reference", [hugeChild.id]: "refused_reference", [grandchild.id]: "refused_reference" });
  assert.deepEqual(readFileSync(join(dir, "refused.jsonl"), "utf8").trim().split("\n").map((line) => JSON.parse(line)), refusals);
  assert.equal(refusals.find(({ action }) => action.action_id === bad.id).content.text, "mine now");
  assert.deepEqual((await collect(ledger.list({ agent: agent.id }))).map(({ id }) => id), good.map(({ id }) => id));
});

test("a reference that another process delivers later is waited out, and holds up nothing else", async () => {
  const { background, agent, refusals } = open();
  const planner = world.node('process.stdin.once("data", () => ledger.agent(Key.generate()).delegate(args[0], "late", { id: "late-task" }));', [agent.id]);
  const done = agent.fulfill("late-task", "done");
  const note = agent.reason("and then", { dependsOn: done });
  await arrival(agent, agent.assert("independent").id);
  assert.equal(await background.flush(50), false);
  planner.child.stdin.end("go");
  await arrival(agent, note.id);
  assert.deepEqual([await background.close(), refusals, (await ledger.get("late-task")).state.status], [true, [], "fulfilled"]);
});

test("a reference is not waited for beyond log_by", async () => {
  const { background, agent, refusals } = open({ now: () => Date.now() - 31 * 86_400_000 });
  agent.fulfill("never", "done");
  assert.deepEqual([await background.close(), refusals.map(({ problem }) => problem.code)], [true, ["timestamp_skew"]]);
});

test("a clock half a second behind loses nothing, whether a reference is passed whole or by id", async (t) => {
  const now = Date.now();
  let batches = 0;
  const fast = open({ now: () => now + 500 });
  const slow = open({ now: () => now, url: await proxy(t, world, ({ body }) => void (batches += Boolean(body))) });
  const claim = fast.agent.reason("early");
  await fast.background.close();
  const whole = slow.agent.assert("whole", { dependsOn: JSON.parse(JSON.stringify(claim)) });
  let last = slow.agent.challenge(claim.id, "by id");
  assert.equal(last.pin, undefined);
  for (let i = 0; i < 50; i++) last = slow.agent.reason("so", { dependsOn: [last, whole] });
  await slow.background.flush();
  last = slow.agent.assert("after it was signed again", { dependsOn: last });
  assert.deepEqual([await slow.background.close(), slow.refusals, slow.errors], [true, [], []]);
  const records = await collect(ledger.list({ agent: slow.agent.id }));
  assert.deepEqual([records.length, new Set(records.map(({ timestamp }) => timestamp))], [53, new Set([claim.timestamp])]);
  assert.deepEqual([records[0].action.pins, records[1].text(), records.at(-1).id], [{ [claim.id]: claim.pin }, "by id", last.id]);
  assert.ok(batches < 10, `a chain took ${batches} batches`);
});

test("an action that must be signed again waits for a process that has its key", async () => {
  const [now, key] = [Date.now(), Key.generate()];
  const claim = await world.ledger({ now: () => now + 500 }).agent(Key.generate()).assert("early");
  const first = open({ now: () => now, token: "pocc_wrong" }, undefined, key);
  const late = first.agent.assert("late", { dependsOn: claim.id });
  await first.background.close(0);
  const second = open({}, first.dir);
  assert.match((await second.troubled()).message, /waits in the spool to be signed again/);
  second.background.agent(key);
  assert.deepEqual([await second.background.close(), (await ledger.get(late)).timestamp], [true, claim.timestamp]);
});

test("a server cannot have an action signed again for a far time", async (t) => {
  const problem = { code: "timestamp_order", detail: "no", not_before: new Date(Date.now() + 86_400_000).toISOString() };
  const { background, agent, refusals } = open({ url: await proxy(t, world, ({ body }) => body && { status: 422, body: problem }) });
  const { action } = agent.assert("x", { dependsOn: "something" });
  await background.close();
  assert.deepEqual(refusals.map((refusal) => refusal.action.signature), [action.signature]);
});
