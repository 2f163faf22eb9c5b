import asyncio
from collections import namedtuple

import pytest
from opentelemetry.sdk.trace import TracerProvider

import pocc


@pytest.fixture(params=["blocking", "background"])
def agent(request, ledger, spool):
    with ledger.background(spool) as background:
        agent = (ledger if request.param == "blocking" else background).agent(pocc.Key.generate())
        agent.logged = lambda: background.flush(30) and list(ledger.list(agent=agent.id))
        yield agent


def test_a_call_is_a_commit_and_a_fulfill(agent):
    @agent.task(source=pocc.Source("tool", "search"))
    def search(query, api_key, **more):
        """Searches."""
        assert agent.logged()[-1].status == "open"
        return {"hits": [query], "next": "https://example.com/?token=abc"}

    @agent.task
    def answer():
        return search("Oslo", "hunter2", headers={"Cookie": "c"})

    assert answer()["next"].endswith("abc")
    assert (search.__name__, search.__doc__) == ("search", "Searches.")
    outer, inner, result, _ = agent.logged()
    arguments = {"query": "Oslo", "api_key": "[masked]", "more": {"headers": {"Cookie": "[masked]"}}}
    assert inner.json() == {"function": "search", "arguments": arguments}
    assert result.json() == {"hits": ["Oslo"], "next": "https://example.com/?token=[masked]"}
    assert result.action["source"] == {"kind": "tool", "name": "search"}
    assert (inner.action["dependencies"], outer.status, inner.status) == ([outer.id], "fulfilled", "fulfilled")


def test_a_call_that_throws_is_a_failed_task_in_a_failed_run(agent):
    error = OSError("cannot reach postgres://app:s3cret@db")

    @agent.task
    def connect():
        raise error

    with pytest.raises(OSError, match="s3cret") as caught, agent.run():
        connect()
    assert caught.value is error
    commit, failure, closing = agent.logged()
    assert (commit.status, closing.action["statement"]["outcome"]) == ("failed", "failed")
    assert (
        failure.json() == closing.json() == {"error": "OSError", "message": "cannot reach postgres://app:[masked]@db"}
    )


@pytest.mark.parametrize("kind", ["blocking", "async", "background"])
def test_async_functions_end_or_are_cancelled(server, ledger, spool, kind):
    background = ledger.background(spool)
    source = {"blocking": ledger, "async": server.ledger(pocc.AsyncLedger), "background": background}[kind]
    agent = source.agent(pocc.Key.generate())

    @agent.task
    async def work(started=None):
        if started:
            started.set()
            await asyncio.Event().wait()
        return 7

    async def main():
        assert await work() == 7
        for wait in (lambda started: started.wait(), lambda started: asyncio.sleep(0)):
            call = asyncio.create_task(work(started := asyncio.Event()))
            await wait(started)
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call

    asyncio.run(main())
    assert background.close()
    assert [task.status for task in ledger.list(agent=agent.id, type="COMMIT")] == ["fulfilled", "failed", "failed"]


def test_an_outage_stops_a_call_from_starting_but_not_from_returning(own_server, caplog):
    agent, calls = own_server.ledger(retry_for=0).agent(pocc.Key.generate()), []
    stop = agent.task(lambda: calls.append(own_server.stop()) or "result")
    assert stop() == "result"
    assert "was not recorded" in caplog.text
    with pytest.raises(pocc.UnconfirmedError):
        stop()
    assert len(calls) == 1


def test_the_mask_can_be_replaced_and_a_method_keeps_its_object_out(server, ledger):
    agent = server.ledger(mask=lambda value: "hidden" if value == "name" else value).agent(pocc.Key.generate())

    class Directory:
        @agent.task(name="directory.find")
        def find(self, token):
            return "name"

    Directory().find("t")
    commit, result = ledger.list(agent=agent.id)
    assert (commit.json(), result.text) == ({"function": "directory.find", "arguments": {"token": "t"}}, "hidden")


def test_what_cannot_be_recorded_is_refused_when_decorated(server, alice):
    with pytest.raises(TypeError, match="generator"):
        alice.task(lambda: (yield))
    with pytest.raises(TypeError, match="not async"):
        server.ledger(pocc.AsyncLedger).agent(pocc.Key.generate()).task(lambda: 1)


def test_a_run_is_ambient_and_closes_on_its_last_actions(ledger, agent, bob, own_server):
    elsewhere = own_server.ledger().agent(pocc.Key.generate())
    with TracerProvider().get_tracer("test").start_as_current_span("job") as span, agent.run() as run:
        last = [bob.reason("b", depends_on=agent.assert_("a")), agent.assert_("c")]
        assert "run_id" not in elsewhere.assert_("another ledger").action
        assert bob.assert_("another run", run_id="other").action["run_id"] == "other"
    assert not {"run_id", "trace_id"} & bob.assert_("outside").action.keys()
    closing = agent.logged()[-1].action
    assert closing["statement"] == {"type": "run.close", "outcome": "succeeded"}
    assert closing["dependencies"] == [ref.id for ref in last]
    context = span.get_span_context()
    assert closing["span_id"] == f"{context.span_id:016x}"
    assert len(list(ledger.list(run=run.id, trace=f"{context.trace_id:032x}"))) == 4


