"""Requests, their failures and their retries."""

import json
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from ._nodes import Node, Ring
from ._transport import Body, Close, Op, Open, Read, Sleep
from .errors import ConfigError, RefusedError, UnreachableError

T = TypeVar("T")
Failure = RefusedError | UnreachableError

# Above a full page of the largest actions, with content and proofs.
MAX_ANSWER = 96 << 20


def path(template: str, id: str = "", params: Mapping[str, object] | None = None) -> str:
    if "{}" in template and id in ("", ".", ".."):
        raise ValueError(f"{id!r} cannot be an id")
    given = {name: value for name, value in (params or {}).items() if value is not None}
    query = urlencode({name: str(value).lower() if isinstance(value, bool) else value for name, value in given.items()})
    return template.format(quote(id, safe="")) + (query and f"?{query}")


def transient(error: Failure) -> bool:
    return error.status in (0, 408, 429) or error.status >= 500


def node_failed(error: Failure | ConfigError) -> bool:
    """Whether another node might answer better. The only ConfigError of a request is an untrusted certificate."""
    return isinstance(error, ConfigError) or error.status == 0 or error.status >= 500


@dataclass(frozen=True)
class Http:
    ring: Ring
    retry_for: float
    timeout: float

    def open(self, node: Node, path: str, body: bytes | None = None) -> Op[Body]:
        """Tries once, and returns the unread body of a 2xx answer."""
        answer: Body = yield Open(node, path, body, self.timeout)
        response = answer.response
        if response.is_success:
            return answer
        text = yield from _read(answer)
        advice = "no redirect is followed, so give the final URL" if response.is_redirect else "is that a ledger's URL?"
        status = response.status_code
        error: Failure = UnreachableError(f"{response.url} answered {status}; {advice}", status)
        with suppress(ValueError, LookupError, TypeError):
            error = RefusedError(json.loads(text), status)
        with suppress(ValueError):
            error.retry_after = int(response.headers.get("Retry-After", 0))
        raise error

    def once(self, node: Node, path: str, body: bytes | None = None) -> Op[bytes]:
        return (yield from _read((yield from self.open(node, path, body))))

    def round(self, attempt: Callable[[Node], Op[T]]) -> Op[T]:
        """Tries each node at most once, from the one in use, until one is not at fault."""
        nodes = self.ring.from_current()
        answered: Failure | None = None  # which says more than a failed connection
        while True:
            node = nodes.pop(0)
            try:
                return (yield from attempt(node))
            except (RefusedError, UnreachableError, ConfigError) as error:
                if not node_failed(error):
                    raise
                self.ring.leave(node)
                if not isinstance(error, ConfigError) and error.status:
                    answered = error
                if not nodes and answered:
                    raise answered from None
                if not nodes:
                    raise

    def persist(self, attempt: Callable[[Node], Op[T]]) -> Op[T]:
        deadline, pause = time.monotonic() + self.retry_for, 0.02
        while True:
            try:
                return (yield from self.round(attempt))
            except (RefusedError, UnreachableError) as error:
                # The jitter keeps a fleet from returning as one.
                wait = max(error.retry_after, 0) + random.uniform(pause / 2, pause)
                if not transient(error) or time.monotonic() + wait > deadline:
                    raise
            yield Sleep(wait)
            pause = min(2 * pause, 2)

    def get(self, path: str) -> Op[Any]:
        return decode((yield from self.persist(lambda node: self.once(node, path))))


def decode(answer: bytes) -> Any:
    try:
        return json.loads(answer)
    except (ValueError, RecursionError):
        raise UnreachableError(f"the answer is not a ledger's, so check the URL: {answer[:60]!r}", 200) from None


def _read(body: Body) -> Op[bytes]:
    answer = bytearray()
    while chunk := (yield Read(body)):
        answer += chunk
        if len(answer) > MAX_ANSWER:
            yield Close(body)
            raise UnreachableError("the answer is larger than any ledger's, so check the URL", 200)
    return bytes(answer)
