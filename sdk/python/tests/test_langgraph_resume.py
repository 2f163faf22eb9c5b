import asyncio

import pytest
from graphs import State, Story, chain, support, writes
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from rig import SDK

import pocc
from pocc.langgraph import record

PROCESS = """
import os, sys, graphs, pocc, pocc.langgraph
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

folder, thread, answer = sys.argv[1:]
os.chdir(folder)
config = {"configurable": {"thread_id": thread}, "metadata": {"pocc_human": "on-call"}}
with SqliteSaver.from_conn_string("threads.db") as saver:
    graph = %s
    graph = pocc.langgraph.record(graph, pocc.Ledger().background("spool"), pocc.Key.load_or_create("graph.pem"))
    graph.invoke(%s, config, durability="sync")
os._exit(0)
"""
REFUNDS = PROCESS % (
    'graphs.support([("refund", {"amount": 40})], [("refund", {"amount": 5})], "Done", checkpointer=saver)',
    'Command(resume=answer) if answer else {"messages": "Refund me"}',
)
DIES_ONCE = PROCESS % (
    'graphs.chain(("pay", lambda state: {} if answer else os._exit(0)), name="g", checkpointer=saver)',
    'None if answer else {"topic": "t"}',
)


@pytest.fixture
def thread(run_id):
    return {"configurable": {"thread_id": run_id}}


def test_interrupted_and_resumed_in_new_processes(server, ledger, tmp_path, spool, run_id):
    for answer in ("", "yes", "no"):
        with server.python(REFUNDS, tmp_path, run_id, answer, cwd=SDK / "tests") as agent:
            assert agent.communicate() == ("", "")
    assert ledger.background(spool).close()
    story = Story(ledger.list(run=f"support/{run_id}"))
    assert list(story.tasks.values()) == ["fulfilled"] * 7
    assert story.endings == ["succeeded"]
    for n, question, answer, result in [
        ("", "Refund 40?", "yes", "tools.result"),
        ("2", "Refund 5?", "no", "tools.result3"),
    ]:
        assert (story[f"tools.question{n}"].text, story[f"support.answer{n}"].text) == (question, answer)
        assert story[f"support.answer{n}"].action["source"] == {"kind": "human", "name": "on-call"}
        assert story.needs[f"support.answer{n}"] == {f"tools.question{n}"}
        assert story.needs[result] == {f"support.answer{n}"}
        assert story[result].action["commitment_id"] == story[f"tools.tool{n}"].id
    assert story.needs["model.node2"] == {"tools.result2"}
    assert len({record.agent_id for record in story.records.values()}) == 3
    assert len(list(ledger.lineage(story["support.end"]))) == len(story.records)
    assert list(ledger.report(run=f"support/{run_id}")) == []


def asks(key):
    return lambda state: {key: interrupt(key + "?")}


def test_parallel_questions_are_answered_one_by_one(recorder, thread):
    graph = StateGraph(State).add_node("l", asks("left")).add_node("r", asks("right")).add_node("quiet", writes())
    graph.add_edge(START, "l").add_edge(START, "r").add_edge(START, "quiet")
    graph = graph.add_node("join", writes()).add_edge(["l", "r", "quiet"], "join").compile(InMemorySaver(), name="g")
    ids = {asked.value: asked.id for asked in recorder(graph).invoke({"topic": "t"}, thread)["__interrupt__"]}
    assert recorder.story().tasks == {"l.node": "open", "r.node": "open", "quiet.node": "fulfilled"}
    assert recorder.story().endings == []
    recorder(graph).invoke(Command(resume={ids["right?"]: "R"}), thread)
    asyncio.run(recorder(graph).ainvoke(Command(resume={ids["left?"]: "L"}), thread))
    story = recorder.story()
    assert list(story.tasks.values()) == ["fulfilled"] * 4
    assert (story.needs["r.result"], story.needs["l.result"]) == ({"g.answer"}, {"g.answer2"})
    assert story.needs["join.node"] == {"g.input", "l.result", "r.result", "quiet.result"}


