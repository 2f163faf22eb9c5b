import assert from "node:assert/strict";
import { createHash, generateKeyPairSync } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { inspect } from "node:util";
import { Key, Policy, verifyProof } from "@pocc-ledger/sdk";
import { LISTENING, POCCD, start, tempDir, World } from "./support/world.js";

const world = await World.start();
after(() => world.finish());
const policyText = readFileSync(world.policy, "utf8");

/** A file as Windows and editors save it. */
const saved = (text) => [Buffer.from(`\ufeff${text.replaceAll("\n", " \r\n")}`), Buffer.from(`\ufeff${text}`, "utf16le"), `\n${text.trimEnd()}`];

test("a key file is private, never replaced and never made by a mere load", () => {
  const path = join(tempDir(), "keys/agent.pem");
  assert.throws(() => Key.load(path), /agent\.pem: ENOENT/);
  assert.equal(existsSync(path), false);
  const key = Key.loadOrCreate(path);
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.throws(() => Key.generate().save(path), /never replaced/);
  for (const file of saved(readFileSync(path, "utf8"))) assert.equal(Key.parse(file).did, key.did);
  assert.equal(inspect(key, { showHidden: true, breakLength: Infinity }), `Key { did: '${key.did}' }`);
  assert.doesNotMatch(inspect(world.ledger().agent(key), { showHidden: true, depth: 9 }), /pocc_/);
});

test("processes that race for key files agree on each", async () => {
  const dir = tempDir();
  const racers = [1, 2].map(() => world.node('console.log("ready"); process.stdin.once("data", () => { for (let i = 0; i < 40; i++) console.log(Key.loadOrCreate(`${args[0]}/${i}.pem`).did); });', [dir]));
  await Promise.all(racers.map((racer) => racer.says(/ready/)));
  for (const { child } of racers) child.stdin.end("go");
  const [one, two] = await Promise.all(racers.map((racer) => racer.ended));
  assert.deepEqual([one.code, one.output, readdirSync(dir).length], [0, two.output, 40]);
});

test("a file that is not an Ed25519 key says what it is", () => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const pem = { format: "pem", type: "pkcs8" };
  assert.throws(() => Key.parse(publicKey.export({ format: "pem", type: "spki" })), /holds "PUBLIC KEY"/);
  assert.throws(() => Key.parse(privateKey.export({ ...pem, cipher: "aes-128-cbc", passphrase: "x" })), /passphrase/);
  assert.throws(() => Key.parse(generateKeyPairSync("x25519").privateKey.export(pem)), /not an Ed25519 key/);
  assert.throws(() => Key.parse(privateKey.export(pem).slice(0, 60)), /cut short/);
});

test("policies and proofs are read as they are saved, and checked offline", async () => {
  const claim = await world.ledger().agent(Key.generate()).assert("x");
  const proof = claim.proof();
  for (const file of saved(policyText)) assert.equal(verifyProof(Policy.parse(file), proof).id, claim.id);
  for (const file of saved(proof)) assert.equal(verifyProof(world.policy, file).proof(), proof);
  const withEntry = (edit) => proof.replace(/^extra (.*)$/m, (_, entry) => `extra ${btoa(edit(atob(entry)))}`);
  const broken = [
    [proof.replace(/^index \d+/m, "index 0"), /does not lead/],
    [withEntry((entry) => entry.replace("ASSERT", "REASON")), /did not sign/],
    [withEntry((entry) => entry.replace("{", '{"action":1,')), /canonical form/],
    [proof.slice(0, proof.indexOf("\n\n")), /ends before its checkpoint/],
    [policyText, /not a proof file/],
  ];
  for (const [file, message] of broken) assert.throws(() => verifyProof(world.policy, file), { name: "EvidenceError", message });
});

function vkey(name, type, fill) {
  const typed = Buffer.concat([Buffer.of(type), Buffer.alloc(32, fill)]);
  return `${name}+${createHash("sha256").update(`${name}\n`).update(typed).digest("hex").slice(0, 8)}+${typed.toString("base64")}`;
}

