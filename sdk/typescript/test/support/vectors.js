// Makes testdata/actions-typescript.json with the SDK's own calls; see testdata/README.md.
import { createHash } from "node:crypto";
import { AsyncLocalStorage } from "node:async_hooks";
import { Key } from "@pocc-ledger/sdk";
import { spell } from "../../dist/action.js";
import { BaseAgent } from "../../dist/agent.js";
import { entryOf } from "../../dist/logged.js";
import { leafHash } from "../../dist/merkle.js";

const origin = "ledger.example.com/vectors";
const receivedAt = "2027-01-02T07:04:18.123Z";

class Signer extends BaseAgent {
  record(draft) {
    return draft.sign(this.key, origin, Date.parse("2027-01-02T07:04:17.001Z"));
  }
}

export function makeVectors() {
  const setting = { scope: new AsyncLocalStorage() };
  const seeds = new Map();
  const [alice, bob] = ["alice", "bob"].map((name) => {
    const seed = createHash("sha256").update(`typescript ${name}`).digest();
    const agent = new Signer(setting, Key.fromSeed(seed), name === "bob" ? { label: "Bob \u{1f600}" } : {});
    seeds.set(agent.id, seed.toString("hex"));
    return agent;
  });
  // A salt would differ every time.
  const as = (name, options) => ({ id: `typescript/${name}`, store: "unsalted", runId: "vectors", ...options });
  const metadata = { "\uff61": "cut \ud83d", "\u{1f600}": [NaN, -0, 1e-7, 1e21, 2n ** 64n], 10: Uint8Array.of(0, 255), 2: new Date(0), html: "<a> & \u2028" };

  const claim = alice.assert("claim", as("assert", { metadata, source: { kind: "human", name: "Zo\u00eb" } }));
  const challenge = bob.challenge(claim, "reason", as("challenge"));
  const revise = alice.revise(claim, "revised", as("revise", { dependsOn: challenge }));
  const commit = alice.commit("promise", as("commit", { conditions: { price: 0.00001 }, deadline: "2027-01-03T00:00:00+05:30", beneficiary: bob }));
  const task = alice.delegate(bob, "task", as("delegate", { scope: { tools: new Set(["<search>"]) } }));
  const done = bob.fulfill(task, Uint8Array.of(0xff), as("fulfill"));
  const reason = bob.reason({ confidence: 0.9 }, as("reason", { dependsOn: [commit, revise] }));
  const dispute = alice.challenge(done, "not so", as("statement"));

  const actions = [claim, challenge, revise, commit, task, done, reason, dispute].map(({ id, action, canonical, pin }) => ({
    name: id.split("/")[1],
    seed: seeds.get(action.agent_id),
    request: JSON.stringify(action, null, 1),
    message: spell(action, origin).message,
    logged: canonical,
    pin,
    leaf_hash: Buffer.from(leafHash(entryOf(canonical, receivedAt)), "binary").toString("hex"),
  }));
  return { made_by: "TypeScript: bytes and signatures by sdk/typescript", origin, received_at: receivedAt, actions };
}

// The file stays ASCII, so that no editor can normalise it.
if (process.argv[1] === import.meta.filename) {
  console.log(JSON.stringify(makeVectors(), null, 2).replace(/[\u007f-\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`));
}
