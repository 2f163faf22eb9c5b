"""Finds the failure that a call of a task tries again."""

import json
import threading
import weakref
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from .records import Ref

_REMEMBERED = 1024


class Attempt(NamedTuple):
    """One call of a task."""

    run_id: str | None
    name: str
    callee: tuple[object, ...]
    """The function and its `self`. Names cannot tell two lambdas apart, and the arguments leave `self` out."""
    arguments: object
    """As JSON data, taken before the call, and not masked."""

    def key(self) -> bytes:
        parts = [self.run_id, self.name, list(map(id, self.callee)), self.arguments]
        return sha256(json.dumps(parts, sort_keys=True).encode()).digest()


class Failures:
    """An agent's latest failures that have not been tried again."""

    def __init__(self) -> None:
        self._by_key: dict[bytes, tuple[Ref, list[Callable[[], object]]]] = {}
        self._lock = threading.Lock()

    def add(self, attempt: Attempt, failure: Ref) -> None:
        if attempt.run_id is None:
            return
        key, callee = attempt.key(), list(map(_reference, attempt.callee))
        with self._lock:
            self._by_key[key] = failure, callee
            if len(self._by_key) > _REMEMBERED:
                del self._by_key[next(iter(self._by_key))]

    def take(self, attempt: Attempt) -> Ref | None:
        """Returns the last failure of the same call, and forgets it."""
        if not self._by_key or attempt.run_id is None:
            return None
        key = attempt.key()
        with self._lock:
            failure, callee = self._by_key.pop(key, (None, []))
        # A new object can have the id of one that has been freed.
        return failure if all(then() is now for then, now in zip(callee, attempt.callee, strict=False)) else None


def _reference(value: object) -> Callable[[], object]:
    """Refers to a value without keeping it alive, if its type allows that."""
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value
