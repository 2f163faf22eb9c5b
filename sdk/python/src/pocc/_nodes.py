"""The servers of one ledger: the connections to each, whether it is ready, and which is in use."""

import asyncio
import os
import random
import ssl
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import httpx

from ._waiting import PROBE_TIME, awatched, in_thread, watched
from .errors import ConfigError, UnreachableError

T = TypeVar("T")
CaCert = str | os.PathLike[str] | None


class Node:
    def __init__(self, url: str, token: str, ca_cert: CaCert, *, alone: bool) -> None:
        try:
            base = httpx.URL(url.strip().rstrip("/") + "/")
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host or base.query or base.fragment or base.userinfo:
            raise ConfigError(
                "the ledger's URL must be like http://127.0.0.1:8420 or https://ledger.example.com/prod,"
                " with commas between several"
            )
        try:
            secure = base.scheme == "https"  # loading the system's certificates is slow
            tls = ssl.create_default_context(cafile=ca_cert) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        except OSError as error:
            raise ConfigError(f"{ca_cert}: not a readable PEM file of certificates: {error}") from error
        self.url, self.alone = str(base), alone
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._settings: dict[str, Any] = {
            "verify": tls,
            "follow_redirects": False,  # the token and the actions go to the address that was named, or nowhere
            "trust_env": base.host not in ("localhost", "127.0.0.1", "::1"),  # a proxy's loopback is not ours
        }
        self._clients: dict[tuple[int, bool], httpx.Client] = {}
        self._async_clients: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}
        self._lock = threading.Lock()
        self._working: dict[Future[Any], int] = {}  # with the process that does the work
        self._probe: tuple[float, Future[bool]] | None = None

    def client(self, *, probing: bool = False) -> httpx.Client:
        # A forked child must not use its parent's connections, nor a probe queue for those of slow calls.
        key = os.getpid(), probing
        return self._clients.get(key) or self._clients.setdefault(key, httpx.Client(**self._settings))

    def async_client(self) -> httpx.AsyncClient:
        loop = asyncio.get_running_loop()  # a connection belongs to one loop
        if loop not in self._async_clients:
            for ended in [other for other in list(self._async_clients) if other.is_closed()]:
                self._async_clients.pop(ended, None)
            self._async_clients[loop] = httpx.AsyncClient(**self._settings)
        return self._async_clients[loop]

    def wait(self, function: Callable[[], T], abandon: Callable[[Future[T]], object]) -> T:
        return function() if self.alone else watched(self._start(function), self._shared_probe, abandon)

    def await_(self, work: Awaitable[T]) -> Awaitable[T]:
        return work if self.alone else awatched(work, self._shared_probe)

    def _start(self, function: Callable[[], T]) -> Future[T]:
        work = in_thread(function)
        self._working[work] = os.getpid()
        work.add_done_callback(self._working.pop)
        return work

    def _shared_probe(self) -> Future[bool]:
        """Starts a probe, or returns the one that all calls share for its time."""
        with self._lock:
            if not self._probe or time.monotonic() - self._probe[0] >= PROBE_TIME:
                self._probe = time.monotonic(), self._start(self._ready)
            return self._probe[1]

    def _ready(self) -> bool:
        """A refusal, as from a proxy that hides the path, says nothing against the node."""
        try:
            return self.client(probing=True).get(self.url + "readyz", timeout=PROBE_TIME).status_code < 500
        except httpx.HTTPError:
            return False

    def failure(self, error: httpx.HTTPError) -> Exception:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return ConfigError(f"the certificate of {self.url} is not trusted; name its authority in ca_cert: {error}")
        return UnreachableError(f"no answer from {self.url} ({error!r}); is `poccd serve` running there?")

    def close(self) -> None:
        pid = os.getpid()
        clients = [client for probing in (False, True) if (client := self._clients.pop((pid, probing), None))]
        working = [work for work, owner in self._working.copy().items() if owner == pid]

        def close() -> None:
            wait(working)  # or an abandoned call could read from whatever gets its descriptor next
            for client in clients:
                client.close()

        if working:
            in_thread(close)
        else:
            close()

    async def aclose(self) -> None:
        self.close()
        if client := self._async_clients.pop(asyncio.get_running_loop(), None):
            await client.aclose()


class Ring:
    def __init__(self, urls: str | Sequence[str], token: str, ca_cert: CaCert) -> None:
        token = token.removeprefix("\ufeff").strip()
        if not all("!" <= character <= "~" for character in token):
            raise ConfigError("the token holds a space or a character beyond ASCII; it is one word that begins pocc_")
        each = (urls if isinstance(urls, str) else ",".join(urls)).strip().removesuffix(",").split(",")
        self.nodes = [Node(url, token, ca_cert, alone=len(each) == 1) for url in each]
        self._at = random.SystemRandom().randrange(len(each))  # a fleet may share a seed
        self._lock = threading.Lock()

    def from_current(self) -> list[Node]:
        at = self._at
        return self.nodes[at:] + self.nodes[:at]

    def leave(self, node: Node) -> None:
        """Moves on from a node, unless another call has done so."""
        with self._lock:
            if self.nodes[self._at] is node:
                self._at = (self._at + 1) % len(self.nodes)
