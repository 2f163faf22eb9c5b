"""Holds a client to one ledger, and to one history of it."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

from . import _http, _merkle, proofs
from ._transport import Op, Transport
from .checkpoint import Checkpoint
from .errors import ConfigError, EvidenceError, InconsistentError, RefusedError, UnreachableError, well_formed
from .policy import Policy
from .records import Record

_WHOLE_NOTE = re.compile(r"(?:.+\n){3,}\n(?:— .+\n)+".encode())


class Session:
    def __init__(self, transport: Transport, policy: Policy | None, since: str | None) -> None:
        self.transport = transport
        self.policy = policy
        self.origin = policy.origins[0] if policy and len(policy.origins) == 1 else ""
        self.newest: Checkpoint | None = None
        self._since = since
        self._connected = False
        self._lock = threading.Lock()
        self.open: Callable[[str], Checkpoint] = lru_cache(64)(self._open)

    @property
    def witnessed(self) -> bool | None:
        """The `witnessed` parameter of a request."""
        return True if self.policy and self.policy.has_quorum else None

    def connect(self, http: _http.Http) -> Op[None]:
        """Shows a wrong key or a rollback before anything is sent to be logged."""
        if self._connected:
            return
        if not self.origin:
            info = yield from http.get("v1/ledger")
            with well_formed():
                self.policy = self.policy or _first_use(info["log_key"])
                if info["origin"] not in self.policy.origins:
                    raise EvidenceError(f"this is the ledger {info['origin']!r}, which the policy does not trust")
                self.origin = info["origin"]
        if self._since and not self.newest:
            self.newest = self.open(self._since)
        yield from self.refresh(http, witnessed=False)
        self._connected = True

    def refresh(self, http: _http.Http, *, witnessed: bool) -> Op[Checkpoint]:
        before = self.newest
        path = _http.path("checkpoint", params={"witnessed": self.witnessed if witnessed else None})
        note = yield from http.persist(lambda node: http.once(node, path))
        if not _WHOLE_NOTE.fullmatch(note):  # a proxy's page, or a body that was cut, is no evidence
            raise UnreachableError(f"the answer is not a whole checkpoint, so check the URL: {note[:60]!r}", 200)
        checkpoint = self.open(note.decode(errors="replace"))
        yield from self.accept(http, before, checkpoint, witnessed=witnessed)
        return checkpoint

    def _open(self, note: str) -> Checkpoint:
        assert self.policy
        # What the log alone has signed can show a fork too, so the quorum comes last.
        checkpoint = self.policy.without_quorum().open(note)
        if checkpoint.origin != self.origin:
            raise EvidenceError(f"the checkpoint is of the log {checkpoint.origin!r}, not of {self.origin!r}")
        if checkpoint.size == 0:
            raise EvidenceError("the checkpoint is of an empty log, but a ledger always holds its genesis")
        return checkpoint

    def prove(
        self, http: _http.Http, before: Checkpoint | None, checkpoint: Checkpoint, records: Sequence[Record]
    ) -> Op[None]:
        roots = {record.index: proofs.check_inclusion(record, checkpoint) for record in records}
        yield from self.accept(http, before, checkpoint, roots)

    def accept(
        self,
        http: _http.Http,
        before: Checkpoint | None,
        checkpoint: Checkpoint,
        roots: dict[int, bytes | None] | None = None,
        *,
        witnessed: bool = True,
    ) -> Op[None]:
        """Takes the checkpoint of an answer.

        `before` was the newest when the request was sent. `roots` are those that the answer's proofs show its tree to
        have had, by size; for a lone writer they spare a request.
        """
        if before and checkpoint.size < before.size:  # answers overtake each other, but none predates its request
            yield from _refuse_older(http, before, checkpoint)
        while True:
            seen = self.newest
            if seen and (roots or {}).get(seen.size) != seen.root:
                yield from _check_consistent(http, seen, checkpoint)
            if seen and checkpoint.size <= seen.size:
                break
            with self._lock:  # two that extend the same checkpoint need not agree with each other
                if self.newest is seen:
                    self.newest = checkpoint
                    break
        if witnessed and self.policy:
            self.policy.check_quorum(checkpoint)


def _first_use(log_key: str) -> Policy:
    try:
        (vkey,) = log_key.split()
        return Policy(f"log {vkey}\nquorum none")
    except ConfigError as error:
        raise EvidenceError(f"the ledger gave no usable log key: {error}") from None


def _refuse_older(http: _http.Http, seen: Checkpoint, offered: Checkpoint) -> Op[None]:
    """Always raises. Either the ledger has lost entries, or it can still prove them and a cache gave the answer."""
    try:
        yield from _check_consistent(http, seen, offered)
    except InconsistentError:
        raise _inconsistent(seen, offered, f"it had {seen.size} entries, and now has {offered.size}") from None
    raise UnreachableError(
        f"the answer is stale: it is of {offered.size} entries, but the ledger still has {seen.size}; "
        "keep any cache on the way from storing its answers",
        200,
    )


def _check_consistent(http: _http.Http, seen: Checkpoint, offered: Checkpoint) -> Op[None]:
    older, newer = sorted((seen, offered), key=lambda checkpoint: checkpoint.size)
    hashes = []
    if older.size < newer.size:
        try:
            answer = yield from http.get(f"v1/proofs/consistency?from={older.size}&to={newer.size}")
        except RefusedError as error:
            if error.code == "bad_request":
                raise _inconsistent(seen, offered, f"it no longer has the {newer.size} entries it signed for") from None
            raise
        with well_formed():
            hashes = _merkle.decode(answer["hashes"])
    if not _merkle.consistent(older.size, older.root, newer.size, newer.root, hashes):
        raise _inconsistent(seen, offered, f"its tree of {newer.size} does not extend its tree of {older.size}")


def _inconsistent(seen: Checkpoint, offered: Checkpoint, why: str) -> InconsistentError:
    return InconsistentError(f"the log is not the one seen before: {why}", seen.note, offered.note)
