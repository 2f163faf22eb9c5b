import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Key } from "@pocc-ledger/sdk";
import { proxy } from "./support/proxy.js";
import { collect, tempDir, World } from "./support/world.js";

const world = await World.start();
after(() => world.finish());
const ledger = world.ledger();
const [alice, bob] = [ledger.agent(Key.generate()), ledger.agent(Key.generate())];
const ids = (records) => records.map(({ id }) => id);

test("lists, inboxes and walks are read to the end, and only as far as is asked", async (t) => {
  const background = ledger.background(tempDir());
  const planner = background.agent(Key.generate());
  const root = planner.assert("root");
  const tasks = Array.from({ length: 130 }, (_, i) => planner.delegate(bob, `task ${i}`, { dependsOn: root }));
  await background.close();
  assert.deepEqual(ids(await collect(ledger.list({ agent: planner.id, type: "DELEGATE", dependsOn: root }))), ids(tasks));
  assert.deepEqual(ids((await ledger.inbox(bob)).owes), ids(tasks));
  assert.equal((await collect(ledger.impact(root))).length, 131);
  assert.equal((await collect(ledger.list())).length, (await ledger.checkpoint()).size);

  let pages = 0;
  const lazy = world.ledger({ url: await proxy(t, world, ({ path }) => void (pages += path === "/v1/actions")) });
  for await (const record of lazy.list()) if (record.index === 5) break;
  assert.equal(pages, 1);
});

test("lineage, impact, the report, and the past", async () => {
  const runId = "walk";
  const claim = await alice.assert("a", { runId, id: "a/b c?é" });
  const thought = await bob.reason("b", { dependsOn: claim, runId });
  const answer = await bob.assert("c", { dependsOn: thought, runId });
  const challenge = await bob.challenge(claim, "no");
  const steps = async (walk) => (await collect(walk)).map(({ record, depth, via }) => [record.text(), depth, via]);
  assert.deepEqual(await steps(ledger.lineage(answer)), [["c", 0, undefined], ["b", 1, answer.id], ["a", 2, thought.id]]);
  assert.deepEqual(await steps(ledger.impact(claim, { depth: 1 })), [["a", 0, undefined], ["b", 1, claim.id]]);
  assert.deepEqual((await collect(ledger.report({ run: runId, kind: "tainted" }))).map((row) => row.action_id), ids([thought, answer]));
  assert.deepEqual(ids(await collect(ledger.list({ about: claim, from: claim.receivedAt }))), [challenge.id]);
  assert.deepEqual([(await ledger.get(claim)).state.challenges, (await ledger.get(claim, { asOf: challenge.index })).state.challenges], [1, undefined]);
  await assert.rejects(collect(ledger.list({ runId })), { code: "bad_request" });
  await assert.rejects(ledger.get("nothing"), { code: "not_found" });
});

test("absent content says why", async () => {
  const claim = await alice.assert("a phone number");
  const reader = world.ledger({ token: await world.poccd("token", "create", "reader", "--scope", "read") });
  await assert.rejects(async () => (await reader.get(claim)).text(), /scope content/);
  await world.poccd("erase", "--action", claim.id);
  await assert.rejects(async () => (await ledger.get(claim)).text(), /was erased by/);
});

test("the feed resumes after a restart with no gap or repeat", async () => {
  const stop = new AbortController();
  const start = await alice.assert("before", { runId: "feed" });
  const feed = world.ledger().follow({ run: "feed", after: start.index, signal: stop.signal });
  const next = async () => (await feed.next()).value?.text();
  const long = "é".repeat(100_000);
  await alice.assert(long, { runId: "feed" });
  assert.ok((await next()) === long);
  await world.down();
  const waiting = next();
  await world.up();
  await alice.assert("of another run");
  await alice.assert("two", { runId: "feed" });
  await alice.assert("three", { runId: "feed" });
  assert.deepEqual([await waiting, await next()], ["two", "three"]);
  const last = feed.next();
  stop.abort();
  assert.equal((await last).done, true);
});

test("the feed begins now by default, and leaving it lets the process end", async () => {
  const reader = world.node('for await (const record of ledger.follow()) { console.log("got", record.text()); break; }');
  let ended = false;
  void reader.ended.then(() => (ended = true));
  while (!ended) await alice.assert("new");
  assert.deepEqual(await reader.ended, { code: 0, signal: null, output: "got new\n" });
});

test("the feed gives up on a ledger that stays away", async (t) => {
  const url = await proxy(t, world, ({ path }) => (path === "/v1/feed" ? { status: 503 } : undefined));
  await assert.rejects(collect(world.ledger({ url, retryForMs: 30 }).follow()), { name: "UnreachableError", status: 503 });
});
