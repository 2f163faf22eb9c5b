"""Runs: the ambient `run_id`, and the closing that covers a run's actions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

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

    def _closing(self, agent: Verbs[R], mask: Mask, error: BaseException | None) -> Iterator[Callable[[], R]]:
        """Yields the calls that close the run. Each must have been made before the next is asked for."""
        # A closing by the accused that depended on a challenge would count as the answer to it. A REASON does not.
        while len(groups := in_groups(list(self._last.values()))) > 1 or not self._challenges.isdisjoint(self._last):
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
