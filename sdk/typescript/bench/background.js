// What a background record costs its caller, and the rate that it sustains, against a bare node:crypto signature.
import { generateKeyPairSync, sign } from "node:crypto";
import { cpus } from "node:os";
import { setImmediate as turn } from "node:timers/promises";
import { Key } from "@pocc-ledger/sdk";
import { tempDir, World } from "../test/support/world.js";

const ROUNDS = 5;
const BURSTS = 20;
const BURST = 500;
const SUSTAINED = 40_000;
// An agent awaits its model and its tools, and the sending happens then.
const RECORDS_A_TURN = 25;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function microseconds(work) {
  const start = performance.now();
  for (let i = 0; i < BURST; i++) work();
  return ((performance.now() - start) * 1000) / BURST;
}

const world = await World.start();
const ledger = world.ledger();
const background = ledger.background(tempDir());
const agent = background.agent(Key.generate());
const { privateKey } = generateKeyPairSync("ed25519");
const message = Buffer.from(agent.assert("a message of a real action's size").canonical.replace(/"signature":"\w+"/, ""));

async function flush() {
  if (!(await background.flush(120_000))) throw new Error("the ledger did not take the records");
}

async function measure(text) {
  // The two alternate, so that a change in the machine's load touches both.
  const bare = [], record = [];
  for (let i = 0; i < BURSTS; i++) {
    bare.push(microseconds(() => sign(null, message, privateKey)));
    record.push(microseconds(() => agent.assert(text)));
  }
  await flush();
  const { size } = await ledger.checkpoint();
  const start = performance.now(), cpuAtStart = process.cpuUsage();
  for (let i = 1; i <= SUSTAINED; i++) {
    agent.assert(text);
    if (i % RECORDS_A_TURN === 0) await turn();
  }
  await flush();
  const rate = (SUSTAINED * 1000) / (performance.now() - start);
  const { user, system } = process.cpuUsage(cpuAtStart);
  if ((await ledger.checkpoint()).size !== size + SUSTAINED) throw new Error("the log does not hold every record");
  return { bare: median(bare), record: median(record), rate, cpu: (user + system) / SUSTAINED };
}

console.log(`Node ${process.version}, ${cpus().length} cores shared with the ledger; medians of ${ROUNDS} rounds`);
const rows = {};
for (const [name, text] of [["short", "the build is green"], ["600 bytes", 'The "login" test fails, since the clock is mocked twice.\nFix'.repeat(10)]]) {
  const rounds = [];
  for (let i = 0; i < ROUNDS; i++) rounds.push(await measure(text));
  const of = (figure, digits) => Number(median(rounds.map(figure)).toFixed(digits));
  rows[name] = {
    "signature µs": of((r) => r.bare, 1),
    "record µs": of((r) => r.record, 1),
    "ratio (< 2)": of((r) => r.record / r.bare, 2),
    "with sending, CPU µs": of((r) => r.cpu, 1),
    "signatures/s": of((r) => 1e6 / r.bare, 0),
    "verified/s": of((r) => r.rate, 0),
    "share (≥ 0.5)": of((r) => (r.rate * r.bare) / 1e6, 2),
  };
}
console.table(rows);
await background.close();
await world.down();
