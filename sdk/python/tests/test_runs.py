"""What the report says of nested runs, retries, and graphs inside a run."""

import asyncio
import gc
import weakref
from contextlib import suppress

import pytest
from graphs import State, chain, writes
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

import pocc
from pocc import _retries, runs
from pocc.langgraph import record

THREAD = {"configurable": {"thread_id": "t"}}


class World:
    def __init__(self, ledger, background, source, run):
        self.ledger, self.background, self.source, self.run = ledger, background, source, run
        self.lead, self.helper = source.agent(pocc.Key.generate()), source.agent(pocc.Key.generate())

    def rows(self):
        assert self.background.flush(30)
        return list(self.ledger.report(run=self.run))

    def kinds(self):
        return [row["kind"] for row in self.rows()]

    def closings(self):
        assert self.background.flush(30)
        return list(self.ledger.list(run=self.run, statement="run.close"))

    def recovered(self):
        return ["recovered_by" in row for row in self.rows()]


@pytest.fixture(params=["blocking", "background"])
def world(request, ledger, spool, run_id):
    with ledger.background(spool) as background:
        yield World(ledger, background, ledger if request.param == "blocking" else background, run_id)


def test_an_inner_block_joins_its_run(world):
    with world.lead.run(world.run), world.lead.run(), world.helper.run(world.run):
        inner = world.helper.assert_("inner")
    (closing,) = world.closings()
    assert (closing.agent_id, world.rows()) == (world.lead.id, [])
    assert inner.id in closing.action["dependencies"]


@pytest.mark.parametrize("caught", [(), (KeyError,)])
def test_a_failure_that_leaves_an_inner_block_is_recorded_once(world, caught):
    with suppress(KeyError), world.lead.run(world.run), suppress(*caught), world.helper.run(world.run):
        raise KeyError("lost")
    assert [(row["kind"], row["error"]) for row in world.rows()] == [("failed_run", "KeyError: 'lost'")]


def test_async_blocks_join_and_async_retries_recover(server, ledger, run_id):
    errors = [OSError("down")]

    async def main():
        async with server.ledger(pocc.AsyncLedger) as source:
            lead, helper = source.agent(pocc.Key.generate()), source.agent(pocc.Key.generate())

            @helper.task
            async def fetch():
                if errors:
                    raise errors.pop()

            async with lead.run(run_id), helper.run(run_id):
                with suppress(OSError):
                    await fetch()
                await fetch()

    asyncio.run(main())
    assert [(row["kind"], "recovered_by" in row) for row in ledger.report(run=run_id)] == [("failed_task", True)]


def test_a_retry_depends_on_the_failure(world):
    errors = [OSError("down"), OSError("still down")]

    @world.helper.task
    def fetch(query):
        query.clear()
        if errors:
            raise errors.pop()

    for query in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 1, "b": 2}, {"a": 1, "b": 2}):
        with world.lead.run(world.run), suppress(OSError):
            fetch(query)
    assert world.recovered() == [True, True]
    assert "dependencies" not in list(world.ledger.list(run=world.run, type="COMMIT"))[-1].action


def test_another_call_is_no_retry(world):
    errors = [OSError("down")]

    def pay(self, to, token):
        if errors:
            raise errors.pop()

    class Account:
        pass

    one, other, task = Account(), Account(), world.helper.task(pay)
    with world.lead.run(world.run):
        with suppress(OSError):
            task(one, "ann", "t")
        task(one, "bob", "t")
        task(one, "ann", "another that is masked alike")
        task(other, "ann", "t")
        world.lead.task(pay)(one, "ann", "t")
        world.helper.task(lambda self, to, token: None, name="pay")(one, "ann", "t")
        with world.lead.run():
            task(one, "ann", "t")
    assert world.recovered() == [False]


