"""The only code that is written twice.

Every exchange with a ledger is a generator that yields what it needs done. These two drivers do it, one blocking and
one with asyncio, and send back the result.
"""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncGenerator, Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx

from .errors import ConfigError, UnreachableError

T = TypeVar("T")


@dataclass
class Open:
    """Sends a request. The result is a Body, whose response has only its status and headers yet."""

    path: str
    body: bytes | None
    timeout: float


@dataclass
class Body:
    response: httpx.Response
    chunks: Any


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
    def __init__(self, url: str, token: str, ca_cert: str | os.PathLike[str] | None) -> None:
        try:
            base = httpx.URL(url.strip().rstrip("/") + "/")
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host or base.query or base.fragment or base.userinfo:
            raise ConfigError("the ledger's URL must be like http://127.0.0.1:8420 or https://ledger.example.com/prod")
        token = token.removeprefix("\ufeff").strip()
        if not all("!" <= character <= "~" for character in token):
            raise ConfigError("the token holds a space or a character beyond ASCII; it is one word that begins pocc_")
        try:
            secure = base.scheme == "https"  # loading the system's certificates is slow
            tls = ssl.create_default_context(cafile=ca_cert) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        except OSError as error:
            raise ConfigError(f"{ca_cert}: not a readable PEM file of certificates: {error}") from error
        self.url = str(base)
        self._settings: dict[str, Any] = {
            "headers": {"Authorization": f"Bearer {token}"} if token else {},
            "verify": tls,
            "follow_redirects": False,  # the token and the actions go to the address that was named, or nowhere
            "trust_env": base.host not in ("localhost", "127.0.0.1", "::1"),  # a proxy's loopback is not ours
        }
        self._clients: dict[int, httpx.Client] = {}
        self._async_clients: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    def _client(self) -> httpx.Client:
        pid = os.getpid()  # a forked child must not use its parent's connections
        return self._clients.get(pid) or self._clients.setdefault(pid, httpx.Client(**self._settings))

    def _async_client(self) -> httpx.AsyncClient:
        loop = asyncio.get_running_loop()  # a connection belongs to one loop
        if loop not in self._async_clients:
            for ended in [other for other in list(self._async_clients) if other.is_closed()]:
                self._async_clients.pop(ended, None)
            self._async_clients[loop] = httpx.AsyncClient(**self._settings)
        return self._async_clients[loop]

    def _request(self, client: httpx.Client | httpx.AsyncClient, step: Open) -> httpx.Request:
        method = "GET" if step.body is None else "POST"
        return client.build_request(method, self.url + step.path, content=step.body, timeout=step.timeout)

    def _failure(self, error: httpx.HTTPError) -> Exception:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return ConfigError(f"the certificate of {self.url} is not trusted; name its authority in ca_cert: {error}")
        return UnreachableError(f"no answer from {self.url} ({error!r}); is `poccd serve` running there?")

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
                            response = self._client().send(self._request(self._client(), step), stream=True)
                            cursor.opened(Body(response, response.iter_bytes()))
                        case Read(body):
                            cursor.result = next(body.chunks, b"")
                        case Close(body):
                            body.response.close()
                        case Sleep(seconds):
                            time.sleep(seconds)
                        case Block(function):
                            cursor.result = function()
                except httpx.HTTPError as error:
                    cursor.error = self._failure(error)
        finally:
            for response in cursor.responses:
                response.close()

    async def aiterate(self, op: Op[object]) -> AsyncGenerator[Any, None]:
        cursor, client = _Cursor(op), self._async_client()
        try:
            while step := cursor.advance():
                if isinstance(step, Emit):
                    yield step.item
                    continue
                try:
                    match step:
                        case Open():
                            response = await client.send(self._request(client, step), stream=True)
                            cursor.opened(Body(response, response.aiter_bytes()))
                        case Read(body):
                            cursor.result = await anext(body.chunks, b"")
                        case Close(body):
                            await body.response.aclose()
                        case Sleep(seconds):
                            await asyncio.sleep(seconds)
                        case Block(function):
                            cursor.result = await asyncio.to_thread(function)
                except httpx.HTTPError as error:
                    cursor.error = self._failure(error)
        finally:
            for response in cursor.responses:
                await response.aclose()

    def run(self, op: Op[T]) -> T:
        results: list[T] = list(self.iterate(_emit_result(op)))
        return results[0]

    async def arun(self, op: Op[T]) -> T:
        results: list[T] = [result async for result in self.aiterate(_emit_result(op))]
        return results[0]

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()

    async def aclose(self) -> None:
        self.close()
        if client := self._async_clients.pop(asyncio.get_running_loop(), None):
            await client.aclose()


class _Cursor:
    """An exchange under way, and the outcome of its last step."""

    def __init__(self, op: Op[object]) -> None:
        self._op = op
        self.result: object = None
        self.error: Exception | None = None
        self.responses: list[httpx.Response] = []

    def advance(self) -> Step | None:
        result, error, self.result, self.error = self.result, self.error, None, None
        try:
            return self._op.throw(error) if error else self._op.send(result)
        except StopIteration:
            return None

    def opened(self, body: Body) -> None:
        self.responses = [*(response for response in self.responses if not response.is_closed), body.response]
        self.result = body


def _emit_result(op: Op[object]) -> Op[None]:
    yield Emit((yield from op))