@pytest.mark.parametrize("padding", [0, 200])
def test_a_wide_run_is_joined(ledger, alice, spool, run_id, padding):
    with ledger.background(spool) as background, alice.run(run_id):
        agent = background.agent(pocc.Key.generate())
        for n in range(300):
            agent.assert_(n, id=f"{run_id}{n}" + "x" * padding)
    (closing,) = ledger.list(run=run_id, statement="run.close")
    assert sum(step.record.agent_id == agent.id for step in ledger.lineage(closing)) == 300


def test_concurrent_async_runs_stay_apart(server, ledger, run_id):
    agent = server.ledger(pocc.AsyncLedger).agent(pocc.Key.generate())

    async def job(name):
        async with agent.run(run_id + name):
            await asyncio.gather(agent.assert_(name), agent.assert_(name))

    async def main():
        await asyncio.gather(job("a"), job("b"))

    asyncio.run(main())
    for name in "ab":
        *claims, closing = ledger.list(run=run_id + name)
        assert [claim.text for claim in claims] == [name, name]
        assert set(closing.action["dependencies"]) == {claim.id for claim in claims}


def test_a_coroutine_from_a_plain_function_is_awaited_before_the_task_ends(agent):
    async def pay():
        raise RuntimeError("card declined")

    with pytest.raises(RuntimeError):
        asyncio.run(agent.task(lambda: pay())())
    assert agent.logged()[0].status == "failed"


def test_a_named_tuple_is_masked_by_its_fields(agent):
    agent.task(lambda login: None)(namedtuple("Login", "user password")("bob", "hunter2"))
    assert agent.logged()[0].json()["arguments"] == {"login": {"user": "bob", "password": "[masked]"}}


def test_a_result_in_bytes_is_masked_and_a_close_has_no_text(agent):
    with agent.run():
        agent.task(lambda: b'{"access_token": "x"}')()
    assert [record.text for record in agent.logged()[1:]] == ['{"access_token": "[masked]"}', ""]


@pytest.mark.parametrize("helper_kind", ["blocking", "background"])
@pytest.mark.parametrize("closer_kind", ["blocking", "background"])
def test_a_run_is_opened_if_another_agent_would_act_first(ledger, spool, run_id, closer_kind, helper_kind):
    with ledger.background(spool) as background:
        sources = {"blocking": ledger, "background": background}
        closer = sources[closer_kind].agent(pocc.Key.generate())
        helper = sources[helper_kind].agent(pocc.Key.generate())
        with closer.run(run_id):
            helper.assert_("one")
            helper.assert_("two")
        assert background.flush(30)
    records = list(ledger.list(run=run_id))
    assert [record.agent_id for record in records] == [closer.id, helper.id, helper.id, closer.id]
    assert records[0].text == "Opens the run"
    assert list(ledger.report(run=run_id)) == []


def test_concurrent_helpers_share_one_opening(server, ledger, run_id):
    async def main():
        async with server.ledger(pocc.AsyncLedger) as source:
            closer, helper = source.agent(pocc.Key.generate()), source.agent(pocc.Key.generate())
            async with closer.run(run_id):
                await asyncio.gather(*(helper.assert_(number) for number in range(10)))
            return closer.id

    closer = asyncio.run(main())
    assert [record.agent_id == closer for record in ledger.list(run=run_id)] == [True, *[False] * 10, True]


def test_a_closing_does_not_answer_a_challenge(ledger, alice, bob, run_id):
    with alice.run(run_id):
        challenge = bob.challenge(alice.assert_("All is well"), "It is not")
    assert ledger.get(challenge).status == "open"
    assert next(ledger.list(run=run_id)).text == "All is well"


def test_the_report_names_a_failure_and_believes_only_named_closers(ledger, alice, bob, run_id):
    @alice.task
    def refund(order):
        raise ValueError("no such order")

    with pytest.raises(ValueError, match="no such order"), alice.run(run_id):
        refund(4711)
    bob.close_run("succeeded", run_id=run_id)
    rows = {row["kind"]: row for row in ledger.report(run=run_id)}
    assert rows.keys() == {"failed_task", "failed_run", "closed_by_other"}
    assert (rows["failed_task"]["tool"], rows["failed_task"]["text"]) == ("refund", '{"order":4711}')
    assert rows["failed_task"]["error"] == rows["failed_run"]["error"] == "ValueError: no such order"
    assert {row["kind"] for row in ledger.report(run=run_id, closers=[bob.id])} == {"failed_task", "failed_run"}