def test_failures_take_bounded_memory():
    failures, failure = _retries.Failures(), pocc.Ref("id", "ASSERT", 0, None)
    attempts = [_retries.Attempt("run", "f", (), number) for number in range(_retries._REMEMBERED + 1)]
    for attempt in attempts:
        failures.add(attempt, failure)
    assert (failures.take(attempts[0]), failures.take(attempts[1])) == (None, failure)
    function = writes()
    alive = weakref.ref(function)
    failures.add(_retries.Attempt("run", "f", (function,), 0), failure)
    del function
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("call", ["invoke", "ainvoke"])
@pytest.mark.parametrize("caught", [(), (GraphRecursionError,)])
def test_a_graphs_own_error_is_reported_once(world, caught, call):
    loop = StateGraph(State).add_node("n", writes()).add_edge(START, "n").add_edge("n", "n").compile()
    graph = record(loop, world.source, pocc.Key.generate())
    with suppress(GraphRecursionError), world.lead.run(world.run), suppress(*caught):
        world.lead.assert_("before")
        asyncio.run(getattr(graph, call)({"topic": "t"}, {"recursion_limit": 2}))
    (row,) = world.rows()
    assert (row["kind"], row["error"].partition(":")[0]) == ("failed_run", "GraphRecursionError")


def test_a_nodes_error_is_not_reported_again_as_the_graphs(world):
    graph = record(chain(("n", lambda state: 1 // 0)), world.source, pocc.Key.generate())
    with world.lead.run(world.run), suppress(ZeroDivisionError):
        graph.invoke({"topic": "t"})
    assert world.kinds() == ["failed_task"]


@pytest.fixture(params=["breakpoint", "interrupt"])
def pausing(request, world):
    """Gives a function that records one graph anew, as each process would, and the input that resumes it."""
    if request.param == "breakpoint":
        graph, go_on = (
            chain(("a", writes()), ("b", writes()), checkpointer=InMemorySaver(), interrupt_before=["b"]),
            None,
        )
    else:
        graph = chain(("a", lambda state: {"left": interrupt("?")}), checkpointer=InMemorySaver())
        go_on = Command(resume="yes")
    key = pocc.Key.generate()
    return lambda: record(graph, world.source, key), go_on


@pytest.mark.parametrize("streams", [False, True])
def test_a_run_is_unfinished_until_its_graph_is_resumed(world, pausing, streams):
    graph, go_on = pausing
    with world.lead.run(world.run):
        if streams:
            stream = graph().stream({"topic": "t"}, THREAD)
            next(event for event in stream if "__interrupt__" in event)
            stream.close()
        else:
            graph().invoke({"topic": "t"}, THREAD)
    with world.lead.run(world.run):
        world.lead.assert_("Still waiting")
    assert (world.kinds(), world.closings()) == (["unfinished_run"], [])
    with world.lead.run(world.run):
        graph().invoke(go_on, THREAD)
    assert world.rows() == []


def test_a_graph_that_is_resumed_in_the_same_block(world, pausing):
    graph, go_on = pausing
    with world.lead.run(world.run):
        graph().invoke({"topic": "t"}, THREAD)
        graph().invoke(go_on, THREAD)
    assert world.rows() == []


def test_other_processes_close_and_resume_a_paused_run(world, pausing, monkeypatch):
    graph, go_on = pausing
    with world.lead.run(world.run):
        graph().invoke({"topic": "t"}, THREAD)
    with monkeypatch.context() as other_process:
        other_process.setattr(runs, "_left_paused", {})
        with world.lead.run(world.run):
            world.lead.assert_("Knows of no graph")
        assert world.kinds() == ["task_left_open"]
        with world.lead.run(world.run):
            graph().invoke(go_on, THREAD)
    with world.lead.run(world.run):
        world.lead.assert_("Back in the first process")
    assert world.rows() == []


def test_a_new_input_fails_the_turn_that_waits_at_a_breakpoint(world):
    graph = chain(("a", writes()), ("b", writes()), checkpointer=InMemorySaver())
    graph = record(graph, world.source, pocc.Key.generate())
    with world.lead.run(world.run):
        graph.invoke({"topic": "t"}, THREAD, interrupt_before=["b"])
        graph.invoke({"topic": "u"}, THREAD)
    assert world.kinds() == ["failed_task"]
