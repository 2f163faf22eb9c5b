"""The files of a spool folder.

A segment is JSON Lines of submissions. Its owner holds a lock on it, which the system releases when that process ends,
however it ends. So a segment that can be locked has no owner, and is anyone's to deliver.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

if sys.platform != "win32":
    import fcntl

_BATCH_LINES = 1000
_BATCH_BYTES = 2 << 20
PATTERN = "python-*.jsonl"

_held: set["Segment"] = set()
_holding = threading.RLock()


class Batch(NamedTuple):
    offset: int
    lines: list[bytes]
    """Each with its line end, but for a torn one."""


class Segment:
    def __init__(self, path: Path, fd: int) -> None:
        self.path = path
        self._fd = fd
        self.size = os.fstat(fd).st_size
        self.done = 0
        """How much of it has been dealt with. After a crash all is sent again, which the ledger takes as duplicates."""

    @staticmethod
    def create(folder: Path) -> "Segment":
        while True:  # another process may find it before it is locked, and delete it as empty
            path = folder / f"python-{time.time_ns():020d}-{os.urandom(4).hex()}.jsonl"
            if segment := Segment._lock(path, os.O_CREAT | os.O_EXCL):
                return segment

    @staticmethod
    def orphans(folder: Path, limit: int) -> list["Segment"]:
        found: list[Segment] = []
        for path in sorted(folder.glob(PATTERN)):
            with suppress(FileNotFoundError, PermissionError):  # delivered by now, or another user's
                if len(found) < limit and (segment := Segment._lock(path, 0)):
                    found.append(segment)
        return found

    @staticmethod
    def _lock(path: Path, flags: int) -> "Segment | None":
        with _holding:
            fd = os.open(path, os.O_RDWR | flags, 0o600)
            with suppress(BlockingIOError):
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(fd).st_nlink:
                    _held.add(segment := Segment(path, fd))
                    return segment
            os.close(fd)
            return None

    def append(self, data: bytes) -> None:
        """Writes all or nothing, so that a full disk leaves no torn line before the next."""
        try:
            written = os.pwrite(self._fd, data, self.size)
            while written < len(data):
                written += os.pwrite(self._fd, data[written:], self.size + written)
        except BaseException:
            os.ftruncate(self._fd, self.size)
            raise
        self.size += written

    def overwrite(self, offset: int, data: bytes) -> None:
        os.pwrite(self._fd, data, offset)

    def next_batch(self) -> Batch:
        want = _BATCH_BYTES
        while b"\n" not in (data := os.pread(self._fd, want, self.done)) and len(data) == want:
            want *= 2
        if want > _BATCH_BYTES or b"\n" not in data:  # one long line, which may be all that a request has room for
            return Batch(self.done, [data[: data.find(b"\n") + 1 or None]])
        lines = list(islice(BytesIO(data), _BATCH_LINES))
        return Batch(self.done, lines if lines[-1].endswith(b"\n") else lines[:-1])

    def sync(self) -> None:
        os.fsync(self._fd)

    def release(self) -> None:
        """Lets go of it, and deletes it if nothing is left to deliver."""
        if self.done >= self.size:
            self.path.unlink(missing_ok=True)
        with _holding:
            _held.discard(self)
            os.close(self._fd)
            self._fd = -1


def logged_part(line: bytes) -> bytes:
    """Returns the action in a line. Content comes last, and its quotes are escaped, so nothing need be parsed."""
    return line[10 : line.rfind(b',"content":{"')] if line.startswith(b'{"action":') else line[:-1]


def _after_fork() -> None:
    # The child's copies would keep the parent's segments locked after the parent's death.
    for segment in _held:
        os.close(segment._fd)
        segment._fd = -1
    _held.clear()
    _holding.release()


if sys.platform != "win32":
    os.register_at_fork(before=_holding.acquire, after_in_parent=_holding.release, after_in_child=_after_fork)