def test_two_questions_from_a_subgraph_read_from_a_stream(recorder, thread):
    inner = chain(("first", writes(left="x")), ("ask", lambda state: {"right": interrupt("1?") + interrupt("2?")}))
    graph = chain(("team", inner), checkpointer=InMemorySaver(), name="g")
    for input in ({"topic": "t"}, Command(resume="a"), Command(resume="b")):
        stream = recorder(graph).stream(input, thread)
        next((event for event in stream if "__interrupt__" in event), None)
        stream.close()
    story = recorder.story()
    assert (list(story.tasks.values()), story.endings) == (["fulfilled"] * 3, ["succeeded"])
    assert story.needs["team/ask.question2"] == {"team/ask.node", "g.answer"}
    assert story.needs["team/ask.result"] == {"g.answer", "g.answer2"}
    assert story.needs["team.result"] == {"team/ask.result"}


@pytest.mark.parametrize("go_on", [None, Command(update={"left": "edited"})])
def test_a_breakpoint(recorder, thread, go_on):
    nodes = ("draft", writes(left="x")), ("send", writes(right="y")), ("file", writes())
    graph = chain(*nodes, checkpointer=InMemorySaver(), interrupt_before=["send"], name="g")
    recorder(graph).invoke({"topic": "t"}, thread)
    recorder(graph).invoke(go_on, thread)
    story = recorder.story()
    assert story.needs["g.resume"] == {"g.pause"}
    assert story.needs["send.node"] == {"g.input", "draft.result", "g.resume"}
    assert story.needs["file.node"] == {"g.input", "send.result", "g.resume" if go_on else "draft.result"}
    assert (story.endings, "source" in story["g.resume"].action) == (["succeeded"], bool(go_on))


def branching(first, **options):
    graph = StateGraph(State).add_node("first", first).add_node("pay", writes(right="paid")).add_edge(START, "first")
    graph.add_conditional_edges("first", lambda state: "pay" if state["topic"] == "pay" else END)
    return graph.compile(InMemorySaver(), name="g", **options)


def errors(ledger, run_id):
    return [(row["kind"], row.get("error")) for row in ledger.report(run=f"g/{run_id}")]


@pytest.mark.parametrize("stop", [{"interrupt_before": ["pay"]}, {"interrupt_after": ["first"]}])
def test_a_new_input_fails_what_waits_at_a_breakpoint(ledger, recorder, thread, run_id, stop):
    graph = branching(writes())
    recorder(graph, ledger).invoke({"topic": "pay"}, thread, **stop)
    for _ in range(2):
        recorder(graph, ledger).invoke({"topic": "other"}, thread)
    assert errors(ledger, run_id) == [("failed_task", "the thread took a new input before this ended")]


def test_a_new_input_fails_nothing_after_a_resume_or_the_last_node(ledger, recorder, thread, run_id):
    graph = recorder(branching(writes()), ledger)
    graph.invoke({"topic": "pay"}, thread, interrupt_before=["pay"])
    graph.update_state(thread, {"left": "edited"})
    graph.invoke(None, thread)
    graph.invoke({"topic": "pay"}, thread, interrupt_after=["pay"])
    graph.invoke({"topic": "other"}, thread)
    assert errors(ledger, run_id) == []
    assert recorder.story().endings == ["succeeded"] * 2


@pytest.mark.parametrize("how", ["by thread", "by checkpoint", "async", "after another update"])
@pytest.mark.parametrize("conditional", [False, True])
def test_update_state_answers_a_question(ledger, recorder, thread, run_id, conditional, how):
    plain = chain(("first", asks("left")), ("pay", writes()), checkpointer=InMemorySaver(), name="g")
    graph = recorder(branching(asks("left")) if conditional else plain)
    graph.invoke({"topic": "pay"}, thread)
    updated = graph.update_state(thread, {"left": "yes"}, as_node="first")
    if how == "after another update":
        graph.update_state(thread, {"log": ["note"]}, as_node="first")
    if how == "async":
        asyncio.run(graph.ainvoke(None, thread))
    else:
        graph.invoke(None, updated if how == "by checkpoint" else thread)
    story = recorder.story()
    assert errors(ledger, run_id) == []
    assert (story["g.answer"].json(), story["g.answer"].action["source"]["kind"]) == ({"left": "yes"}, "human")
    assert (story.needs["g.answer"], story.needs["first.result"]) == ({"first.question"}, {"g.answer"})
    assert "first.result" in story.needs["pay.node"]


