import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request as ask } from "node:http";
import { after, before, describe, test } from "node:test";
import { Key, UnconfirmedError } from "@pocc-ledger/sdk";
import { collect, tempDir, World } from "./support/world.js";

let world;
before(async () => (world = await World.start()));
after(() => world.finish());

/** One node: a listener before the real ledger. `gate(request)` may hold a request back. */
async function front(t) {
  const node = { calls: 0, probes: 0, frozen: false, status: undefined, gate: () => {} };
  node.server = createServer(async (request, response) => {
    node[request.url === "/readyz" ? "probes" : "calls"]++;
    await node.gate(request);
    if (node.status) return response.writeHead(node.status).end();
    const far = ask(world.url + request.url, { method: request.method, headers: request.headers, agent: false }, (answer) => {
      answer.on("data", (data) => node.frozen || (response.headersSent ? response : response.writeHead(answer.statusCode)).write(data));
      answer.on("end", () => node.frozen || response.end());
    });
    request.pipe(far).on("error", () => response.destroy());
    response.on("close", () => far.destroy());
  });
  await once(node.server.listen(0, "127.0.0.1"), "listening");
  t.after(() => losses.killed(node));
  return Object.assign(node, { url: `http://127.0.0.1:${node.server.address().port}` });
}

/** A ledger that never backs off, its three nodes from the one in use on, and which have had calls since it was last asked. */
async function cluster(t, spell = (urls) => `${urls.join(" , ")},`) {
  const nodes = await Promise.all([front(t), front(t), front(t)]);
  const errors = [];
  const ledger = world.ledger({ url: spell(nodes.map((node) => node.url)), retryForMs: 0, onError: (error) => errors.push(error) });
  await ledger.checkpoint();
  nodes.push(...nodes.splice(0, nodes.findIndex((node) => node.calls)));
  const used = () => nodes.flatMap((node, i) => (node.calls ? ((node.calls = 0), [i]) : []));
  return { ledger, nodes, used, errors };
}

const losses = {
  killed: (node) => node.server.close().closeAllConnections(),
  frozen: (node) => (node.frozen = true),
  unavailable: (node) => ((node.status = 503), node.server.closeAllConnections()),
};

describe("several nodes", { concurrency: true }, () => {
  for (const [name, lose] of Object.entries(losses)) {
    test(`appends go on when a node is ${name}`, async (t) => {
      const { ledger, nodes, used } = await cluster(t);
      const agent = ledger.agent(Key.generate());
      lose(nodes[0]);
      await Promise.all([1, 2, 3, 4, 5].map((n) => agent.assert(n)));
      nodes[0].calls = 0;
      assert.equal((await collect(ledger.list({ agent: agent.id }))).length, 5);
      assert.deepEqual(used(), [1]);
    });

    test(`the feed goes on when a node is ${name}`, async (t) => {
      const { ledger, nodes, used } = await cluster(t);
      const writer = world.ledger().agent(Key.generate());
      const feed = ledger.follow({ agent: writer.id, after: 0 });
      for (const n of [0, 1, 2, 3]) {
        if (n === 2) lose(nodes[0]);
        const { id } = await writer.assert(n);
        assert.equal((await feed.next()).value.id, id);
      }
      await feed.return();
      await ledger.checkpoint();
      assert.deepEqual(used(), [0, 1]);
    });
  }

  test("a dead node does not hide what the others say", async (t) => {
    const { ledger, nodes } = await cluster(t);
    [losses.killed, losses.unavailable, losses.killed].forEach((lose, i) => lose(nodes[i]));
    await assert.rejects(ledger.checkpoint(), { status: 503 });
  });

  test("slow calls keep their node", async (t) => {
    const { ledger, nodes, used } = await cluster(t);
    nodes[0].gate = async (request) => {
      while (request.url !== "/readyz" && nodes[0].probes < 2) await once(nodes[0].server, "request");
    };
    await Promise.all([1, 2, 3, 4, 5, 6].map(() => ledger.checkpoint()));
    assert.deepEqual(used(), [0]);
    assert.ok(nodes[0].probes < 6);
  });

  test("only a node's fault moves the client", async (t) => {
    const { ledger, nodes, used } = await cluster(t, (urls) => urls);
    for (const [statuses, tried] of [[[429], [0]], [[502, 401], [0, 1]], [[502, 502, 502], [0, 1, 2]]]) {
      statuses.forEach((status, i) => (nodes[i].status = status));
      await assert.rejects(ledger.agent(Key.generate()).assert("x"), UnconfirmedError);
      assert.deepEqual(used(), tried);
    }
  });

  test("a feed that its caller ends does not move the client", async (t) => {
    const { ledger, nodes, used } = await cluster(t);
    const stop = new AbortController();
    nodes[0].gate = (request) => request.url.startsWith("/v1/feed") && stop.abort();
    await collect(ledger.follow({ signal: stop.signal }));
    await ledger.checkpoint();
    assert.deepEqual(used(), [0]);
  });

  test("the background goes on with no error", async (t) => {
    const { ledger, nodes, errors } = await cluster(t);
    losses.killed(nodes[0]);
    const background = ledger.background(tempDir());
    background.agent(Key.generate()).assert("x");
    assert.ok(await background.flush(30_000));
    await background.close();
    assert.deepEqual(errors, []);
  });

  test("each URL is checked", () => {
    for (const url of [",", [], "http://a.test,b.test", ["http://a.test", "http://user:secret@b.test"]]) assert.throws(() => world.ledger({ url }), /URL must be like/);
  });
});
