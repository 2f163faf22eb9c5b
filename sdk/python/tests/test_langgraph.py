import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest
from graphs import State, chain, lookup, support, writes
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, ToolException, tool
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy, Send

import pocc


async def drain(stream):
    return [event async for event in stream]


CALLS = {
    "invoke": lambda graph, input: graph.invoke(input),
    "stream": lambda graph, input: list(graph.stream(input, stream_mode="messages")),
    "ainvoke": lambda graph, input: asyncio.run(graph.ainvoke(input)),
    "astream": lambda graph, input: asyncio.run(drain(graph.astream(input))),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("kind", [None, pocc.Ledger, pocc.AsyncLedger])
def test_an_agent_with_tools(server, ledger, recorder, call, kind):
    graph = support([("lookup", {"order": -1})], [("lookup", {"order": 7, "api_key": "k"})], "It cost 40")
    call(recorder(graph, server.ledger(kind)) if kind else recorder(graph), {"messages": [("user", "Order 7?")]})
    story = recorder.story()
    assert story.needs == {
        "support.input": set(),
        "model.node": {"support.input"},
        "model.result": set(),
        "tools.node": {"model.result"},
        "tools.tool": {"tools.node"},
        "tools.failure": set(),
        "tools.result": {"tools.failure"},
        "model.node2": {"tools.result"},
        "model.result2": set(),
        "tools.node2": {"model.result2"},
        "tools.tool2": {"tools.node2"},
        "tools.result2": set(),
        "tools.result3": {"tools.result2"},
        "model.node3": {"tools.result3"},
        "model.result3": set(),
        "support.end": {"model.result3"},
    }
    assert [name for name, status in story.tasks.items() if status != "fulfilled"] == ["tools.tool"]
    assert story["support.input"].action["source"] == {"kind": "human", "name": "user"}
    assert story["tools.tool2"].json() == {"function": "lookup", "arguments": {"order": 7, "api_key": "[masked]"}}
    result = story["tools.result2"]
    assert (result.text, result.action["source"]) == ("order 7 cost 40", {"kind": "tool", "name": "lookup"})
    assert story["model.result3"].json()["messages"][0]["content"] == "It cost 40"
    assert story["model.node"].agent_id == recorder.key.derive("model").did != result.agent_id
    assert len(list(ledger.lineage(story["support.end"]))) == len(story.records)


def test_branches_and_a_join(recorder):
    class Left(TypedDict):
        left: str

    graph = StateGraph(State)
    graph.add_node("a", writes(left="a")).add_node("b", writes(right="b")).add_node("join", writes())
    graph.add_node("a2", writes(left="a2"), input_schema=Left).add_node("peeks", writes())
    graph.add_edge(START, "a").add_edge(START, "b").add_edge("a", "a2").add_edge("a", "peeks")
    graph.add_edge(["a2", "b"], "join")
    # One at a time, so that b starts after a has ended, and must not be taken to have seen it.
    recorder(graph.compile(), name="g").invoke({"topic": "t"}, {"max_concurrency": 1})
    needs = recorder.story().needs
    assert needs["a.node"] == needs["b.node"] == {"g.input"}
    assert needs["a2.node"] == {"a.result"}
    assert needs["peeks.node"] == {"g.input", "a.result", "b.result"}
    assert needs["join.node"] == {"g.input", "a2.result", "b.result"}
    assert needs["g.end"] == {"peeks.result", "join.result"}


def test_a_node_depends_on_the_one_that_chose_it(recorder):
    graph = StateGraph(State)
    graph.add_node("router", writes()).add_node("bystander", writes()).add_node("last", writes())
    graph.add_node("chosen", lambda state: Command(goto="last"))
    for node, choice in [("router", True), ("bystander", False)]:
        graph.add_edge(START, node).add_conditional_edges(node, lambda _, c=choice: c, {True: "chosen", False: END})
    recorder(graph.compile(), name="g").invoke({"topic": "t"})
    needs = recorder.story().needs
    assert (needs["chosen.node"], needs["last.node"]) == ({"g.input", "router.result"}, {"g.input", "chosen.result"})


@pytest.mark.parametrize("width", [2, 140])
def test_each_send_depends_on_its_sender_and_the_reducer_on_all(ledger, recorder, width):
    graph = StateGraph(State).add_node("work", lambda sender: {"log": [sender]}).add_node("total", writes())
    graph.add_node("y", lambda state: Command(goto=[Send("work", "y")] * width)).add_node("x", writes())
    graph.add_edge(START, "y").add_edge(START, "x").add_edge("work", "total")
    graph.add_conditional_edges("x", lambda state: [Send("work", "x")] * width)
    recorder(graph.compile()).invoke({"topic": "t"})
    story = recorder.story()
    workers = [name for name in story.tasks if name.startswith("work")]
    assert len(workers) == 2 * width
    assert all(story.needs[name] == {story[name].json()["arguments"] + ".result"} for name in workers)
    assert {story[name].id for name in workers} < {step.record.id for step in ledger.lineage(story["total.node"])}


def team():
    return chain(("one", writes(left="1")), ("two", writes(right="2")))


@pytest.mark.parametrize("node", [team(), lambda state: team().invoke(state)], ids=["a node", "made as it runs"])
def test_a_subgraph(recorder, node):
    recorder(chain(("one", writes()), ("team", node), ("after", writes())), name="g").invoke({"topic": "t"})
    story = recorder.story()
    assert story.needs["team/one.node"] == {"team.node"}
    assert story.needs["team/two.node"] == {"team.node", "team/one.result"}
    assert story.needs["team.result"] == {"team/two.result"}
    assert story.needs["after.node"] == {"team.result"}
    assert story["team/one.node"].agent_id != story["one.node"].agent_id


def test_a_handoff_from_a_subgraph_is_no_failure(recorder):
    inner = chain(("hand", lambda state: Command(graph=Command.PARENT, goto="other", update={"left": "x"})))
    graph = StateGraph(State).add_node("team", inner).add_node("other", writes()).add_edge(START, "team")
    recorder(graph.compile()).invoke({"topic": "t"})
    story = recorder.story()
    assert set(story.tasks.values()) == {"fulfilled"}
    assert "team.result" in story.needs["other.node"]


def test_failures_and_retries(ledger, recorder):
    def flaky(state):
        raise ConnectionError("refused for token=abc")

    graph = StateGraph(State).add_edge(START, "flaky")
    graph.add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False, max_attempts=2))
    with pytest.raises(ConnectionError):
        recorder(graph.compile(), name="g").invoke({"topic": "t"})
    story = recorder.story()
    assert (story.tasks, story.endings) == ({"flaky.node": "failed", "flaky.node2": "failed"}, ["failed"])
    assert story.needs["flaky.node2"] == {"g.input", "flaky.failure"}
    assert story["flaky.failure"].json() == {"error": "ConnectionError", "message": "refused for token=[masked]"}
    rows = ledger.report(run=story["g.end"].action["run_id"])
    assert [row["kind"] for row in rows] == ["failed_task", "failed_task", "failed_run"]


