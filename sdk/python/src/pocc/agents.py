"""Agents that wait for the ledger's proof, blocking or async, and what all agents share."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from . import _append, _tasks, _times, runs
from ._retries import Failures
from ._transport import Block, Op
from .drafts import Draft, Signer, Source, new_id
from .errors import RefusedError, well_formed
from .masking import Mask
from .records import Record, Signed, Spooled
from .verbs import Verbs

if TYPE_CHECKING:
    from .ledger import Connection

R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


class BaseAgent(Verbs[R]):
    def __init__(self, ledger: "Connection", signer: Signer, mask: Mask) -> None:
        self._ledger = ledger
        self._signer = signer
        self._mask = mask
        self._failures = Failures()

    @abstractmethod
    def _wrap(self, recorded: _tasks.Recorded) -> Callable[..., Any]: ...

    @overload
    def task(self, function: F, /, *, name: str | None = None, source: Source | None = None) -> F: ...
    @overload
    def task(self, /, *, name: str | None = None, source: Source | None = None) -> Callable[[F], F]: ...
    def task(self, function: Any = None, /, *, name: str | None = None, source: Source | None = None) -> Any:
        """Records each call as a COMMIT, and then a FULFILL with its result or a failure with its error.

        If the COMMIT cannot be recorded, the function is not called. `source` says whose words the result is.
        """
        if function is None:
            return partial(self.task, name=name, source=source)
        return self._wrap(_tasks.Recorded(function, self, self._mask, self._failures, name, source))

    def _origin(self) -> str:
        return self._ledger._session.origin

    def _append(self, draft: Draft) -> Op[Record]:
        session, http = self._ledger._session, self._ledger._http
        yield from session.connect(http)
        runs.place(draft, session.origin)
        if draft.run and draft.run._needs_opening(self.id, draft):
            yield from draft.run._closer._open(draft.run)
        spools = {ref._background for ref in draft.refs if isinstance(ref, Spooled)}
        # A reference can teach three things, each once: that it is still in a spool, that it is dated later, and that
        # it takes a dispute. A refused action left nothing behind, so signing another is safe.
        not_before = 0
        while True:
            action = Signed(*self._signer.sign(draft, session.origin, not_before)[:2])
            try:
                (record,) = yield from _append.append(session, http, [action], batch=False)
                break
            except RefusedError as error:
                if error.code == "unknown_reference" and spools:
                    yield Block(partial(spools.pop().flush, http.retry_for))
                elif error.code == "timestamp_order" and not not_before:
                    with well_formed():
                        not_before = _times.parse(error.problem["not_before"])
                elif error.code == "invalid_transition" and action.type == "CHALLENGE":
                    draft.dispute()
                else:
                    raise
        if draft.run:
            draft.run._add(record, draft)
        return record

    def _open(self, run: runs.Run) -> Op[None]:
        """Logs the first action of a run that this agent is to close."""
        try:
            yield from self._append(run._opening(run._opening_id))
        except RefusedError as error:
            if error.code != "id_conflict":  # another thread or task has just logged it
                raise


class SyncAgent(BaseAgent[R]):
    @contextmanager
    def run(self, id: str | None = None) -> Iterator[runs.Run]:
        """Puts all that this ledger's agents record inside it in one run, and ends that with `run.close`."""
        run, leave = runs.enter(id or new_id(self._signer.clock), self._ledger._known_origin(), self)
        failure = None
        with run._entered():
            try:
                yield run
            except BaseException as error:
                failure = error
                raise
            finally:
                with _tasks.reporting(f"the run {run.id}") if failure else nullcontext():
                    for record in leave(self, self._mask, failure):
                        record()


class Agent(SyncAgent[Record]):
    """Records with one key. Each call returns once the ledger's proof has been verified. It is safe across threads."""

    def _record(self, draft: Draft) -> Record:
        return self._ledger._session.transport.run(self._append(draft))

    def _wrap(self, recorded: _tasks.Recorded) -> Callable[..., Any]:
        if recorded.is_async:
            return recorded.awaiting(self._origin, asyncio.to_thread)
        return recorded.blocking(self._origin)


class AsyncAgent(BaseAgent[Coroutine[Any, Any, Record]]):
    """Is `Agent` for asyncio."""

    def _record(self, draft: Draft) -> Coroutine[Any, Any, Record]:
        return self._ledger._session.transport.arun(self._append(draft))

    def _wrap(self, recorded: _tasks.Recorded) -> Callable[..., Any]:
        if not recorded.is_async:
            raise TypeError(f"{recorded.name} is not async; record it with an agent of a Ledger or of a background")
        return recorded.awaiting(self._origin, lambda call: cast(Awaitable[Record], call()))

    @asynccontextmanager
    async def run(self, id: str | None = None) -> AsyncIterator[runs.Run]:
        """Puts all that this ledger's agents record inside it in one run, and ends that with `run.close`."""
        session = self._ledger._session
        await session.transport.arun(session.connect(self._ledger._http))
        run, leave = runs.enter(id or new_id(self._signer.clock), session.origin, self)
        failure = None
        with run._entered():
            try:
                yield run
            except BaseException as error:
                failure = error
                raise
            finally:
                with _tasks.reporting(f"the run {run.id}") if failure else nullcontext():
                    for record in leave(self, self._mask, failure):
                        await record()
