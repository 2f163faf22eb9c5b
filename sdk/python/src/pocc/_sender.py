"""One process's part of a spool: the segment that it writes, and the thread that sends."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable

from ._delivery import Delivery
from ._spool import Segment
from .errors import PoccError

_LINGER = 0.05
_LOOK_FOR_ORPHANS = 2
_MAX_PAUSE = 3
# Each holds a file open.
_MAX_ORPHANS = 64


class Sender:
    def __init__(self, delivery: Delivery, report: Callable[[Exception], None]) -> None:
        self._delivery = delivery
        self._report = report
        self._writing = threading.RLock()
        # The thread that is within a write. If it calls again, a signal's handler has interrupted it.
        self._writer: int | None = None
        self._active = Segment.create(delivery.folder)
        self._queue: deque[Segment] = deque()
        self._state = threading.Condition()
        # A flush takes a number, and waits for a pass that began after it and left nothing.
        self._asked = self._passed = self._cleared = 0
        self._closed = False
        self._orphans_at = self._held_at = 0.0
        self._held_pause = _LINGER
        self.error: Exception | None = None
        """Why the last pass failed."""
        self.thread = threading.Thread(target=self._run, name="pocc-sender", daemon=True)
        self.thread.start()

    def write(self, line: bytes) -> None:
        with self._writing:
            if self._closed:
                raise PoccError("this background is closed; make another with ledger.background")
            if self._writer:
                aside = Segment.create(self._delivery.folder)
                aside.append(line)
                self._queue.append(aside)
                return
            try:
                self._writer = threading.get_ident()
                self._active.append(line)
            finally:
                self._writer = None

    def flush(self, timeout: float | None, *, patient: bool = True) -> bool:
        """Unless it is patient, it gives up after one pass."""
        if threading.current_thread() is self.thread:
            raise PoccError("a hook cannot wait for the thread that calls it; flush from another")
        if self._writer == threading.get_ident():
            return False  # the sender would wait for the write that waits for this
        with self._state:
            self._asked = number = self._asked + 1
            self._state.notify_all()
            self._state.wait_for(
                lambda: self._closed or (self._cleared if patient else self._passed) >= number, timeout
            )
            return self._cleared >= number

    def catch_up(self, timeout: float) -> bool:
        """Returns whether all has been sent that can be. In a known outage it does not wait."""
        asked = self._asked
        return not self.error and (self.flush(timeout, patient=False) or (self._passed > asked and not self.error))

    def close(self, timeout: float) -> None:
        with self._writing, self._state:
            self._closed = True
            self._state.notify_all()
        self.thread.join(0 if self._writer == threading.get_ident() else timeout)

    def _run(self) -> None:
        pause = _LINGER
        while not self._closed:
            asked = self._asked
            try:
                clear = self._pass(asked)
                self.error, pause = None, _LINGER
            except Exception as error:  # the lines are still on disk, and the thread must outlive any fault
                clear, self.error = False, error
                pause = min(2 * pause, _MAX_PAUSE)
                self._report(error)
                self._sync()
            with self._state:
                self._passed = asked
                if clear:
                    self._cleared = asked
                self._state.notify_all()
                if self._asked == asked and not self._closed and (self.error or self._active.size < 1 << 18):
                    self._state.wait(random.uniform(pause / 2, pause))
        self._sync()
        with self._writing:
            for segment in [*self._queue, self._active, *filter(None, [self._delivery.held])]:
                segment.release()

    def _pass(self, asked: int) -> bool:
        """Sends all that there is, and returns whether nothing had to be held."""
        delivery, now = self._delivery, time.monotonic()
        self._drain()  # first, so that an outage makes one long segment and not many
        if asked > self._cleared or now >= self._orphans_at:
            self._orphans_at = now + _LOOK_FOR_ORPHANS
            while not self._closed and (orphans := Segment.orphans(delivery.folder, _MAX_ORPHANS)):
                self._queue += orphans
                self._drain()
        if self._active.size:
            fresh = Segment.create(delivery.folder)
            with self._writing:
                self._queue.append(self._active)
                self._active = fresh
            self._drain()
        if not delivery.held:
            self._held_pause = _LINGER
        elif asked > self._passed or now >= self._held_at:
            began = time.monotonic()
            self._queue.append(delivery.held)
            delivery.held = None
            self._drain()
            self._held_pause = min(2 * self._held_pause, _LOOK_FOR_ORPHANS)
            # However much is held, trying it again takes a small share of the time.
            self._held_at = time.monotonic() + max(self._held_pause, 5 * (time.monotonic() - began))
        if delivery.trouble:
            self._report(delivery.trouble)
            delivery.trouble = None
        return not self._queue and not delivery.held

    def _drain(self) -> None:
        while self._queue and not self._closed:
            segment = self._queue[0]
            if segment.done < segment.size:
                self._delivery.next_batch(segment)
            else:
                self._queue.popleft().release()

    def _sync(self) -> None:
        try:
            for segment in [*self._queue, self._active]:
                if segment.done < segment.size:
                    segment.sync()
        except OSError as error:
            self._report(error)