def test_a_retry_that_succeeds_recovers_the_failure(ledger, recorder):
    errors = [ConnectionError("refused"), ConnectionError("refused again")]

    def flaky(state):
        if errors:
            raise errors.pop()
        return {}

    graph = StateGraph(State).add_edge(START, "flaky")
    graph.add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    recorder(graph.compile(), name="g").invoke({"topic": "t"})
    story = recorder.story()
    rows = ledger.report(run=story["g.end"].action["run_id"])
    assert [(row["tool"], row["recovered_by"]) for row in rows] == [("flaky", story["flaky.node3"].id)] * 2


def failures(ledger, story):
    """Returns the tool of each of the report's rows, and whether it is recovered."""
    rows = ledger.report(run=next(iter(story.records.values())).action["run_id"])
    return [(row["tool"], "recovered_by" in row) for row in rows]


def calling(*names):
    return AIMessage("", tool_calls=[{"name": name, "args": {}, "id": f"call_{i}"} for i, name in enumerate(names)])


def only(node):
    return StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_of_a_tool_that_does_not_exist_fails(ledger, recorder, call):
    graph = support([("wire", {"to": "al", "api_key": "k"})], [("lookup", {"order": 7})], "Done")
    call(recorder(graph), {"messages": "Pay Al"})
    story = recorder.story()
    assert failures(ledger, story) == [("wire", False)]
    assert story["tools.tool"].json() == {"function": "wire", "arguments": {"to": "al", "api_key": "[masked]"}}
    assert "not a valid tool" in story["tools.failure"].text
    assert story.needs["tools.result"] == {"tools.failure"}


def test_a_call_that_is_sent_to_a_tool_node_fails(ledger, recorder):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([lookup]))
    graph.add_conditional_edges(START, lambda state: [Send("tools", [c]) for c in state["messages"][-1].tool_calls])
    recorder(graph.compile()).invoke({"messages": [calling("wire", "post")]})
    assert sorted(failures(ledger, recorder.story())) == [("post", False), ("wire", False)]


def test_an_error_result_is_not_recorded_again_by_nodes_that_pass_it_on(ledger, recorder):
    graph = StateGraph(MessagesState).add_edge(START, "before")
    graph.add_sequence([("before", lambda s: s), ("team", only(ToolNode([lookup]))), ("after", lambda s: s)])
    earlier = [calling("old"), ToolMessage("no", tool_call_id="call_0", status="error")]
    recorder(graph.compile()).invoke({"messages": [*earlier, calling("wire", "lookup")]})
    assert sorted(failures(ledger, recorder.story())) == [("lookup", False), ("wire", False)]