test("a policy that is wrong, or lets a witness count twice, is refused by line", () => {
  const [log, w1] = [`log ${vkey("l", 1, 1)}`, `witness w1 ${vkey("w", 4, 2)}`];
  const cases = [
    [["quorum none"], /names no log/],
    [[log], /no quorum line/],
    [[log, "quorum none", "quorum none"], /line 3: a second quorum/],
    [[log, w1, `witness w2 ${vkey("x", 1, 2)}`], /line 3: .* counts once/],
    [[log, `witness w1 ${vkey("x", 4, 1)}`], /line 2: .* counts once/],
    [[log, w1, "group g 2 w1 w1"], /already a member/],
    [[log, w1, "group g 0 w1"], /threshold/],
    [[log, w1, "group g 2 w1"], /threshold/],
    [[log, "quorum w1", w1], /stands above/],
    [[log, `witness none ${vkey("w", 4, 2)}`], /is taken/],
    [[log, `witness w ${vkey("pq", 6, 2)}`], /pq is ML-DSA-44/],
    [[log.replace("l+", "m+")], /id does not fit/],
    [[`log ${vkey("l", 4, 1)}`], /a witness's/],
  ];
  for (const [lines, message] of cases) assert.throws(() => Policy.parse(lines.join("\n")), message);
});

test("a quorum of real witnesses is waited for and enforced", async (t) => {
  const witnessed = await World.start();
  const witnesses = ["w1", "w2"].map((name) => ({ data: join(tempDir(), name), name }));
  t.after(() => witnessed.finish().finally(() => Promise.all(witnesses.map(({ server }) => server.stop()))));
  const early = await witnessed.ledger().agent(Key.generate()).assert("before any witness");
  await witnessed.down();
  for (const witness of witnesses) {
    witness.server = start(POCCD, ["witness", "--log", witnessed.policy, "--data", witness.data, "--name", witness.name, "--listen", "127.0.0.1:0"]);
    const [, address] = await witness.server.says(LISTENING);
    await witnessed.poccd("witness", "add", readFileSync(join(witness.data, "witness.vkey"), "utf8").trim(), `http://${address}`, "--data", witnessed.data, "--quorum", "all");
  }
  await witnessed.up();

  const ledger = witnessed.ledger({ maxAgeMs: 600_000 });
  const claim = await ledger.agent(Key.generate()).assert("seen");
  assert.deepEqual((await ledger.get(claim)).checkpoint.witnesses.map(({ name }) => name), ["w1", "w2"]);
  const background = ledger.background(tempDir());
  const agent = background.agent(Key.generate());
  for (let i = 0; i < 50; i++) agent.assert("seen too");
  assert.equal(await background.close(), true);

  const verify = (proof, options) => verifyProof(witnessed.policy, proof, options);
  const withoutW2 = claim.proof().replace(/^— w2 .*\n/m, "");
  assert.throws(() => verify(early.proof()), /not met: .* no witness/);
  assert.throws(() => verify(withoutW2.replace(/^— w1 .*\n/m, "$&$&")), /not met: .* w1 at/);
  assert.throws(() => verify(claim.proof().replace(/^(— w2 .{30})(.)/m, (_, start, c) => start + (c === "A" ? "B" : "A"))), /signature of w2/);
  for (const shift of [3_600_000, -3_600_000]) assert.throws(() => verify(claim.proof(), { maxAgeMs: 60_000, now: () => Date.now() + shift }), /too few witnesses/);
  await assert.rejects(witnessed.ledger({ maxAgeMs: 60_000, now: () => Date.now() + 3_600_000 }).get(claim), /too few witnesses/);
  assert.equal(verify(withoutW2, { unwitnessed: true }).id, claim.id);
  assert.equal(verifyProof(Policy.parse(readFileSync(witnessed.policy, "utf8").replace(/^(group \S+) \S+/m, "$1 any")), withoutW2).id, claim.id);
});
