"""Runs: the ambient `run_id`, and the closing that covers a run's actions."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from .drafts import Draft, new_id
from .masking import Mask, masked
from .records import Ref
from .verbs import Verbs

if TYPE_CHECKING:
    from .agents import BaseAgent

R = TypeVar("R")

# The ledger takes 256 dependencies, but with pins and long ids that many would pass its limit on size.
_JOIN_BYTES = 40_000
_MAX_DEPENDENCIES = 256

_current: ContextVar[tuple["Run", ...]] = ContextVar("pocc.runs", default=())

_REMEMBERED_RUNS = 1024
_left_paused: dict[tuple[str, str], dict[Hashable, Callable[[], bool]]] = {}
"""By origin and run id, the graphs that an earlier block left paused. It lets a later block wait for them too."""
_left_paused_lock = threading.Lock()


class Run:
    """A job under way. Its `id` is the `run_id` of all that is recorded inside it."""

    def __init__(self, id: str, origin: str, closer: "BaseAgent[Any]") -> None:
        self.id = id
        self._origin = origin
        self._closer = closer
        self._last: dict[str, Ref] = {}
        self._challenges: set[str] = set()
        self._is_logged = False
        self._spooled_in: set[object] = set()
        self._opening_id = new_id(closer._signer.clock)
        self._has_ended = False
        self._failure: tuple[BaseException, set[str]] | None = None
        """The error with which the run was last closed as failed, and the run's last actions just after that."""
        self._graphs: dict[Hashable, Callable[[], bool] | None] = {}
        """The graphs called in this block. One that has not ended has a function that says if it is still paused."""

    def _needs_opening(self, author: str, draft: Draft, spool: object = None) -> bool:
        """Says whether an action, sent at once or through a spool, could reach the log before any of the closer's.

        Readers believe that a run has succeeded only from its first author.
        """
        if author == self._closer.id or self._is_logged or spool in self._spooled_in:
            return False
        return not any(isinstance(ref, Ref) and ref.id in self._last for ref in draft.refs)

    def _opening(self, id: str | None = None) -> Draft:
        return Draft({"action_type": "ASSERT"}, "Opens the run", run_id=self.id, id=id)

    def _add(self, ref: Ref, draft: Draft, spool: object = None) -> None:
        self._last[ref.id] = ref
        if spool:
            self._spooled_in.add(spool)
        else:
            self._is_logged = True
        if draft.is_challenge:
            self._challenges.add(ref.id)
        for earlier in draft.refs:
            self._last.pop(earlier if isinstance(earlier, str) else earlier.id, None)

    @contextmanager
    def _entered(self) -> Iterator[None]:
        token = _current.set((self, *_current.get()))
        try:
            yield
        finally:
            _current.reset(token)

    def _ending(self, agent: Verbs[R], mask: Mask, error: BaseException | None) -> Iterator[Callable[[], R]]:
        """Yields the calls that end the run's own block. A run that waits for a graph is left unfinished."""
        self._has_ended = True
        if _is_failure(error):
            yield from self._failing(agent, mask, error)
        elif not self._waits_for_graph():
            yield from self._closing(agent, "succeeded", None)

    def _failing(self, agent: Verbs[R], mask: Mask, error: BaseException | None) -> Iterator[Callable[[], R]]:
        """Yields the calls that close the run as failed, unless there is no failure or it has just been recorded."""
        if error is None or not _is_failure(error):
            return
        if self._failure and self._failure[0] is error and self._failure[1] == self._last.keys():
            return
        yield from self._closing(agent, "failed", masked(mask, error))
        self._failure = error, set(self._last)

    def _waits_for_graph(self) -> bool:
        """Says whether a graph of this block or of an earlier one has yet to end, and notes that for the next."""
        key = self._origin, self.id
        earlier = _left_paused.get(key, {})
        # Another process may have resumed a graph since the earlier block.
        waiting = {graph: paused for graph, paused in earlier.items() if graph not in self._graphs and paused()}
        waiting |= {graph: paused for graph, paused in self._graphs.copy().items() if paused}
        if earlier or waiting:
            with _left_paused_lock:
                _left_paused.pop(key, None)
                if waiting:
                    _left_paused[key] = waiting
                if len(_left_paused) > _REMEMBERED_RUNS:
                    del _left_paused[next(iter(_left_paused))]
        return bool(waiting)

    def _closing(
        self, agent: Verbs[R], outcome: Literal["succeeded", "failed"], reason: object
    ) -> Iterator[Callable[[], R]]:
        """Yields the calls that close the run. Each must have been made before the next is asked for."""
        # A closing by the accused that depended on a challenge would count as the answer to it. A REASON does not.
        while len(groups := in_groups(list(self._last.values()))) > 1 or not self._challenges.isdisjoint(self._last):
            for group in groups:
                yield partial(agent.reason, f"Joins {len(group)} of the run's last actions", depends_on=group)
        yield partial(agent.close_run, outcome, reason, depends_on=groups[0])

    def __repr__(self) -> str:
        return f"<Run {self.id}>"


def enter(id: str, origin: str, agent: "BaseAgent[Any]") -> tuple[Run, Callable[..., Iterator[Callable[[], Any]]]]:
    """Returns the run of a new block, and the method that ends the block.

    A block inside a run of the same id joins that run. It can fail it, but success is for the outer block to record.
    """
    for run in _current.get():
        if run.id == id and run._origin == origin and not run._has_ended:
            return run, run._failing
    run = Run(id, origin, agent)
    return run, run._ending


def _is_failure(error: BaseException | None) -> bool:
    return error is not None and not (isinstance(error, SystemExit) and not error.code)


def in_groups(refs: list[Ref]) -> list[list[Ref]]:
    """Splits references into lists that each fit in one action."""
    groups: list[list[Ref]] = [[]]
    room = _JOIN_BYTES
    for ref in refs:
        size = 2 * len(ref.id.encode()) + 74
        if size > room or len(groups[-1]) == _MAX_DEPENDENCIES:
            groups.append([])
            room = _JOIN_BYTES
        groups[-1].append(ref)
        room -= size
    return groups


def current(origin: str) -> Run | None:
    return next((run for run in _current.get() if run._origin == origin), None)


def place(draft: Draft, origin: str) -> None:
    """Puts a draft in the innermost run on its ledger, unless it names another."""
    for run in _current.get():
        if run._origin == origin and draft.action.setdefault("run_id", run.id) == run.id:
            draft.run = run
            return