@pytest.mark.parametrize("status", ["error", "success"])
@pytest.mark.parametrize("wrap", [lambda command: command, lambda command: [command]], ids=["alone", "in a list"])
def test_a_tool_that_returns_its_error_in_a_command(ledger, recorder, status, wrap):
    @tool
    def pay(id: Annotated[str, InjectedToolCallId]):
        """Pays."""
        other = ToolMessage("an earlier error", tool_call_id="other", status="error")
        return wrap(Command(update={"messages": [other, ToolMessage("said", tool_call_id=id, status=status)]}))

    recorder(only(ToolNode([pay]))).invoke({"messages": [calling("pay")]})
    story = recorder.story()
    assert story.tasks == {"tools.node": "fulfilled", "tools.tool": "failed" if status == "error" else "fulfilled"}
    assert failures(ledger, story) == [("pay", False)] * (status == "error")


@pytest.mark.parametrize(("input", "status"), [({}, "fulfilled"), (calling("pay").tool_calls[0], "failed")])
def test_an_error_that_a_tool_handles_shows_only_for_a_tool_call(recorder, input, status):
    def pay():
        """Pays."""
        raise ToolException("no funds")

    handled = StructuredTool.from_function(pay, handle_tool_error=True)
    recorder(chain(("n", lambda state: {"log": [handled.invoke(input)]}))).invoke({"topic": "t"})
    assert recorder.story().tasks["n.tool"] == status


def fails_once():
    errors = [ConnectionError("refused")]

    @tool
    def fetch(token: str):
        """Fetches."""
        if errors:
            raise errors.pop()

    return fetch


def test_a_tool_that_is_retried_in_its_node_is_recovered(ledger, recorder):
    fetch = fails_once().with_retry(wait_exponential_jitter=False)
    recorder(chain(("n", lambda state: fetch.invoke({"token": "a"})))).invoke({"topic": "t"})
    story = recorder.story()
    assert story.needs["n.tool2"] == {"n.node", "n.failure"}
    assert failures(ledger, story) == [("fetch", True)]


@pytest.mark.parametrize(
    "inputs",
    [
        [{"token": "a"}, {"token": "b"}],
        [{"type": "tool_call", "name": "fetch", "args": {"token": "a"}, "id": id} for id in "12"],
    ],
    ids=["other arguments", "another id"],
)
def test_another_call_of_a_tool_is_no_retry(ledger, recorder, inputs):
    def node(state):
        fails_once().batch(inputs, {"max_concurrency": 1}, return_exceptions=True)

    recorder(chain(("n", node))).invoke({"topic": "t"})
    story = recorder.story()
    assert story.tasks["n.tool2"] == "fulfilled"
    assert failures(ledger, story) == [("fetch", False)]


def test_an_error_handler_depends_on_the_failure(recorder):
    graph = StateGraph(State).add_node("bad", lambda state: 1 / 0, error_handler=writes(left="mended"))
    recorder(graph.add_edge(START, "bad").compile()).invoke({"topic": "t"})
    story = recorder.story()
    _, handler = story.tasks
    assert "bad.failure" in story.needs[handler]
    assert story.endings == ["succeeded"]


def test_a_stream_that_is_dropped_leaves_nothing_open(recorder):
    stream = recorder(chain(("a", writes(left="a")), ("b", writes()))).stream({"topic": "t"})
    next(stream)
    stream.close()
    story = recorder.story()
    assert (story.tasks, story.endings) == ({"a.node": "fulfilled"}, ["failed"])


def test_the_functional_api(recorder):
    @task
    def double(n):
        return 2 * n

    @entrypoint()
    def flow(n):
        return double(n).result() + 1

    assert recorder(flow).invoke(2) == 5
    story = recorder.story()
    assert story.needs["flow/double.node"] == {"flow.node"}
    assert story.needs["flow.result"] == {"flow/double.result"}


def test_calls_at_once_are_separate_runs_and_a_run_around_is_joined(ledger, recorder, alice):
    graph = recorder(chain(("a", writes(left="a"))), ledger)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(graph.invoke, [{"topic": "t"}] * 4))
    runs = {record.action["run_id"] for record in ledger.list(agent=recorder.key.did)}
    assert [len(list(ledger.list(run=run))) for run in runs] == [4] * 4
    with alice.run() as run:
        alice.task(graph.invoke)({"topic": "t"})
    commit, given, _, result, _, closing = ledger.list(run=run.id)
    assert given.action["dependencies"] == [commit.id]
    assert result.id in closing.action["dependencies"]
