// Makes and checks the vectors; see README.md.
import { execFileSync } from "node:child_process";
import { sign } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { canonical, contentHash, didOf, keyFromSeed, message, possessionMessage, sha256, signedByItsAgent } from "./pocc.mjs";

const origin = "ledger.example.com/vectors";
const receivedAt = "2027-01-02T07:04:18.123Z";
const raw = String.raw;

const accepted = {
  "whole numbers lose their fraction and exponent": "[10.0, 1E2, 1.0e+1, 100e-2, 1e15]",
  "zero has no sign": "[-0.0, -0, 0e0, -1e-999]",
  "an exponent begins below one millionth": "[0.00001, 1e-6, 1e-7, 0.00000012, -1.5E-10, 5e-324]",
  "the shortest digits that give the same double": "[0.1, 0.30000000000000004, 0.10000000000000001, 4.35, 1.50, 333333333.33333329]",
  "the largest numbers allowed": "[9007199254740991, -9007199254740991, 9.007199254740991e15]",
  "large ids and nanoseconds are strings": '["1798873458123456789", "9007199254740993", "1e21"]',
  "names sort by UTF-16 code unit, not code point": '{"\uff61": 1, "\u{1f600}": 2, "\u20ac": 3, "z": 4}',
  "names sort as text, not as numbers or by locale": '{"b": 1, "B": 2, "2": 3, "10": 4, "_": 5, "": 6, "a": 7, "aa": 8}',
  "names sort before they are escaped": raw`{"#": 1, "\"": 2, "\n": 3, " ": 4, "\u0041": 5}`,
  "objects sort at every depth, and arrays never": ' {"z": [3, 1, {"b": null, "a": true}],\r\n\t"a": {"y": {}, "x": [ ], "w": false}} ',
  "HTML and line separators are not escaped": raw`"\u003ca href=\"\/\"\u003e \u0026 <&> ' \u2028 \u2029"`,
  "control characters take the short escape, or lower-case hex": raw`"\u0008\u0009\u000A\u000C\u000D \u0000\u000B\u001F \u005c \u007f\u0080"`,
  "other characters are written as themselves": raw`"\u00e9 \uD83D\uDE00 \ufeff \ufffd"`,
  "text is not normalised": raw`{"\u00e9": "\u212b", "e\u0301": "A\u030a"}`,
  "a name that JavaScript treats specially": '{"__proto__": {"a": 1}, "constructor": 2, "toJSON": 3}',
  "a time is kept as written": '["2027-01-02T07:04:18.123456789Z", "2027-01-02T12:34:18.100+05:30"]',
};

const refused = {
  invalid_action: {
    "2^53": "9007199254740992",
    "-(2^53)": "-9007199254740992",
    "a nanosecond clock": "1798873458123456789",
    "1e21": "1e21",
    "beyond a double": "1e999",
  },
  malformed_json: {
    "text cut off in half an emoji": raw`"cut \ud83d"`,
    "the second half alone": raw`"\ude00"`,
    "a repeated name": raw`{"a": 1, "\u0061": 1}`,
    "not a number": "NaN",
  },
};

const signers = {
  node: { madeBy: "Node: bytes by pocc.mjs, signatures by node:crypto", sign: (text, key) => sign(null, Buffer.from(text), key) },
  openssl: { madeBy: "OpenSSL: bytes by pocc.mjs, signatures by openssl pkeyutl -sign -rawin", sign: signWithOpenSSL },
};

function signWithOpenSSL(text, key) {
  const dir = mkdtempSync(join(tmpdir(), "vectors-"));
  try {
    writeFileSync(join(dir, "key"), key.export({ format: "pem", type: "pkcs8" }));
    writeFileSync(join(dir, "message"), text);
    return execFileSync("openssl", ["pkeyutl", "-sign", "-rawin", "-inkey", "key", "-in", "message"], { cwd: dir });
  } finally {
    rmSync(dir, { recursive: true });
  }
}

function canonicalVectors() {
  return {
    made_by: "Node: canonical forms by pocc.mjs; refusals written from the protocol",
    accepted: Object.entries(accepted).map(([name, input]) => ({ name, input, canonical: canonical(JSON.parse(input)) })),
    refused: Object.entries(refused).flatMap(([code, cases]) => Object.entries(cases).map(([name, input]) => ({ name, input, code }))),
  };
}

