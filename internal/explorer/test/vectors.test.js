import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { canonical, checkContent, checkInclusion, checkSignature } from "../static/verify.js";

const testdata = new URL("../../../testdata/", import.meta.url);
const vectors = (file) => JSON.parse(readFileSync(new URL(file, testdata)));

test("canonical forms", () => {
  for (const { name, input, canonical: want } of vectors("canonical.json").accepted) assert.equal(canonical(JSON.parse(input)), want, name);
});

test("content hashes", async () => {
  for (const { name, content, hash } of vectors("content.json").cases) {
    const action = { action_type: "ASSERT", content_hash: hash, salted: Boolean(content.salt) };
    assert.ok(await checkContent({ action, content }), name);
    await assert.rejects(checkContent({ action, content: { ...content, text: "other" } }), /hash/, name);
  }
});

for (const file of readdirSync(testdata).filter((name) => name.startsWith("actions-"))) {
  test(file, async () => {
    const { origin, received_at, actions } = vectors(file);
    for (const { name, logged, leaf_hash } of actions) {
      const action = JSON.parse(logged);
      await checkSignature(action, action.agent_id, origin);
      await checkInclusion({ action, received_at, index: 0 }, { size: 1, root: Buffer.from(leaf_hash, "hex") });
      await assert.rejects(checkSignature(action, action.agent_id, `${origin}2`), /did not sign/, name);
      await assert.rejects(checkSignature({ ...action, added: 1 }, action.agent_id, origin), /did not sign/, name);
    }
  });
}

test("in trees of every shape, a proof holds at its own place alone", async () => {
  const hash = (prefix, ...parts) => createHash("sha256").update(Buffer.concat([Buffer.of(prefix), ...parts])).digest();
  /** RFC 6962's recursive definitions of the root, and of the path to one leaf. */
  const tree = (leaves, index) => {
    if (leaves.length === 1) return { root: leaves[0], path: [] };
    const k = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
    const [left, right] = [tree(leaves.slice(0, k), index), tree(leaves.slice(k), index - k)];
    return { root: hash(1, left.root, right.root), path: index < k ? [...left.path, right.root] : [...right.path, left.root] };
  };
  for (let size = 1; size <= 13; size++) {
    const leaves = Array.from({ length: size }, (_, i) => hash(0, Buffer.from(`{"action":${i},"received_at":""}`)));
    for (let index = 0; index < size; index++) {
      const { root, path } = tree(leaves, index);
      const item = { action: index, received_at: "", index, inclusion: path.map((node) => node.toString("base64")) };
      await checkInclusion(item, { size, root });
      for (let claimed = -1; claimed <= size; claimed++) if (claimed !== index) await assert.rejects(checkInclusion({ ...item, index: claimed }, { size, root }));
      await assert.rejects(checkInclusion(item, { size: 2 * size + 1, root }));
    }
  }
});
