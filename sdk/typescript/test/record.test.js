import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Key, Ledger, RefusedError, UnconfirmedError, verifyProof } from "@pocc-ledger/sdk";
import { proxy } from "./support/proxy.js";
import { collect, tempDir, World } from "./support/world.js";

const world = await World.start();
after(() => world.finish());
const ledger = world.ledger();
const [alice, bob] = [ledger.agent(Key.generate(), { label: "Alice" }), ledger.agent(Key.generate())];
const statusOf = async (ref) => (await ledger.get(ref)).state.status;

test("a claim is stored salted, with its options, and its proof holds for the command too", async () => {
  const source = { kind: "human", name: "Zoë" };
  const basis = await bob.reason("why");
  const claim = await alice.assert("yes", { dependsOn: [basis, basis.id], source, metadata: { n: 1 }, runId: "r/1" });
  const read = await ledger.get(claim.id);
  assert.match(claim.id, /^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  assert.deepEqual([read.text(), read.index, read.pin, claim.text()], ["yes", claim.index, claim.pin, "yes"]);
  const { dependencies, pins, metadata, run_id, agent_label, salted } = read.action;
  assert.deepEqual([dependencies, pins, metadata, run_id, agent_label, salted, read.action.source], [[basis.id], { [basis.id]: basis.pin }, { n: 1 }, "r/1", "Alice", true, source]);
  assert.notEqual((await alice.assert("yes")).action.content_hash, claim.action.content_hash);
  const file = join(tempDir(), "claim.tlog-proof");
  writeFileSync(file, claim.proof());
  await world.poccd("verify", file);
  assert.equal(verifyProof(world.policy, await world.poccd("prove", claim.id)).pin, claim.pin);
});

test("a claim is challenged, revised and resolved", async () => {
  const claim = await alice.assert("2 + 2 = 5");
  const challenge = await bob.challenge(claim, "it is 4");
  assert.equal(challenge.type, "CHALLENGE");
  assert.deepEqual((await ledger.inbox(alice)).challenges.map(({ id }) => id), [challenge.id]);
  const revision = await alice.revise(claim, "2 + 2 = 4");
  const resolution = await bob.resolve(challenge, "upheld", { reason: "mended" });
  assert.deepEqual([await statusOf(claim), await statusOf(challenge), (await ledger.get(resolution)).text()], ["superseded", "upheld", "mended"]);
  await assert.rejects(alice.revise(claim, "again"), { name: "RefusedError", code: "already_superseded", winner: revision.id, field: "/original_action_id" });
});

test("tasks are offered, claimed, split, fulfilled, reviewed and closed", async () => {
  const deadline = new Date(Date.now() + 3_600_000);
  const offer = await alice.delegate("*", "translate", { deadline, scope: { tools: ["search"] } });
  await bob.claimTask(offer);
  const part = await bob.delegate(alice, "proofread", { parent: offer });
  assert.equal(part.deadline, deadline.toISOString());
  assert.deepEqual((await ledger.inbox(bob)).owes.map(({ id }) => id), [offer.id]);
  await alice.closeTask(part, "declined");
  await bob.fulfill(offer, "done");
  assert.deepEqual((await ledger.inbox(alice)).reviews.map(({ id }) => id), [offer.id]);
  await alice.review(offer, "accepted");
  const promise = await alice.commit("pay", { beneficiary: bob, conditions: { price: 3 } });
  await bob.closeTask(promise, "cancelled");
  assert.deepEqual([await statusOf(part), (await ledger.get(offer)).state.verdict, await statusOf(promise)], ["declined", "accepted", "cancelled"]);
});

test("challenge picks the form, also from a bare id", async () => {
  const [claim, thought] = [await alice.assert("a"), await alice.reason("b")];
  assert.equal((await bob.challenge(claim.id, "no")).type, "CHALLENGE");
  for (const target of [thought, thought.id]) {
    const dispute = await ledger.get(await bob.challenge(target, "no"));
    assert.deepEqual([dispute.action.statement.type, dispute.text()], ["dispute", "no"]);
  }
});

test("agents whose clocks differ by half a second refer to each other", async () => {
  const now = Date.now();
  const [fast, slow] = [now + 500, now].map((time) => world.ledger({ now: () => time }).agent(Key.generate()));
  const claim = await fast.assert("early");
  for (const ref of [claim, JSON.parse(JSON.stringify(claim.reference)), claim.id]) assert.equal((await slow.assert("late", { dependsOn: ref })).timestamp, claim.timestamp);
});

test("a named agent signs under its name", async () => {
  const path = join(tempDir(), "coder.pem");
  const key = Key.loadOrCreate(path);
  const origin = (await ledger.checkpoint()).origin;
  const statement = { type: "key.bind", name: "coder", key: key.did, possession: key.possession(origin, "coder") };
  const answer = await fetch(`${world.url}/v1/statements`, { method: "POST", headers: { authorization: `Bearer ${world.token}` }, body: JSON.stringify({ statement }) });
  assert.equal(answer.status, 201);
  assert.equal((await ledger.get(await ledger.agent(key, { name: "coder" }).assert("hi"))).action.agent_id, "coder");
  assert.equal(await world.poccd("key", "show", path), key.did);
});

test("real model output is stored without surprise", async () => {
  const cycle = { name: "loop" };
  cycle.self = cycle;
  class Timeout extends Error {}
  const cases = [
    ["cut \ud83d", "cut \ufffd"],
    ["é".repeat(50_000), "é".repeat(50_000)],
    ["", ""],
    [undefined, "null"],
    [{ "k\ud83d": "\ude00", n: [NaN, Infinity, -Infinity], gone: undefined }, '{"k\ufffd":"\ufffd","n":["NaN","Infinity","-Infinity"]}'],
    [{ id: 1798873458123456789n, small: 1n }, '{"id":1798873458123456789,"small":1}'],
    [[Buffer.from("hi"), new Date(0), new Date(NaN), new Set([1]), new Map([[1, "a"]]), Float32Array.of(0.5)], '[{"$bytes":"aGk="},"1970-01-01T00:00:00.000Z","Invalid Date",[1],{"1":"a"},[0.5]]'],
    [cycle, '{"name":"loop","self":"[circular]"}'],
    [[new Timeout("late"), new URL("https://example.com/"), /a/, Symbol("s")], '[{"error":"Timeout","message":"late"},"https://example.com/","/a/","Symbol(s)"]'],
    [[{ toJSON: () => assert.fail() }], '["[unreadable]"]'],
  ];
  for (const [value, stored] of cases) assert.equal((await ledger.get(await alice.assert(value))).text(), stored);
  const bytes = Buffer.from([9, 0, 0xff, 0xfe]).subarray(1);
  assert.deepEqual((await ledger.get(await alice.assert(bytes))).bytes(), bytes);
});

test("signed members take the same values", async () => {
  let deep = {};
  for (let i = 0; i < 100; i++) deep = { deep };
  const { action } = await ledger.get(await alice.commit("x", { conditions: [2n ** 53n, 2 ** 53 - 1, 1e21, NaN, "\ud83d"], metadata: deep }));
  assert.deepEqual(action.conditions, ["9007199254740992", 9007199254740991, "1e+21", "NaN", "\ufffd"]);
  assert.match(JSON.stringify(action.metadata), /too deep/);
});

test("the largest content is stored whatever it escapes to, and a larger one by its hash", async () => {
  const runId = "large";
  const largest = "\0".repeat(8 << 20);
  await alice.assert("first", { runId });
  await alice.assert(largest, { runId });
  assert.ok((await collect(ledger.list({ run: runId })))[1].text() === largest);
  const warning = once(process, "warning");
  const over = await ledger.get(await alice.assert(`${largest}!`));
  assert.match((await warning)[0].message, /only its SHA-256/);
  assert.equal(over.action.content_hash, createHash("sha256").update(`${largest}!`).digest("hex"));
  assert.throws(() => over.text(), /holds no content/);
});

test("a reference that is not one is refused before anything is signed", async () => {
  await assert.rejects(async () => bob.fulfill(undefined, "x"), /a reference must be/);
  await assert.rejects(async () => bob.fulfill(Promise.resolve(), "x"), /await it first/);
  await assert.rejects(bob.fulfill("nothing", "x"), (error) => error instanceof RefusedError && error.code === "unknown_reference");
});

test("a lost answer is retried with the same bytes", async (t) => {
  const bodies = [];
  const url = await proxy(t, world, async ({ body, forward, response }) => {
    if (!body || bodies.push(String(body)) > 1) return;
    await forward();
    response.destroy();
  });
  const claim = await world.ledger({ url }).agent(Key.generate()).assert("once");
  assert.deepEqual([claim.duplicate, bodies], [true, [bodies[0], bodies[0]]]);
});

test("an unknown outcome carries the signed action, which settles it", async (t) => {
  const url = await proxy(t, world, async ({ body, forward }) => body && (await forward(), { status: 502 }));
  const error = await world.ledger({ url, retryForMs: 0 }).agent(Key.generate()).assert("maybe").catch((error) => error);
  assert.ok(error instanceof UnconfirmedError);
  assert.deepEqual((await ledger.append(error.actions)).map((record) => [record.duplicate, record.text()]), [[true, "maybe"]]);
});

test("a token that stops working after a lost answer does not count as a refusal", async (t) => {
  let posts = 0;
  const url = await proxy(t, world, ({ body }) => body && (posts++ ? { status: 401, body: { code: "unauthorized", detail: "revoked" } } : { status: 502 }));
  await assert.rejects(world.ledger({ url }).agent(Key.generate()).assert("maybe"), UnconfirmedError);
});

test("no redirect is followed", async (t) => {
  const url = await proxy(t, world, ({ request }) => ({ status: 307, headers: { location: world.url + request.url } }));
  await assert.rejects(world.ledger({ url }).checkpoint(), /no redirect is followed/);
});

test("settings that cannot work are named", async () => {
  assert.throws(() => new Ledger({ url: world.url }), /POCC_POLICY/);
  assert.throws(() => world.ledger({ url: "localhost:8420" }), /URL must be like/);
  assert.throws(() => world.ledger({ token: "two words" }), /one word/);
  assert.throws(() => world.ledger({ maxAgeMs: 60_000 }), /needs a policy with a quorum/);
  await assert.rejects(world.ledger({ token: "pocc_wrong" }).agent(Key.generate()).assert("x"), { code: "unauthorized" });
  const trusting = new Ledger({ url: `${world.url}/`, token: `${world.token}\r\n`, trustOnFirstUse: true });
  assert.equal((await trusting.agent(Key.generate()).assert("x")).text(), "x");
  assert.throws(() => trusting.background(tempDir()), /needs a policy/);
});
