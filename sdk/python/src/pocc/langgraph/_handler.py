"""Turns LangChain's callbacks into a graph's events."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from langchain_core.messages import ToolMessage
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from langgraph.types import Command, Send

from .. import _canonical, _tasks, runs
from ..drafts import log, new_id
from ..errors import PoccError
from . import _messages, _updates, _writes
from ._crew import Crew, fit
from ._invocation import Invocation
from ._turn import Task, Turn

_NS = "langgraph_checkpoint_ns"
_REMEMBERED_THREADS = 256


@dataclass
class _Call:
    """One of LangChain's runs: the graph, a node, a tool, a conditional edge or anything in between."""

    invocation: Invocation
    role: str
    base: str
    """The namespace of the graph itself, which is not empty inside another."""
    ns: str
    task: Task | None = None
    name: str = ""
    thread: tuple[str, str] | None = None
    read: list[str] = field(default_factory=list)
    routed: list[str | Send] = field(default_factory=list)
    unanswered: list[_messages.ToolCall] = field(default_factory=list)
    """The tool calls that a node was given."""
    tool_call_id: str | None = None


class Handler(GraphCallbackHandler):
    # What cannot be recorded does not start. Failures at an end are reported instead.
    raise_error = True
    ignore_llm = ignore_chat_model = ignore_retriever = ignore_custom_event = True

    def __init__(self, graph: Any, crew: Crew, human: str) -> None:
        self._graphs = {"": graph, **{path.replace("|", "/"): sub for path, sub in graph.get_subgraphs(recurse=True)}}
        self._crew = crew
        self._human = human
        self._calls: dict[UUID | None, _Call] = {}
        self._update_names = {f"{each.name}UpdateState" for each in self._graphs.values()}
        self._updating: set[UUID] = set()
        """The runs in which `update_state` follows a node's conditional edges. They are no call of the graph."""
        self._turns: OrderedDict[tuple[str, str], Turn] = OrderedDict()
        self._lock = threading.Lock()

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **event: Any) -> None:
        metadata, parent = event.get("metadata") or {}, self._calls.get(event.get("parent_run_id"))
        ns = metadata.get(_NS, "")
        if event.get("name") in self._update_names or event.get("parent_run_id") in self._updating:
            self._updating.add(run_id)
        elif not parent:
            self._calls[run_id] = self._begin(inputs, metadata)
        elif ns != parent.ns and ns and metadata["langgraph_node"] != "__start__":
            self._calls[run_id] = self._start_node(parent, inputs, metadata)
        else:
            # A node is a sequence: its own function, and then its writers, among which are its conditional edges.
            late = any(tag.startswith("seq:step:") and tag != "seq:step:1" for tag in event.get("tags") or ())
            role = "edge" if late and parent.role == "node" else ""
            self._calls[run_id] = replace(parent, role=role, ns=ns, name=event.get("name") or "")

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, outputs, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, None, error)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **event: Any) -> None:
        if (parent := self._calls.get(event.get("parent_run_id"))) and parent.task:
            name, inputs = event.get("name") or (serialized or {}).get("name") or "tool", event.get("inputs")
            call_id, arguments = event.get("tool_call_id"), input_str if inputs is None else inputs
            with parent.invocation.lock:
                task = parent.invocation.start_tool(parent.task, name, call_id, arguments)
            self._calls[run_id] = replace(parent, role="tool", task=task, tool_call_id=call_id)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, output, None)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id, None, error)

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        if (call := self._calls.get(event.run_id)) and call.role == "graph" and not event.interrupts:
            with call.invocation.lock, _tasks.reporting("a graph's step"):
                call.invocation.pause(event.status)

    def _begin(self, input: object, metadata: Mapping[str, Any]) -> _Call:
        crew, origin = self._crew, self._crew.ledger._known_origin()
        thread = None if metadata.get("thread_id") is None else fit(str(metadata["thread_id"]))
        around = runs.current(origin)
        run_id = around.id if around else fit(f"{crew.name}/{thread or new_id(crew.ledger._clock)}")
        resumes = input is None or isinstance(input, Command)
        turn = self._recall(run_id, thread, resumes) if thread else Turn()
        invocation = Invocation(crew, turn, run_id, thread, str(metadata.get("pocc_human", self._human)), around)
        if input is None or isinstance(input, Command):
            graph, checkpoint = self._graphs[""], metadata.get("checkpoint_id")
            if thread and turn.questions:
                updates = _updates.read(graph, str(metadata["thread_id"]), checkpoint)
                if invocation.take_updates(updates, graph):
                    checkpoint = None  # to go on from that update is not to go back
            invocation.resume(input, graph, checkpoint)
        else:
            invocation.begin(input, list(filter(None, [_tasks.enclosing(origin)])))
        invocation.hold_run(lambda: thread is None or self._is_paused(run_id, thread))
        ns = metadata.get(_NS, "")
        return _Call(invocation, "graph", ns, ns, thread=(run_id, thread) if thread else None)

    def _recall(self, run_id: str, thread: str, resumes: bool) -> Turn:
        """Asks the ledger first, since another process may have gone on with the thread."""
        with self._lock:
            remembered = self._turns.pop((run_id, thread), None)
        turn = Turn()
        try:
            for record, marks in self._crew.last_turn(run_id, thread):
                turn.note(record, marks, _canonical.references(record.action))
        except PoccError as error:
            if resumes and not remembered:
                log.warning(
                    "the run %s goes on with no link to its earlier actions, which were not read: %s", run_id, error
                )
            return remembered or Turn()
        return turn

    def _remember(self, thread: tuple[str, str], turn: Turn) -> None:
        with self._lock:
            self._turns[thread] = turn
            if len(self._turns) > _REMEMBERED_THREADS:
                self._turns.popitem(last=False)

    def _is_paused(self, run_id: str, thread: str) -> bool:
        """Says whether a thread that was left paused still is. If nothing is known of it, it counts as paused."""
        turn = self._recall(run_id, thread, resumes=False)
        self._remember((run_id, thread), turn)
        return turn.paused or bool(turn.open) or not turn.origin

    def _start_node(self, parent: _Call, input: object, metadata: Mapping[str, Any]) -> _Call:
        ns, path = metadata[_NS], metadata.get("langgraph_path", ())
        key = ns.removeprefix(parent.base + "|")
        handles = "node_error_handler" in path[2:]
        if handles:  # its namespace is inside the failed node's, but it takes that node's place
            *scope, _, own = key.split("|")
            key = "|".join([*scope, own])
        node = "/".join(part.rpartition(":")[0] for part in key.split("|") if ":" in part)
        marks = {"is": "node", "node": node, "name": metadata["langgraph_node"], "key": key}
        sent = path[0] == "__pregel_push" and isinstance(path[1], int)
        if sent or path[0] == "__pregel_pull":  # the rest are calls, as of the functional API's tasks
            marks |= {"scope": key.rpartition("|")[0], "step": metadata["langgraph_step"]}
        if sent:
            marks["send"] = path[1]
        elif handles:
            marks["handles"] = path[1]
        read = [] if sent else _writes.keys_of(input)
        with parent.invocation.lock:
            task = parent.invocation.start(marks, parent.task, read, input)
        return _Call(
            parent.invocation, "node", parent.base, ns, task, read=read, unanswered=_messages.unanswered_calls(input)
        )

    def _end(self, run_id: UUID, result: Any, error: BaseException | None) -> None:
        self._updating.discard(run_id)
        call = self._calls.pop(run_id, None)
        if not call or not call.role:
            return
        invocation, task = call.invocation, call.task
        if isinstance(error, ParentCommand):
            result, error = error.args[0], None
        with invocation.lock, _tasks.reporting(f"a graph's {call.role}"):
            if not task:
                self._end_graph(call, error)
                return
            graph, name = self._graphs.get(task.marks["node"].rpartition("/")[0]), task.marks["name"]
            if call.role == "edge":
                call.routed += () if error else _writes.chosen(graph, name, call.name, result)
            elif isinstance(error, GraphBubbleUp):
                invocation.ask(task, error.args[0] if isinstance(error, GraphInterrupt) and error.args else ())
            elif error:
                invocation.fail(task, error)
            elif call.role == "node":
                invocation.fail_unseen_calls(task, call.unanswered, result)
                invocation.finish(task, result, _writes.effects(graph, name, call.read, result, call.routed))
            elif handled := _messages.error_of_tool(call.tool_call_id, result):
                invocation.fail(task, handled.content)
            else:
                invocation.finish(task, result.content if isinstance(result, ToolMessage) else result, {})

    def _end_graph(self, call: _Call, error: BaseException | None) -> None:
        invocation = call.invocation
        if isinstance(error, GraphBubbleUp):
            invocation.pause(type(error).__name__)
        # A caller may well stop reading a stream at the interrupt.
        elif not (invocation.interrupted and (error is None or isinstance(error, GeneratorExit))):
            invocation.end(error)
        if call.thread:
            self._remember(call.thread, invocation.turn)
            self._crew.catch_up()  # another worker may get the thread's next call at once
