"""Recording that never waits for the ledger."""

import atexit
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from . import _spool, _tasks, _times, runs
from ._delivery import Delivery
from ._sender import Sender
from ._textfile import StrPath
from .agents import SyncAgent
from .drafts import Draft, Signer, log
from .errors import ConfigError, PoccError
from .keys import Key
from .records import Spooled, submission
from .refusals import OnRefused, RefusedFile

if TYPE_CHECKING:
    from .ledger import Connection

OnError = Callable[[Exception], object]

_LOG_WITHIN = 30 * 86_400_000
_AT_EXIT = 2
_REPEAT_WARNING = 60

_open: set["Background"] = set()


class Background:
    """A spool folder and the thread that delivers it. Processes may share the folder."""

    def __init__(
        self, ledger: "Connection", spool_dir: StrPath, on_refused: OnRefused | None, on_error: OnError | None
    ) -> None:
        if sys.platform == "win32":
            raise ConfigError("background mode needs POSIX file locks; on Windows use ledger.agent, or WSL")
        self.folder = Path(spool_dir).absolute()
        self._ledger = ledger
        self._origin = ledger._known_origin()
        self._on_refused, self._on_error = on_refused, on_error or self._warn
        self._warned: dict[str, float] = {}
        self._keys: dict[str, list[Key]] = {}
        self._unpinned: WeakValueDictionary[bytes, Spooled] = WeakValueDictionary()
        self._starting = threading.Lock()
        self._sender: Sender | None = None
        self._delivered: bool | None = None
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._start()
        except OSError as error:
            raise ConfigError(f"{self.folder} cannot be a spool folder: {error.strerror}") from error
        _open.add(self)

    def agent(self, key: Key, name: str | None = None, label: str | None = None) -> "BackgroundAgent":
        signer = self._ledger._signer(key, name, label)
        known = self._keys.setdefault(signer.id, [])
        if all(other.did != key.did for other in known):
            known.append(key)
        return BackgroundAgent(self, signer)

    def flush(self, timeout: float | None = None) -> bool:
        """Waits until all that was recorded, here or by a dead process, is proved to be logged or is set aside.

        Returns False if the time ran out first. Nothing is lost then.
        """
        return self._start().flush(timeout) if self._delivered is None else self._delivered

    def close(self, timeout: float = 10) -> bool:
        """Flushes and stops. What is left stays in the folder for the next process, with a warning."""
        return self._close(timeout, patient=True)

    def _close(self, timeout: float, *, patient: bool) -> bool:
        if self._delivered is None:
            sender = self._start()
            self._delivered = sender.flush(timeout, patient=patient)
            sender.close(1)
            _open.discard(self)
            if not self._delivered:
                why = sender.error or "they wait for a reference, a key or more time"
                log.warning(
                    "up to %d actions are left in %s, for the next background there to deliver: %s",
                    *(self._count(), self.folder, why),
                )
        return self._delivered

    def _count(self) -> int:
        count = 0
        for path in self.folder.glob(_spool.PATTERN):
            with suppress(OSError), path.open("rb") as file:
                count += sum(1 for _ in file)
        return count

    def _start(self) -> Sender:
        with self._starting:
            if not self._sender:
                ledger, refused = self._ledger, RefusedFile(self.folder, self._on_refused)
                http = replace(ledger._http, retry_for=0)  # the sender has its own patience
                delivery = Delivery(ledger._session, http, self.folder, refused, self._keys, ledger._clock, self._pin)
                self._sender = Sender(delivery, self._report)
            return self._sender

    def _pin(self, logged: list[bytes]) -> None:
        """An action that might have had to be dated anew can be pinned once it is in the log."""
        for action in logged if self._unpinned else ():
            if ref := self._unpinned.pop(_id_part(action), None):
                ref._time = _times.parse(json.loads(action)["timestamp"])
                ref._logged = action

    def _report(self, error: Exception) -> None:
        try:
            self._on_error(error)
        except Exception:
            log.exception("the on_error hook failed")

    def _warn(self, error: Exception) -> None:
        kind, now = getattr(error, "code", type(error).__name__), time.monotonic()
        if kind not in self._warned or now - self._warned[kind] > _REPEAT_WARNING:
            self._warned[kind] = now
            trace = None if isinstance(error, PoccError | OSError) else error
            log.warning("actions wait in %s, and will be tried again: %s", self.folder, error, exc_info=trace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class BackgroundAgent(SyncAgent[Spooled]):
    """Records with one key. Each call returns once the signed action is in the spool, so it suits async code too."""

    _hears_refusals = False

    def __init__(self, background: Background, signer: Signer) -> None:
        super().__init__(background._ledger, signer, background._ledger._mask)
        self._background = background

    def _record(self, draft: Draft) -> Spooled:
        background, action = self._background, draft.action
        runs.place(draft, background._origin)
        run = draft.run
        # The opening goes through this spool, to arrive first. Another ledger's token might not be allowed to send it.
        if run and run._needs_opening(self.id, draft, background) and run._closer._ledger is self._ledger:
            BackgroundAgent(background, run._closer._signer)._record(run._opening())
        logged, content, time, final = self._signer.sign(draft, background._origin, 0, _LOG_WITHIN)
        # A reference that is not pinned may turn out to be dated later. This action is then signed again, which would
        # break any pin of it.
        ref = Spooled(action["action_id"], action["action_type"], time, logged if final else None, background)
        if not final:
            background._unpinned[_id_part(logged)] = ref
        (background._sender or background._start()).write(submission(logged, content))
        if run:
            run._add(ref, draft, background)
        return ref

    def _wrap(self, recorded: _tasks.Recorded) -> Callable[..., Any]:
        return recorded.awaiting(self._origin, _at_once) if recorded.is_async else recorded.blocking(self._origin)


async def _at_once(call: _tasks.Call) -> Any:
    return call()


def _id_part(logged: bytes) -> bytes:
    return logged[: logged.find(b',"action_type":')]


@atexit.register
def _at_exit() -> None:
    for background in list(_open):
        if background._sender:
            background._close(_AT_EXIT, patient=False)


def _after_fork() -> None:
    # The child has no sender thread, and none of the parent's segments. It starts its own when it first records.
    for background in _open:
        background._sender, background._starting = None, threading.Lock()
        background._ledger._session._lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
