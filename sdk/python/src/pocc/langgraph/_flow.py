"""Who wrote what a node is given, and who sent control to it, within one graph or one call of a subgraph."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..records import Ref
from ._writes import ANY, ROOT


class Done(NamedTuple):
    ref: Ref
    name: str
    send: int | None
    """Its place among its step's Sends, if it was one."""
    effects: Mapping[str, Any]


class Flow:
    """As in LangGraph, what a step writes is seen from the next step on, however early a node of it ends."""

    def __init__(self, origin: list[Ref]) -> None:
        self._origin = origin
        self._done: dict[int, dict[tuple[str, int | None], Done]] = defaultdict(dict)
        self._outside: list[tuple[Ref, Mapping[str, Any]]] = []
        self.replays = False
        """Whether the next step is from an earlier checkpoint."""
        self._rewind()

    def _rewind(self) -> None:
        self.step = -1
        self._writers: dict[str, list[Ref]] = {}
        self._routers: dict[str, list[Ref]] = defaultdict(list)
        self._senders: list[tuple[str, Ref]] = []

    def add(self, step: int, done: Done) -> None:
        self._done[step][done.name, done.send] = done

    def begin(self, step: int) -> None:
        if self.replays or step < self.step:
            first_undone, self.replays = step - self.replays, False  # the fork's own checkpoint takes a step
            self._done = defaultdict(dict, {at: done for at, done in self._done.items() if at < first_undone})
            self._rewind()
        for at in sorted(at for at in self._done if self.step <= at < step) if step > self.step else ():
            self._apply(list(self._done[at].values()))
        self.step = step
        while self._outside:
            ref, effects = self._outside.pop(0)
            for key in effects.get("writes", ()):
                self._writers[key] = [ref]
            for key in effects.get("adds", ()):
                self._writers.setdefault(key, list(self._origin)).append(ref)

    def override(self, ref: Ref, effects: Mapping[str, Any], *, mid_step: bool) -> None:
        """Takes a Command from outside, which comes after all the steps that are over."""
        self._outside.append((ref, effects))
        if mid_step:
            self.begin(self.step)

    def is_at_end(self) -> bool:
        """Says whether the step that has just ended leaves no node to run."""
        step = self._done[self.step].values()
        waiting = self._routers.keys() - {ANY, *(done.name for done in step)}
        return bool(step) and not waiting and not any({"routes", "sends"} & done.effects.keys() for done in step)

    def _apply(self, step: list[Done]) -> None:
        self._routers.pop(ANY, None)
        self._senders = []
        for done in step:
            if done.send is None:
                self._routers.pop(done.name, None)
            for key in done.effects.get("writes", ()):
                self._writers[key] = []
        # This is the order in which LangGraph applies writes, and so numbers Sends.
        for done in sorted(step, key=lambda done: (done.send is not None, done.send or 0, done.name)):
            for key in (*done.effects.get("writes", ()), *done.effects.get("adds", ())):
                self._writers.setdefault(key, list(self._origin)).append(done.ref)
            for target in done.effects.get("routes", ()):
                self._routers[target].append(done.ref)
            for target, count in done.effects.get("sends", ()):
                self._senders += [(target, done.ref)] * count

    def inputs(self, name: str, send: int | None, read: list[str]) -> list[Ref]:
        if send is not None:
            senders = self._senders[send : send + 1]
            if not senders or senders[0][0] != name:
                senders = self._senders
            return [ref for target, ref in senders if target == name] or self._origin
        keys = [ROOT] if ROOT in self._writers else read
        writers = [ref for key in keys for ref in self._writers.get(key, self._origin)]
        return [*self._routers.get(name, ()), *self._routers.get(ANY, ()), *writers] or self._origin
