import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { context, INVALID_SPAN_CONTEXT, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { Key, newId, UnconfirmedError } from "@pocc-ledger/sdk";
import { proxy } from "./support/proxy.js";
import { collect, tempDir, World } from "./support/world.js";

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const world = await World.start();
const ledger = world.ledger();
const background = ledger.background(tempDir());
after(() => background.close().then(() => world.finish()));

async function logged(run) {
  assert.equal(await background.flush(), true);
  return collect(ledger.list({ run }));
}

const kinds = (records) => records.map(({ action }) => (action.statement ? `${action.statement.type} ${action.statement.outcome}` : action.action_type));

for (const [mode, source] of [["waiting", ledger], ["in the background", background]]) {
  describe(mode, () => {
    const [agent, helper] = [source.agent(Key.generate()), source.agent(Key.generate())];

    test("a task is a COMMIT and a FULFILL, with credentials masked", async () => {
      const runId = newId();
      const tool = { kind: "tool", name: "login" };
      const result = { session_token: "t0", user: "u" };
      const service = { result, login: agent.task(async function login(user, password = "", { headers }) { return user && password && headers && this.result; }, { runId, source: tool }) };
      assert.equal(await service.login("u", "hunter2", { headers: new Headers({ Authorization: "Basic eDp5" }) }), result);
      const [commit, fulfill] = await logged(runId);
      assert.deepEqual(JSON.parse(commit.text()), { function: "login", arguments: { user: "u", password: "[masked]", 2: { headers: { authorization: "[masked]" } } } });
      assert.deepEqual([fulfill.text(), fulfill.action.source, commit.action.source], ['{"session_token":"[masked]","user":"u"}', tool, undefined]);
      assert.deepEqual([commit.state.status, fulfill.action.pins], ["fulfilled", { [commit.id]: commit.pin }]);
    });

    test("a function that throws or is cancelled is a failed task, and its caller gets its error", async () => {
      const runId = newId();
      const error = new TypeError("cannot reach postgres://app:s3cret@db.example.com");
      await assert.rejects(async () => agent.task(() => { throw error; }, { runId })(), (thrown) => thrown === error);
      await assert.rejects(agent.task((signal) => turn(0, { signal }), { runId })(AbortSignal.abort()), { name: "AbortError" });
      const records = await logged(runId);
      assert.deepEqual(kinds(records), ["COMMIT", "task.close failed", "COMMIT", "task.close failed"]);
      assert.equal(records[1].text(), '{"error":"TypeError","message":"cannot reach postgres://app:[masked]@db.example.com"}');
    });

    test("the mask can be replaced, and explicit calls are not masked", async () => {
      const runId = newId();
      await source.agent(Key.generate(), { mask: () => "hidden" }).task(Math.abs, { runId, name: "abs" })(-1);
      await agent.assert({ password: "said" }, { runId });
      assert.deepEqual((await logged(runId)).map((record) => record.text()), ['{"function":"abs","arguments":"hidden"}', "hidden", '{"password":"said"}']);
    });

    test("a run holds every agent's actions, nests tasks, and closes on its last actions", async () => {
      const inner = helper.task(async () => (await turn(), helper.reason("inside")));
      const run = await agent.run(async (id) => (await agent.task(() => inner())(), id));
      const [outer, nested, reason, nestedDone, outerDone, close] = await logged(run);
      assert.deepEqual([nested.action.dependencies, reason.action.dependencies], [[outer.id], undefined]);
      assert.deepEqual([kinds([close]), close.action.dependencies], [["run.close succeeded"], [reason.id, nestedDone.id, outerDone.id]]);
      assert.equal((await agent.assert("outside")).action.run_id, undefined);
    });

    test("runs at the same time keep apart, and one that throws closes as failed", async () => {
      const [good, bad] = [newId(), newId()];
      const ends = await Promise.allSettled([
        agent.run(good, async () => (await turn(), void agent.assert("not awaited"))),
        agent.run(bad, async () => { await agent.reason("r"); throw new Error("token=abc"); }),
      ]);
      assert.deepEqual(ends.map(({ status }) => status), ["fulfilled", "rejected"]);
      const [[claim, closed], failed] = [await logged(good), await logged(bad)];
      assert.deepEqual(closed.action.dependencies, [claim.id]);
      assert.deepEqual([kinds(failed), failed[1].text()], [["REASON", "run.close failed"], '{"error":"Error","message":"token=[masked]"}']);
    });

    test("a run with more last actions than one action can name is still covered", async () => {
      const run = await agent.run(async (id) => {
        const spooling = background.agent(Key.generate());
        for (let i = 0; i < 400; i++) spooling.assert("x", { id: i < 300 ? undefined : newId().padEnd(256, "x") });
        return id;
      });
      await background.flush();
      const answer = await (await fetch(`${world.url}/v1/runs/${run}?limit=1`, { headers: { authorization: `Bearer ${world.token}` } })).json();
      assert.deepEqual([answer.run.closings.length, answer.run.by_type.ASSERT, answer.uncovered], [1, 402, 0]);
    });

    test("the current OpenTelemetry span is picked up, if it is valid", async () => {
      const [span, run] = await new BasicTracerProvider().getTracer("test").startActiveSpan("job", (span) => agent.run(async (id) => (await turn(), await agent.assert("x"), [span.spanContext(), id])));
      assert.deepEqual((await logged(run)).map(({ action }) => [action.trace_id, action.span_id]), Array(2).fill([span.traceId, span.spanId]));
      const invalid = trace.setSpanContext(context.active(), INVALID_SPAN_CONTEXT);
      assert.equal((await context.with(invalid, () => agent.assert("x"))).action.trace_id, undefined);
    });
  });
}

test("in the background, a synchronous function stays so", () => {
  const agent = background.agent(Key.generate());
  assert.equal(agent.run(() => agent.task((a, b) => a + b)(1, 2)), 3);
});

test("a function is not called without its COMMIT, and keeps its result without its FULFILL", async (t) => {
  let down = false, calls = 0;
  const errors = [];
  const url = await proxy(t, world, () => (down ? { status: 503 } : undefined));
  const task = world.ledger({ url, retryForMs: 0, onError: (error) => errors.push(error) }).agent(Key.generate()).task(() => ((down = true), ++calls));
  assert.equal(await task(), 1);
  assert.equal(errors[0].actions[0].type, "FULFILL");
  await assert.rejects(task(), UnconfirmedError);
  assert.equal(calls, 1);
});

test("a mask that throws lets nothing through", async () => {
  const errors = [];
  const agent = world.ledger({ mask: () => assert.fail("broken"), onError: (error) => errors.push(error.message) }).agent(Key.generate());
  await agent.task((text) => text, { runId: "mask" })("private");
  assert.doesNotMatch((await logged("mask")).map((record) => record.text()).join(), /private/);
  assert.deepEqual(errors, ["broken", "broken"]);
});

test("a comment or a default does not hide the parameters after it", async () => {
  const { parameterNames } = await import("../dist/parameters.js");
  function login(
    user, // the account, (or its alias
    since = Date.now(),
    options = { retries: 3, on: [",", ")"] },
    /** @type {string} */ password,
  ) {
    return [user, since, options, password];
  }
  assert.deepEqual(parameterNames(login), ["user", "since", "options", "password"]);
});

test("a result in bytes is masked, and a close has no text", async () => {
  const agent = world.ledger().agent(Key.generate());
  await agent.run("bytes", agent.task(() => Buffer.from('{"access_token": "x"}')));
  assert.deepEqual((await logged("bytes")).slice(1).map((record) => record.text()), ['{"access_token": "[masked]"}', ""]);
});

for (const [closerMode, closerSource] of Object.entries({ waiting: ledger, background })) {
  for (const [helperMode, helperSource] of Object.entries({ waiting: ledger, background })) {
    test(`a run is opened if another agent would act first (closer: ${closerMode}, helper: ${helperMode})`, async () => {
      const [closer, helper, run] = [closerSource.agent(Key.generate()), helperSource.agent(Key.generate()), newId()];
      await closer.run(run, () => Promise.all([helper.assert("one"), helper.assert("two")]));
      const records = await logged(run);
      assert.deepEqual(records.map(({ action }) => action.agent_id), [closer.id, helper.id, helper.id, closer.id]);
      assert.equal(records[0].text(), "Opens the run");
      assert.deepEqual(await collect(ledger.report({ run })), []);
    });
  }

  test(`a closer that acts first needs no opening, and its close answers no challenge (${closerMode})`, async () => {
    const [closer, critic, run] = [closerSource.agent(Key.generate()), closerSource.agent(Key.generate()), newId()];
    await closer.run(run, async () => {
      const [claim] = await Promise.all([closer.assert("All is well"), critic.reason("Is it?")]);
      await critic.challenge(claim, "It is not");
    });
    const records = await logged(run);
    assert.deepEqual(kinds(records), ["ASSERT", "REASON", "CHALLENGE", "REASON", "run.close succeeded"]);
    assert.equal(records[2].state.status, "open");
  });
}

test("the report believes another's success only from a named closer", async () => {
  const [first, second, run] = [ledger.agent(Key.generate()), ledger.agent(Key.generate()), newId()];
  await first.assert("Begun", { runId: run });
  await second.run(run, () => second.assert("Done"));
  assert.deepEqual((await collect(ledger.report({ run }))).map((row) => row.kind), ["unfinished_run", "closed_by_other"]);
  assert.deepEqual(await collect(ledger.report({ run, closers: [second.id] })), []);
});

for (const [mode, source] of Object.entries({ waiting: ledger, background })) {
  const [lead, helper] = [source.agent(Key.generate()), source.agent(Key.generate())];
  const report = async (run) => (await logged(run), collect(ledger.report({ run })));
  const caught = async (fn) => assert.rejects(async () => fn(), /down/);

  test(`an inner run of the same id joins the outer (${mode})`, async () => {
    const run = newId();
    const inner = await lead.run(run, () => lead.run(() => helper.run(run, () => helper.assert("inner"))));
    const records = await logged(run);
    assert.deepEqual(kinds(records), ["ASSERT", "ASSERT", "run.close succeeded"]);
    assert.ok(records[2].action.dependencies.includes(inner.id));
    assert.deepEqual(await report(run), []);
  });

  test(`a failure that leaves an inner run is recorded once, caught or not (${mode})`, async () => {
    const inner = (run) => helper.run(run, () => Promise.reject(new Error("down")));
    const runs = [newId(), newId()];
    await lead.run(runs[0], (run) => caught(() => inner(run)));
    await caught(() => lead.run(runs[1], inner));
    for (const run of runs) {
      assert.deepEqual((await report(run)).map((row) => [row.kind, row.error]), [["failed_run", "Error: down"]]);
    }
  });

  test(`a retry depends on the failure, and no other call does (${mode})`, async () => {
    let failures = 2;
    function pay(order) {
      delete order.to;
      if (failures-- > 0) throw new Error("down");
    }
    const [run, task, then] = [newId(), helper.task(pay), () => {}];
    const order = () => ({ to: "ann", token: "t" });
    const recovered = async () => (await report(run)).map((row) => "recovered_by" in row);
    await lead.run(run, async () => {
      await caught(() => task(order(), then));
      await caught(() => task({ token: "t", to: "ann" }, then));
      await task({ to: "bob", token: "t" }, then);
      await task({ to: "ann", token: "another that is masked alike" }, then);
      await task(order(), () => {});
      await task.call({}, order(), then);
      await lead.task(pay)(order(), then);
      await helper.task((order) => order, { name: "pay" })(order(), then);
      await lead.run(() => task(order(), then));
    });
    assert.deepEqual(await recovered(), [false, false]);
    await lead.run(run, () => helper.task(pay)(order(), then));
    assert.deepEqual(await recovered(), [true, true]);
  });
}

test("only the latest failures are remembered", async () => {
  const { Failures } = await import("../dist/retries.js");
  const [failures, attempt] = [new Failures(), (args) => ({ runId: "r", name: "f", callee: [], args })];
  for (let n = 0; n <= 1024; n++) failures.add(attempt(n), { id: String(n) });
  assert.deepEqual([0, 1, 1].map((n) => failures.take(attempt(n))), [undefined, { id: "1" }, undefined]);
});
