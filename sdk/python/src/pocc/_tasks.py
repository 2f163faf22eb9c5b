"""The decorator that records a call as a task."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from . import runs, values
from ._retries import Attempt, Failures
from .drafts import Source, log
from .masking import Mask, masked
from .records import Ref
from .verbs import Verbs

Call = Callable[[], Any]

_enclosing: ContextVar[tuple[tuple[str, Ref], ...]] = ContextVar("pocc.tasks", default=())


def enclosing(origin: str) -> Ref | None:
    """Returns the COMMIT of the innermost task on a ledger."""
    return next((commit for its_origin, commit in _enclosing.get() if its_origin == origin), None)


@contextmanager
def reporting(what: str) -> Iterator[None]:
    """For what is recorded after the fact, whose failure must not take the place of the caller's result or error."""
    try:
        yield
    except Exception:
        log.exception("the end of %s was not recorded", what)


class Recorded:
    """A function, and the actions that record a call of it."""

    def __init__(
        self,
        function: Callable[..., Any],
        agent: Verbs[Any],
        mask: Mask,
        failures: Failures,
        name: str | None,
        source: Source | None,
    ) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator returns before it has done its work; decorate the function that consumes it")
        self.function, self.agent, self.mask, self.source = function, agent, mask, source
        self._failures = failures
        # Each look-up of a method makes a new object, so a method goes by its parts.
        self._callee = (function.__func__, function.__self__) if inspect.ismethod(function) else (function,)
        self.name = name or getattr(function, "__name__", type(function).__name__)
        self.is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # some built-in functions have none
            self._signature = inspect.signature(lambda *args, **kwargs: None)

    def blocking(self, origin: Callable[[], str]) -> Callable[..., Any]:
        @functools.wraps(self.function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            attempt = self._attempt(origin(), args, kwargs)
            commit = self._commit(origin(), attempt)()
            try:
                with self._inside(origin(), commit):
                    result = self.function(*args, **kwargs)
            except BaseException as error:
                with reporting(f"the task {commit.id}"):
                    self._failures.add(attempt, self._fail(commit, error)())
                raise
            if inspect.iscoroutine(result):  # as from a plain decorator around an async function: nothing has run yet
                return later(attempt, commit, result)
            with reporting(f"the task {commit.id}"):
                self._fulfill(commit, result)()
            return result

        async def later(attempt: Attempt, commit: Ref, coroutine: Awaitable[Any]) -> Any:
            try:
                with self._inside(origin(), commit):
                    result = await coroutine
            except BaseException as error:
                with reporting(f"the task {commit.id}"):
                    self._failures.add(attempt, await asyncio.shield(asyncio.to_thread(self._fail(commit, error))))
                raise
            with reporting(f"the task {commit.id}"):
                await asyncio.shield(asyncio.to_thread(self._fulfill(commit, result)))
            return result

        return wrapper

    def awaiting(self, origin: Callable[[], str], record: Callable[[Call], Awaitable[Any]]) -> Callable[..., Any]:
        @functools.wraps(self.function)
        async def wrapper(*args: Any, **kwargs: Any) -> Any:
            attempt = self._attempt(origin(), args, kwargs)
            # Cancelled halfway through a request, a task would stay open for ever.
            committing = asyncio.ensure_future(record(self._commit(origin(), attempt)))
            try:
                commit = await asyncio.shield(committing)
                with self._inside(origin(), commit):
                    result = await self.function(*args, **kwargs)
            except BaseException as error:
                failure = await asyncio.shield(end(committing, functools.partial(self._fail, error=error)))
                if failure:
                    self._failures.add(attempt, failure)
                raise
            await asyncio.shield(end(committing, functools.partial(self._fulfill, result=result)))
            return result

        async def end(committing: asyncio.Future[Ref], ending: Callable[[Ref], Call]) -> Any:
            await asyncio.wait([committing])
            if not committing.cancelled() and not committing.exception():
                with reporting(f"the task {committing.result().id}"):
                    return await record(ending(committing.result()))
            return None

        return wrapper

    @contextmanager
    def _inside(self, origin: str, commit: Ref) -> Iterator[None]:
        token = _enclosing.set(((origin, commit), *_enclosing.get()))
        try:
            yield
        finally:
            _enclosing.reset(token)

    def _attempt(self, origin: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Attempt:
        # Arguments go by name, since that is how a password among them is known.
        try:
            bound = self._signature.bind_partial(*args, **kwargs).arguments
        except TypeError:  # another decorator may take what the signature does not show
            bound = {"args": args, "kwargs": kwargs}
        arguments = {name: value for name, value in bound.items() if name not in ("self", "cls")}
        callee = (*self._callee, bound.get("self"), bound.get("cls"))
        run = runs.current(origin)
        return Attempt(run.id if run else None, self.name, callee, values.plain(arguments))

    def _commit(self, origin: str, attempt: Attempt) -> Call:
        given = [ref for ref in (enclosing(origin), self._failures.take(attempt)) if ref]
        content = {"function": self.name, "arguments": self.mask(attempt.arguments)}
        return functools.partial(self.agent.commit, content, depends_on=given or None)

    def _fulfill(self, commit: Ref, result: object) -> Call:
        return functools.partial(self.agent.fulfill, commit, masked(self.mask, result), source=self.source)

    def _fail(self, commit: Ref, error: BaseException) -> Call:
        return functools.partial(self.agent.close_task, commit, "failed", masked(self.mask, error), source=self.source)