@pytest.mark.parametrize("as_node", [END, "pay"])
def test_update_state_that_passes_over_a_question_fails_its_node(ledger, recorder, thread, run_id, as_node):
    graph = recorder(branching(asks("left")), ledger)
    graph.invoke({"topic": "pay"}, thread)
    graph.update_state(thread, None, as_node=as_node)
    graph.invoke(None, thread)
    assert errors(ledger, run_id) == [("failed_task", "the graph ended before this did")]


def test_a_new_input_rests_on_the_last_turn_and_ends_what_that_left_open(recorder, thread):
    graph = support("Hello", [("refund", {"amount": 1})], "As you wish", checkpointer=InMemorySaver())
    for words in ("Hi", "Refund me", "Never mind"):
        recorder(graph).invoke({"messages": words}, thread)
    story = recorder.story()
    assert story.needs["support.input2"] == {"support.end"}
    assert (story.tasks["tools.tool"], story.tasks["tools.node"]) == ("failed", "failed")
    assert story.needs["model.node3"] == {"support.input3"}


def test_going_back_to_a_checkpoint_forgets_what_came_after(recorder, thread):
    nodes = ("a", writes(left="a")), ("b", writes(left="b")), ("c", writes(left="c"))
    graph = recorder(chain(*nodes, checkpointer=InMemorySaver()), name="g")
    graph.invoke({"topic": "t"}, thread)
    graph.invoke(None, next(state.config for state in graph.get_state_history(thread) if state.next == ("b",)))
    needs = recorder.story().needs
    assert (needs["b.node2"], needs["c.node2"]) == ({"g.input", "a.result", "g.resume"}, {"g.input", "b.result2"})


def test_a_strangers_actions_in_the_run_are_not_taken_for_a_nodes(recorder, ledger, alice, thread, run_id):
    graph = chain(("ask", asks("left")), checkpointer=InMemorySaver(), name="g")
    recorder(graph).invoke({"topic": "t"}, thread)
    real = recorder.story()["ask.question"].action
    alice.assert_("May I?", run_id=real["run_id"], metadata=real["metadata"])
    recorder(graph).invoke(Command(resume="yes"), thread)
    assert recorder.story().needs["g.answer"] == {"ask.question"}


@pytest.mark.parametrize("remembers", [True, False])
def test_a_resume_during_an_outage(own_server, spool, thread, run_id, caplog, remembers):
    own_server.stop()
    ledger, key = own_server.ledger(), pocc.Key.generate()
    graph = chain(("ask", asks("left")), checkpointer=InMemorySaver(), name="g")
    with ledger.background(spool) as background:
        recorded = record(graph, background, key)
        recorded.invoke({"topic": "t"}, thread)
        recorded = recorded if remembers else record(graph, background, key)
        assert recorded.invoke(Command(resume="yes"), thread)["left"] == "yes"
        own_server.start()
    story = Story(ledger.list(run=f"g/{run_id}"))
    assert list(story.tasks.values()) == (["fulfilled"] if remembers else ["open", "fulfilled"])
    assert story["g.answer" if remembers else "g.resume"].action["source"]["kind"] == "human"
    assert ("no link to its earlier actions" in caplog.text) != remembers


def test_a_node_that_was_killed_is_a_failed_task(server, ledger, tmp_path, run_id):
    for answer in ("", "again"):
        with server.python(DIES_ONCE, tmp_path, run_id, answer, cwd=SDK / "tests") as agent:
            assert agent.communicate() == ("", "")
    assert ledger.background(tmp_path / "spool").close()
    story = Story(ledger.list(run=f"g/{run_id}"))
    assert story.tasks == {"pay.node": "failed", "pay.node2": "fulfilled"}


def test_another_worker_resumes_at_once_though_its_spool_has_a_line_that_waits(ledger, tmp_path, thread, run_id):
    graph, key = chain(("ask", asks("left")), checkpointer=InMemorySaver(), name="g"), pocc.Key.generate()
    with ledger.background(tmp_path / "one") as one, ledger.background(tmp_path / "two") as two:
        two.agent(pocc.Key.generate()).assert_("waits", depends_on=run_id)
        record(graph, one, key).invoke({"topic": "t"}, thread)
        record(graph, two, key).invoke(Command(resume="yes"), thread)
        one.agent(pocc.Key.generate()).assert_("at last", id=run_id)
    story = Story(ledger.list(run=f"g/{run_id}"))
    assert (story.tasks, story.needs["g.answer"]) == ({"ask.node": "fulfilled"}, {"ask.question"})
