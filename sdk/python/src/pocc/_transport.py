"""The only code that is written twice.

Every exchange with a ledger is a generator that yields what it needs done. These two drivers do it, one blocking and
one with asyncio, and send back the result.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx

from ._nodes import Node, Ring

T = TypeVar("T")


@dataclass
class Open:
    """Sends a request. The result is a Body, whose response has only its status and headers yet."""

    node: Node
    path: str
    body: bytes | None
    timeout: float

    def request(self, client: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        method, url = "GET" if self.body is None else "POST", self.node.url + self.path
        return client.build_request(method, url, content=self.body, headers=self.node.headers, timeout=self.timeout)


@dataclass
class Body:
    node: Node
    response: httpx.Response
    chunks: Any
    abandoned: bool = False
    """A thread may still be reading it, and will close it."""

    def close(self) -> None:
        if not self.abandoned:
            self.response.close()


@dataclass
class Read:
    """The result is the next part of a body, and empty at its end."""

    body: Body


@dataclass
class Close:
    body: Body


@dataclass
class Sleep:
    seconds: float


@dataclass
class Block:
    """Calls a function that would stall an event loop."""

    function: Callable[[], object]


@dataclass
class Emit:
    """Hands the caller an item."""

    item: Any


Step = Open | Read | Close | Sleep | Block | Emit
Op = Generator[Step, Any, T]


class Transport:
    def __init__(self, ring: Ring) -> None:
        self._ring = ring

    def iterate(self, op: Op[object]) -> Generator[Any, None, None]:
        cursor = _Cursor(op)
        try:
            while step := cursor.advance():
                if isinstance(step, Emit):
                    yield step.item
                    continue
                try:
                    match step:
                        case Open():
                            cursor.opened(_open(step))
                        case Read(body):
                            cursor.result = _read(body)
                        case Close(body):
                            body.close()
                        case Sleep(seconds):
                            time.sleep(seconds)
                        case Block(function):
                            cursor.result = function()
                except httpx.HTTPError as error:
                    cursor.error = _failure(step, error)
        finally:
            for body in cursor.bodies:
                body.close()

    async def aiterate(self, op: Op[object]) -> AsyncGenerator[Any, None]:
        cursor = _Cursor(op)
        try:
            while step := cursor.advance():
                if isinstance(step, Emit):
                    yield step.item
                    continue
                try:
                    match step:
                        case Open(node):
                            client = node.async_client()
                            response = await node.await_(client.send(step.request(client), stream=True))
                            cursor.opened(Body(node, response, response.aiter_bytes()))
                        case Read(body):
                            cursor.result = await body.node.await_(anext(body.chunks, b""))
                        case Close(body):
                            await body.response.aclose()
                        case Sleep(seconds):
                            await asyncio.sleep(seconds)
                        case Block(function):
                            cursor.result = await asyncio.to_thread(function)
                except httpx.HTTPError as error:
                    cursor.error = _failure(step, error)
        finally:
            for body in cursor.bodies:
                await body.response.aclose()

    def run(self, op: Op[T]) -> T:
        results: list[T] = list(self.iterate(_emit_result(op)))
        return results[0]

    async def arun(self, op: Op[T]) -> T:
        results: list[T] = [result async for result in self.aiterate(_emit_result(op))]
        return results[0]

    def close(self) -> None:
        for node in self._ring.nodes:
            node.close()

    async def aclose(self) -> None:
        for node in self._ring.nodes:
            await node.aclose()


def _open(step: Open) -> Body:
    node, client = step.node, step.node.client()

    def send() -> httpx.Response:
        return client.send(step.request(client), stream=True)

    def abandon(late: Future[httpx.Response]) -> None:
        if not late.exception():
            late.result().close()

    response = node.wait(send, abandon)
    return Body(node, response, response.iter_bytes())


def _read(body: Body) -> bytes:
    body.abandoned = not body.node.alone
    chunk: bytes = body.node.wait(lambda: next(body.chunks, b""), lambda _: body.response.close())
    body.abandoned = False
    return chunk


def _failure(step: Step, error: httpx.HTTPError) -> Exception:
    if isinstance(step, Read | Close):
        return step.body.node.failure(error)
    return step.node.failure(error) if isinstance(step, Open) else error


class _Cursor:
    """An exchange under way, and the outcome of its last step."""

    def __init__(self, op: Op[object]) -> None:
        self._op = op
        self.result: object = None
        self.error: Exception | None = None
        self.bodies: list[Body] = []

    def advance(self) -> Step | None:
        result, error, self.result, self.error = self.result, self.error, None, None
        try:
            return self._op.throw(error) if error else self._op.send(result)
        except StopIteration:
            return None

    def opened(self, body: Body) -> None:
        self.bodies = [*(other for other in self.bodies if not other.response.is_closed), body]
        self.result = body


def _emit_result(op: Op[object]) -> Op[None]:
    yield Emit((yield from op))
