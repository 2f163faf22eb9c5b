"""Records one call of a graph."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import convert_to_messages
from langgraph.types import Command, Interrupt

from .. import values
from .._retries import Attempt, Failures
from .._tasks import reporting
from ..drafts import Source
from ..masking import masked
from ..records import Ref
from ..runs import Run, in_groups
from . import _messages, _writes
from ._crew import Crew, fit
from ._turn import Task, Turn
from ._updates import Update


class Invocation:
    def __init__(self, crew: Crew, turn: Turn, run_id: str, thread: str | None, human: str, around: Run | None) -> None:
        self.lock = threading.Lock()
        self.turn = turn
        self.interrupted = False
        self._around = around
        """The run that the graph has joined, if it has none of its own."""
        self._key = crew.agent("").id, thread or object()
        self._has_ended = False
        self._errors: list[object] = []
        """Those that a failed task has recorded."""
        self._crew = crew
        self._run_id = run_id
        self._thread = thread
        self._human = Source("human", fit(human))
        self._suspended: dict[str, list[Task]] = {}
        self._tool_attempts: dict[str, Attempt] = {}
        """The open tool calls, by the id of their COMMIT."""
        self._tool_failures = Failures()

    def hold_run(self, is_paused: Callable[[], bool]) -> None:
        """Keeps the run around the graph from being closed as succeeded until the graph has ended."""
        if self._around:
            self._around._graphs[self._key] = lambda: not self._has_ended and is_paused()

    def begin(self, input: object, earlier: list[Ref]) -> None:
        """Starts a new turn, which rests on the thread's last."""
        if self.turn.at_breakpoint:  # outside a run, what waited there has no task yet
            self._promise()
        self._close_open("the thread took a new input before this ended")
        self._release("close_task", "failed", "the thread took a new input before this ended")
        earlier, self.turn = [*earlier, *self.turn.last.values()], Turn()
        self._record("assert_", {"is": "input"}, earlier, input, source=self._human if _is_humans(input) else None)

    def take_updates(self, updates: Mapping[str, Update], graph: Any) -> bool:
        """Fulfils each waiting node in whose place `update_state` has written, and says whether there was one."""
        answered = False
        for interrupt, (question, task_id) in list(self.turn.questions.items()):
            task = self.turn.open.get(task_id)
            if task and (update := updates.get(task.marks["key"])):
                marks = {"is": "answer", "interrupt": interrupt, "task": task_id}
                self._record("assert_", marks, [question], update.values, source=self._human)
                effects = _writes.effects(graph, task.marks["name"], [], update.values, list(update.next))
                self.finish(task, update.values, effects)
                answered = True
        return answered

    def resume(self, command: Command[Any] | None, graph: Any, checkpoint: object) -> None:
        turn, replays = self.turn, bool(checkpoint) and getattr(command, "resume", None) is None
        if replays:
            self._close_open("the thread went back to a checkpoint before this ended")
        elif not turn.paused:
            self._close_open("the process stopped before this ended")
        for task in turn.open.values():
            self._suspended.setdefault(task.marks["key"], []).append(task)
        answers = _answers(command.resume if command else None, turn.questions)
        for interrupt, answer in answers.items():
            question, task_id = turn.questions[interrupt]
            marks = {"is": "answer", "interrupt": interrupt, "task": task_id}
            self._record("assert_", marks, [question], answer, source=self._human)
        said = {name: getattr(command, name, None) for name in ("resume", "update", "goto")}
        said = {
            name: value
            for name, value in said.items()
            if value not in (None, ()) and not (answers and name == "resume")
        }
        if said or not answers:
            marks = {"is": "resume", **_writes.effects(graph, "", [], command, [])}
            source = self._human if said else None
            marks |= {"replays": str(checkpoint)} if replays else {}
            self._record("assert_", marks, turn.last.values(), said or {"resume": None}, source=source)
        self._release("fulfill", "Resumed")

    def start(
        self, marks: dict[str, Any], parent: Task | None, read: list[str], arguments: object, retries: Ref | None = None
    ) -> Task:
        turn = self.turn
        given = [*(parent.given if parent else turn.origin), *filter(None, [retries])]
        go_ahead = turn.go_ahead_for(marks["scope"], marks["step"]) if "step" in marks else []
        if self._suspended.get(marks["key"]):  # LangGraph runs an interrupted node again from its start
            task = self._suspended[marks["key"]].pop(0)
            task.answers += go_ahead
            return task
        if "step" in marks:
            flow = turn.flow(marks["scope"], parent)
            flow.begin(marks["step"])
            given = [*flow.inputs(marks["name"], marks.get("send"), read), *go_ahead]
            tried = marks.get("send", marks.get("handles", marks["name"]))  # a retry, or a node's error handler
            given += filter(None, [turn.failures.get((marks["scope"], marks["step"], tried))])
        if parent:
            marks["in"] = parent.commit.id
        content = {"function": marks["name"], "arguments": masked(self._crew.ledger._mask, arguments)}
        return turn.open[self._record("commit", marks, given, content, mask=False).id]

    def start_tool(self, parent: Task, name: str, call_id: str | None, arguments: object) -> Task:
        # Models reuse their ids, so this finds a call only while it is interrupted or retried, and is no action's id.
        key = fit(f"{parent.commit.id}/{name}/{call_id or ''}")
        marks = {"is": "tool", "node": parent.marks["node"], "name": name, "key": key}
        attempt = Attempt(self._run_id, key, (), values.plain(arguments))
        task = self.start(marks, parent, [], arguments, self._tool_failures.take(attempt))
        self._tool_attempts[task.commit.id] = attempt
        return task

    def fail_unseen_calls(self, node: Task, calls: Iterable[_messages.ToolCall], result: object) -> None:
        """Records the calls that a node answered with an error though no tool failed, as when there is no such tool."""
        seen = set(node.failed_tools)
        for call in calls:
            name = str(call.get("name") or "tool")
            if name not in seen and call["id"] and (error := _messages.error_for(call["id"], result)):
                self.fail(self.start_tool(node, name, call["id"], call.get("args")), error.content)

    def finish(self, task: Task, result: object, effects: Mapping[str, Any]) -> None:
        self._tool_attempts.pop(task.commit.id, None)
        self._end("fulfill", task, {"is": "result", **effects}, result)

    def fail(self, task: Task, error: object) -> None:
        failure = self._end("close_task", task, {"is": "failure"}, "failed", error)
        if (attempt := self._tool_attempts.pop(task.commit.id, None)) and failure:
            self._tool_failures.add(attempt, failure)
        self._errors.append(error)

    def ask(self, task: Task, interrupts: Iterable[Interrupt]) -> None:
        self.interrupted = True
        for interrupt in interrupts:
            if interrupt.id not in self.turn.questions:  # each task above the one that asked sees it too
                marks = {
                    "is": "question",
                    "node": task.marks["node"],
                    "task": task.commit.id,
                    "interrupt": interrupt.id,
                }
                self._record("assert_", marks, [*task.given, *task.results.values()], interrupt.value)

    def pause(self, why: str) -> None:
        self.interrupted = True
        marks: dict[str, Any] = {"is": "pause"}
        if why == "interrupt_after" and self.turn.flow("", None).is_at_end():
            marks["at_end"] = True
        self._record("assert_", marks, self.turn.last.values(), {"paused": why})
        # Another process may close this run, knowing nothing of the graph. An open task shows in the report even then.
        if self._around:
            self._promise()

    def end(self, error: BaseException | None) -> None:
        self._close_open("the graph ended before this did")
        if not self._around:
            how = ("failed", error) if error else ("succeeded", None)
            self._record("close_run", {"is": "end"}, self.turn.last.values(), *how)
            return
        if error and not self._is_recorded(error):  # the caller may catch it before it reaches the run's block
            with self._around._entered():
                for record in self._around._failing(self._crew.agent(""), self._crew.ledger._mask, error):
                    record()
        self._has_ended = True
        self._around._graphs[self._key] = None

    def _is_recorded(self, error: BaseException) -> bool:
        if isinstance(error, asyncio.CancelledError):  # each cancelled node gets an error of its own
            return any(isinstance(other, asyncio.CancelledError) for other in self._errors)
        return any(other is error for other in self._errors)

    def _promise(self) -> None:
        """Records a promise to go on from a breakpoint, unless an open task already stands for that."""
        if not self.turn.open and not self.turn.promise:
            self._record("commit", {"is": "promise"}, self.turn.last.values(), "Go on from the breakpoint")

    def _release(self, verb: str, *args: object) -> None:
        """Ends the promise to go on from a breakpoint, if there is one."""
        if self.turn.promise:
            with reporting("a graph's pause"):
                self._record(verb, {"is": "release"}, self.turn.last.values(), self.turn.promise, *args)

    def _close_open(self, why: str) -> None:
        for task in reversed(list(self.turn.open.values())):
            self._end("close_task", task, {"is": "failure"}, "failed", why, own_words=True)

    def _end(self, verb: str, task: Task, marks: dict[str, Any], *args: object, own_words: bool = False) -> Ref | None:
        if task.commit.id not in self.turn.open:
            return None
        reported = task.marks["is"] == "tool" and not own_words
        source = Source("tool", fit(task.marks["name"])) if reported else None
        marks |= {"node": task.marks["node"], "task": task.commit.id}
        return self._record(verb, marks, [*task.answers, *task.results.values()], task.commit, *args, source=source)

    def _record(
        self,
        verb: str,
        marks: dict[str, Any],
        given: Iterable[Ref],
        *args: object,
        source: Source | None = None,
        mask: bool = True,
    ) -> Ref:
        """The last of `args` is the content."""
        refs = list({ref.id: ref for ref in given}.values())
        while len(groups := in_groups(refs)) > 1:
            join = {"is": "join", "node": marks.get("node", "")}
            refs = [self._record("reason", dict(join), group, f"Joins {len(group)} actions") for group in groups]
        if self._thread is not None:
            marks["thread"] = self._thread
        call: Callable[..., Ref] = getattr(self._crew.agent(marks.get("node", "")), verb)
        content = masked(self._crew.ledger._mask, args[-1]) if mask and args[-1] is not None else args[-1]
        options = {"depends_on": refs, "run_id": self._run_id, "source": source, "metadata": {"langgraph": marks}}
        ref = call(*args[:-1], content, **options)
        self.turn.note(ref, marks, [earlier.id for earlier in (*refs, *args) if isinstance(earlier, Ref)])
        return ref


def _answers(resume: object, questions: Mapping[str, object]) -> dict[str, object]:
    if isinstance(resume, dict) and (by_id := {id: resume[id] for id in questions if id in resume}):
        return by_id
    return dict.fromkeys(questions, resume) if resume is not None and len(questions) == 1 else {}


def _is_humans(input: object) -> bool:
    messages: Any = input.get("messages") if isinstance(input, Mapping) else getattr(input, "messages", None)
    with suppress(Exception):  # a state's messages can be anything
        return convert_to_messages(messages[-1:] if isinstance(messages, list) else [messages])[0].type == "human"
    return False
