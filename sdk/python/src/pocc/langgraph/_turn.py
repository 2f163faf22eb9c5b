"""One pass through a graph, from an input to its end, across any pauses and processes.

All that is known of it comes from its actions' marks, `metadata.langgraph`. So a process that reads those back from the
ledger is where the one that recorded them was.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..records import Ref
from ._flow import Done, Flow


@dataclass
class Task:
    """A node's or a tool's COMMIT."""

    commit: Ref
    marks: Mapping[str, Any]
    parent: "Task | None"
    answers: list[Ref] = field(default_factory=list)
    results: dict[str, Ref] = field(default_factory=dict)
    """The last of what was done inside it, on which its own end depends."""
    failed_tools: set[str] = field(default_factory=set)
    """The names of the tools that failed inside it, at any depth."""

    @property
    def given(self) -> list[Ref]:
        """What a task that starts inside it depends on."""
        return [self.commit, *self.answers]


class Turn:
    def __init__(self) -> None:
        self.origin: list[Ref] = []
        self.last: dict[str, Ref] = {}
        """The actions that no other refers to."""
        self.open: dict[str, Task] = {}
        self.questions: dict[str, tuple[Ref, str]] = {}
        """Those not answered, by the id of their interrupt, each with the id of its task."""
        self.failures: dict[tuple[str, int, object], Ref] = {}
        """By scope, step, and name or place among Sends."""
        self.paused = False
        """Whether the open tasks wait for someone, and were not just cut off."""
        self.at_breakpoint = False
        """Whether the graph has stopped with nodes yet to run."""
        self.promise: Ref | None = None
        """The graph's open COMMIT to go on from a breakpoint."""
        self.go_ahead: list[Ref] = []
        """What let the graph go on, until its next step is over."""
        self._go_ahead_steps: dict[str, int] = {}
        self._flows: dict[str, Flow] = {}

    def flow(self, scope: str, parent: Task | None) -> Flow:
        if scope not in self._flows:
            self._flows[scope] = Flow(parent.given if parent else self.origin)
        return self._flows[scope]

    def go_ahead_for(self, scope: str, step: int) -> list[Ref]:
        return self.go_ahead if self._go_ahead_steps.setdefault(scope, step) == step else []

    def note(self, ref: Ref, marks: Mapping[str, Any], references: Iterable[str]) -> None:
        task = self.open.get(marks.get("task", ""))
        parent = self.open.get(marks.get("in", "")) or (task and task.parent)
        for id in references:
            self.last.pop(id, None)
            if parent:
                parent.results.pop(id, None)
        self.last[ref.id] = ref
        match marks["is"]:
            case "input":
                self.origin = [ref]
            case "node" | "tool":
                self.open[ref.id] = Task(ref, marks, parent)
                if "step" in marks:
                    self.flow(marks["scope"], parent).begin(marks["step"])
            case "result" | "failure" if task:
                self._end(task, ref, marks)
            case "question":
                self.questions[marks["interrupt"]] = ref, marks["task"]
                self.paused = True
            case "pause":
                self.paused, self.at_breakpoint = True, not marks.get("at_end")
            case "promise":
                self.promise = ref
            case "release":
                self.promise = None
            case "answer":
                self.questions.pop(marks["interrupt"], None)
                self.paused = bool(self.questions)
                if task:
                    task.answers.append(ref)
            case "resume":
                self.paused, self.go_ahead, self._go_ahead_steps = bool(self.questions), [ref], {}
                self.origin, self.at_breakpoint = self.origin or [ref], False
                self.flow("", None).override(ref, marks, mid_step=bool(self.open))
                self.flow("", None).replays = "replays" in marks

    def _end(self, task: Task, ref: Ref, marks: Mapping[str, Any]) -> None:
        del self.open[task.commit.id]
        self.questions = {id: asked for id, asked in self.questions.items() if asked[1] != task.commit.id}
        began = task.marks
        if task.parent:
            task.parent.results[ref.id] = ref
            task.parent.failed_tools |= task.failed_tools
            if began["is"] == "tool" and marks["is"] == "failure":
                task.parent.failed_tools.add(began["name"])
        if "step" not in began:
            return
        if marks["is"] == "failure":
            self.failures[began["scope"], began["step"], began.get("send", began["name"])] = ref
        else:
            done = Done(ref, began["name"], began.get("send"), marks)
            self.flow(began["scope"], task.parent).add(began["step"], done)