function actionVectors(maker, seeds) {
  const [alice, bob] = ["alice", "bob"].map((name, i) => seeds[i] ?? sha256(`${maker} ${name}`));
  const actions = [];
  const add = (name, seed, type, members) => {
    const key = keyFromSeed(seed);
    const action = { timestamp: "2027-01-02T07:04:17.123456789Z", agent_id: didOf(key), action_type: type, action_id: `${maker}/${name}`, ...members };
    const text = message(action, origin);
    const signature = signers[maker].sign(text, key).toString("hex");
    const logged = canonical({ ...action, signature });
    const entry = `{"action":${logged},"received_at":"${receivedAt}"}`;
    const request = JSON.stringify({ signature: signature.toUpperCase(), ...action }, null, 1);
    actions.push({ name, seed, request, message: text, logged, pin: sha256(logged), leaf_hash: sha256(`\0${entry}`) });
    return action.action_id;
  };
  const stating = (statement) => ({ statement, content_hash: sha256(canonical(statement)) });

  const metadata = Object.fromEntries(Object.entries(accepted).map(([name, input]) => [name, JSON.parse(input)]));
  const claim = add("assert", alice, "ASSERT", { content_hash: sha256("claim"), metadata, x_unknown: { signature: "kept" } });
  const pins = { [claim]: actions[0].pin };
  const challenge = add("challenge", bob, "CHALLENGE", { target_action_id: claim, reason_hash: sha256("reason"), pins });
  add("revise", alice, "REVISE", { original_action_id: claim, new_content_hash: sha256("revised"), dependencies: [challenge] });
  add("commit", alice, "COMMIT", { commitment_hash: sha256("promise"), conditions: { price: 0.00001 }, deadline: "2027-01-03T00:00:00+05:30" });
  const task = add("delegate", alice, "DELEGATE", { delegate_id: didOf(keyFromSeed(bob)), task_hash: sha256("task"), scope: { tools: ["<search>"] } });
  add("fulfill", bob, "FULFILL", { commitment_id: task, evidence_hash: sha256("evidence"), timestamp: "2027-01-02T12:34:18+05:30" });
  add("reason", bob, "REASON", { reasoning_hash: sha256("thought"), poc: { confidence: 0.9 }, agent_label: "Bob \u{1f600}" });
  add("statement", alice, "ASSERT", { ...stating({ type: "task.review", verdict: "accepted", task_id: task }), timestamp: receivedAt });
  return { made_by: signers[maker].madeBy, origin, received_at: receivedAt, actions };
}

function contentVectors() {
  const contents = {
    "a short word": { text: "yes" },
    "nothing": { text: "" },
    "a byte-order mark and line ends are kept": { text: "\ufeffZo\u00eb \u{1f600}\r\n" },
    "bytes that are not UTF-8": { base64: Buffer.from([0, 0xff, 0xfe, 0x80]).toString("base64") },
  };
  const cases = Object.entries(contents).flatMap(([name, spelled]) => {
    const data = spelled.base64 ? Buffer.from(spelled.base64, "base64") : spelled.text;
    return [undefined, sha256(`salt of ${name}`)].map((salt) => ({ name, content: { ...spelled, salt }, hash: contentHash(data, salt) }));
  });
  return { made_by: "Node: hashes by node:crypto", cases };
}

function possessionVectors() {
  const cases = ["planner", "0.a_b-c"].map((name) => {
    const seed = sha256(`key of ${name}`);
    const key = keyFromSeed(seed);
    const text = possessionMessage(origin, name, didOf(key));
    return { name, seed, key: didOf(key), message: text, possession: signers.node.sign(text, key).toString("hex") };
  });
  return { made_by: signers.node.madeBy, origin, cases };
}

// Files stay ASCII, so that no editor can normalise them.
function print(value) {
  console.log(JSON.stringify(value, null, 2).replace(/[\u007f-\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`));
}

const [command, ...args] = process.argv.slice(2);
const makers = { canonical: canonicalVectors, content: contentVectors, possession: possessionVectors };
if (Object.hasOwn(makers, command)) {
  print(makers[command]());
} else if (Object.hasOwn(signers, command)) {
  print(actionVectors(command, args));
} else if (command === "verify" && args.length === 1) {
  print(JSON.parse(readFileSync(0, "utf8")).map((action) => signedByItsAgent(action, args[0])));
} else {
  console.error("usage: node vectors.mjs canonical | content | possession | node [SEED SEED] | openssl [SEED SEED] | verify ORIGIN < ARRAY_OF_ACTIONS");
  process.exit(2);
}
