"""Runs: the ambient `run_id`, and the closing that covers a run's actions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from .drafts import Draft
from .masking import Mask, masked
from .records import Ref, Reference
from .verbs import Verbs

R = TypeVar("R")

# The ledger takes 256 dependencies, but with pins and long ids that many would pass its limit on size.
_JOIN_BYTES = 40_000
_MAX_DEPENDENCIES = 256

_current: ContextVar[tuple["Run", ...]] = ContextVar("pocc.runs", default=())


class Run:
    """A job under way. Its `id` is the `run_id` of all that is recorded inside it."""

    def __init__(self, id: str, origin: str) -> None:
        self.id = id
        self._origin = origin
        self._last: dict[str, Ref] = {}

    def _add(self, ref: Ref, references: Iterable[Reference]) -> None:
        self._last[ref.id] = ref
        for earlier in references:
            self._last.pop(earlier if isinstance(earlier, str) else earlier.id, None)

    @contextmanager
    def _entered(self) -> Iterator[None]:
        token = _current.set((self, *_current.get()))
        try:
            yield
        finally:
            _current.reset(token)

    def _closing(self, agent: Verbs[R], mask: Mask, error: BaseException | None) -> Iterator[Callable[[], R]]:
        """Yields the calls that close the run. Each must have been made before the next is asked for."""
        while len(groups := in_groups(list(self._last.values()))) > 1:
            for group in groups:
                yield partial(agent.reason, f"Joins {len(group)} of the run's last actions", depends_on=group)
        if error is None or (isinstance(error, SystemExit) and not error.code):
            yield partial(agent.close_run, "succeeded", depends_on=groups[0])
        else:
            yield partial(agent.close_run, "failed", masked(mask, error), depends_on=groups[0])

    def __repr__(self) -> str:
        return f"<Run {self.id}>"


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
