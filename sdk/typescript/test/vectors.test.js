import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Key, maskCredentials } from "@pocc-ledger/sdk";
import { canonical, checkAuthor, signAction, spell } from "../dist/action.js";
import { checkContent, decode, encode } from "../dist/content.js";
import { entryOf } from "../dist/logged.js";
import { leafHash } from "../dist/merkle.js";
import { signable } from "../dist/values.js";
import { makeVectors } from "./support/vectors.js";
import { ROOT, vectors } from "./support/world.js";

const keyOf = (seed) => Key.fromSeed(Buffer.from(seed, "hex"));

test("canonical forms", () => {
  for (const { name, input, canonical: expected } of vectors("canonical.json").accepted) {
    assert.equal(canonical(signable(JSON.parse(input))), expected, name);
  }
});

test("no value is signed in a form that a ledger refuses", () => {
  for (const { name, input } of vectors("canonical.json").refused) {
    const value = input === "NaN" ? NaN : JSON.parse(input);
    const signed = JSON.parse(canonical(signable(value)));
    if (typeof value === "object") assert.deepEqual(signed, { a: 1 }, name);
    else assert.equal(signed, String(value).toWellFormed(), name);
  }
});

for (const file of readdirSync(join(ROOT, "testdata")).filter((name) => /^actions-.*\.json$/.test(name))) {
  test(file, () => {
    const { origin, received_at, actions } = vectors(file);
    assert.ok(actions.length >= 7);
    for (const vector of actions) {
      const action = JSON.parse(vector.request);
      assert.equal(spell(action, origin).message, vector.message);
      const signed = signAction(action, keyOf(vector.seed), origin);
      assert.equal(action.agent_id, keyOf(vector.seed).did);
      assert.equal(signed.canonical, vector.logged);
      assert.equal(signed.pin, vector.pin);
      assert.equal(Buffer.from(leafHash(entryOf(signed.canonical, received_at)), "binary").toString("hex"), vector.leaf_hash);
      checkAuthor(JSON.parse(vector.logged), origin);
      assert.throws(() => checkAuthor(JSON.parse(vector.logged), "another.example.com"), /did not sign/);
    }
  });
}

test("the SDK still makes its own vectors", () => assert.deepEqual(makeVectors(), vectors("actions-typescript.json")));

test("content hashes", () => {
  for (const { name, content, hash } of vectors("content.json").cases) {
    checkContent(content, hash, content.salt !== undefined);
    assert.throws(() => checkContent({ text: "other", salt: content.salt }, hash, content.salt !== undefined), /does not have the hash/);
    if (!content.salt) assert.equal(encode(content.text ?? decode(content), "unsalted").hash, hash, name);
  }
});

test("possession", () => {
  const { origin, cases } = vectors("possession.json");
  for (const { name, seed, key, possession } of cases) assert.deepEqual([keyOf(seed).did, keyOf(seed).possession(origin, name)], [key, possession]);
});

test("masking", () => {
  for (const { in: input, out = input } of vectors("masking.json").cases) assert.deepEqual(maskCredentials(input), out);
  assert.equal(maskCredentials(JSON.stringify({ token: 'a"b\\', next: "kept" })), '{"token":"[masked]","next":"kept"}');
});

// A pattern that took quadratic time would not end within the runner's limit.
test("masking ends on 8 MiB of near misses", () => {
  const fill = (part) => part.repeat((8 << 20) / part.length);
  for (const text of ["a", "eyJ", ".-eyJa", "://a:", "token", 'token" ', "Bearer ", "-----BEGIN ", "sk-a "].map(fill)) assert.ok(maskCredentials(text) === text);
  for (const [start, part] of [['token="', '\\"'], ['token="', "\\"], ['"token": "', "a"], ["sk-", "a"], ["Bearer ", "a"], ["", "-----BEGIN PRIVATE KEY-----"]]) {
    assert.ok(maskCredentials(start + fill(part)).length < 30, start + part);
  }
});
