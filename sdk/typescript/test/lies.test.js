import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { EvidenceError, Key, verifyProof } from "@pocc-ledger/sdk";
import { liar, proxy } from "./support/proxy.js";
import { collect, tempDir, World } from "./support/world.js";

const world = await World.start();
after(() => world.finish());
const key = Key.generate();
const honest = world.ledger();
const claim = await honest.agent(key).assert("true", { runId: "r" });
const other = await honest.agent(key).reason("other", { dependsOn: claim });
const stray = await honest.agent(key).reason("stray");
const raw = async (id) => (await fetch(`${world.url}/v1/actions/${id}?proofs=true`, { headers: { authorization: `Bearer ${world.token}` } })).json();
const ZEROS = Buffer.alloc(32).toString("base64");

const record = (ledger) => ledger.agent(key).assert("x");
const get = (ledger) => ledger.get(claim);
const lies = {
  "another index": [/batch/, (a) => a.results[0].index--, record, /inclusion proof|hash is missing/],
  "another time": [/batch/, (a) => (a.results[0].received_at = "2020-01-01T00:00:00.000Z"), record, /does not lead/],
  "a wrong hash": [/batch/, (a) => (a.results[0].inclusion[0] = ZEROS), record, /does not lead/],
  "a hash too many": [/batch/, (a) => a.results[0].inclusion.unshift(ZEROS), record, /too long/],
  "no proof": [/batch/, (a) => delete a.results[0].inclusion, record, /hash is missing/],
  "no result": [/batch/, (a) => a.results.pop(), record, /as many results/],
  "a null result": [/batch/, (a) => (a.results[0] = null), record, /the ledger's answer/],
  "another root": [/batch/, (a) => (a.checkpoint = a.checkpoint.replace(/\n\S{44}\n/, `\n${ZEROS}\n`)), record, /was altered/],
  "no checkpoint": [/batch/, (a) => delete a.checkpoint, record, /not a checkpoint/],
  "another member": [/actions/, (a) => (a.action.run_id = "s"), get, /did not sign/],
  "another author": [/actions/, (a) => (a.action.agent_id = "coder"), get, /does not lead/],
  "other content": [/actions/, (a) => (a.content.text = "false"), get, /does not have the hash/],
  "another action": [/actions/, async (a) => Object.assign(a, await raw(other.id)), get, /asked for/],
  "a gap": [/actions/, (a) => a.items.splice(1, 1), (l) => collect(l.list()), /skips entry 1/],
  "a cut": [/actions/, (a) => (a.items.pop(), a.as_of.size--), (l) => collect(l.list()), /stops after/],
  "a repeat": [/actions/, (a) => a.items.push(a.items[0]), (l) => collect(l.list({ run: "r" })), /repeats/],
  "an item that was not asked for": [/actions/, async (a) => a.items.push(await raw(other.id)), (l) => collect(l.list({ run: "r" })), /does not match/],
  "a step with no way to it": [/impact/, async (a) => a.items.push({ ...(await raw(stray.id)), depth: 1, via: claim.id }), (l) => collect(l.impact(claim)), /no way to it/],
};

for (const [name, [path, edit, ask, message]] of Object.entries(lies)) {
  test(`a server that gives ${name}`, async (t) => {
    await assert.rejects(ask(world.ledger({ url: await liar(t, world, path, edit) })), { name: "EvidenceError", message });
  });
}

test("an answer from a cache is no evidence", async (t) => {
  const url = await liar(t, world, /actions/, (a) => Object.assign(a, { checkpoint: claim.checkpoint.note }));
  await assert.rejects(get(world.ledger({ url })), { name: "UnreachableError", message: /stale/ });
});

test("a checkpoint that was damaged in transit is no evidence", async (t) => {
  for (const body of ["<html>Sign in</html>", "", claim.checkpoint.note.slice(0, -5)]) {
    const url = await proxy(t, world, ({ path }) => (path === "/checkpoint" ? { status: 200, body } : undefined));
    await assert.rejects(get(world.ledger({ url })), { name: "UnreachableError", message: /not a whole checkpoint/ });
  }
});

test("a proof of a newer format is no evidence", () => {
  assert.throws(() => verifyProof(world.policy, "c2sp.org/tlog-proof@v2\nindex 1\n"), { name: "PoccError", message: /newer release/ });
});

test("a feed that skips an entry", async (t) => {
  const event = `id: ${other.index}\ndata: ${JSON.stringify(await raw(other.id))}\n\n`;
  const url = await proxy(t, world, ({ path }) => (path === "/v1/feed" ? { status: 200, body: event } : undefined));
  await assert.rejects(collect(world.ledger({ url }).follow({ after: claim.index - 1 })), /skips entry/);
});

for (const count of [1, 100]) {
  test(`the spool keeps ${count} until the proof holds`, async (t) => {
    let lying = true;
    const url = await liar(t, world, /batch/, (a) => lying && (a.results[count >> 1].received_at = "2020-01-01T00:00:00.000Z"));
    let background;
    const error = await new Promise((onError) => {
      background = world.ledger({ url, onError }).background(tempDir());
      for (let i = 0; i < count; i++) background.agent(key).assert("x");
    });
    assert.deepEqual([error.cause instanceof EvidenceError, background.unsent], [true, count]);
    lying = false;
    assert.equal(await background.close(), true);
  });
}

test("another ledger of the same name gets nothing", async (t) => {
  const impostor = await World.start(undefined, "--origin", claim.checkpoint.origin);
  t.after(() => impostor.down());
  await assert.rejects(record(impostor.ledger({ policy: world.policy })), /not signed by the log key/);
  assert.equal((await impostor.ledger().checkpoint()).size, 1);
});

test("a rollback and a fork are caught, with both checkpoints", async (t) => {
  const copy = join(tempDir(), "data");
  await world.down();
  cpSync(world.data, copy, { recursive: true });
  const [fork] = await Promise.all([World.start(copy), world.up()]);
  t.after(() => fork.down());
  let target = world;
  const ledger = world.ledger({ url: await proxy(t, world, ({ forward }) => forward(target)) });
  const seen = (await record(ledger)).checkpoint.note;
  target = fork;
  const caught = (why) => (error) => why.test(error.message) && error.conflict.seen === seen && error.conflict.offered !== seen;
  await assert.rejects(ledger.checkpoint(), caught(/it had/));
  await assert.rejects(fork.ledger({ since: seen }).checkpoint(), caught(/it had/));
  // The same size; then the next entry, whose own proof shows it; then a size that takes a consistency proof.
  for (let i = 0; i < 3; i++) await assert.rejects(record(ledger), caught(/not of one history/));
});

test("an honest log is consistent from every size", async () => {
  const notes = [];
  for (let i = 0; i < 18; i++) notes.push((await record(honest)).checkpoint.note);
  const { size } = await honest.checkpoint();
  for (const since of notes) assert.equal((await world.ledger({ since }).checkpoint()).size, size);
});
