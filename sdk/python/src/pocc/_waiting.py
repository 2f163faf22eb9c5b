"""Waits that end when their node fails a probe, which tells a frozen node from a slow call."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, TypeVar

import httpx

T = TypeVar("T")
Probe = Callable[[], Future[bool]]

# How long a call waits before its node is probed, and how long the probe may take.
PROBE_TIME = 0.5
_UNREADY = "the node is silent and fails /readyz"


def in_thread(function: Callable[[], T]) -> Future[T]:
    """An executor would not do: its threads hold up the exit, and it takes no work during one."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    try:
        threading.Thread(target=work, name="pocc-wait", daemon=True).start()
    except RuntimeError:  # some Pythons start no thread during an exit
        work()
    return future


def watched(work: Future[T], probe: Probe, abandon: Callable[[Future[T]], object]) -> T:
    """A blocking call cannot be interrupted. If this raises, it is left to its thread, and `abandon` follows it."""
    try:
        while not wait([work], PROBE_TIME).done:
            ready = probe()
            either: list[Future[Any]] = [work, ready]
            wait(either, PROBE_TIME, FIRST_COMPLETED)
            if not work.done() and not (ready.done() and ready.result()):
                raise httpx.ReadTimeout(_UNREADY)
        return work.result()
    except BaseException:
        work.add_done_callback(abandon)
        raise


async def awatched(work: Awaitable[T], probe: Probe) -> T:
    async def watch() -> None:
        while True:
            await asyncio.sleep(PROBE_TIME)
            ready = probe()
            await asyncio.wait([asyncio.wrap_future(ready)], timeout=PROBE_TIME)
            if not (ready.done() and ready.result()):
                return limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watcher = asyncio.create_task(watch())
            try:
                return await work
            finally:
                watcher.cancel()
    except TimeoutError:
        raise httpx.ReadTimeout(_UNREADY) from None
