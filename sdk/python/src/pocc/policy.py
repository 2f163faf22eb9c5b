"""Trust policies: the only source of the keys that evidence is checked against."""

import copy
import re
import time
from collections.abc import Collection
from datetime import timedelta
from typing import Self

from . import _textfile
from .checkpoint import Checkpoint, Note, VerifierKey
from .errors import ConfigError, EvidenceError, NoQuorumError, well_formed

_MAX_CLOCK_ERROR = 300


class Policy:
    """The text of a tlog-policy file: which logs are trusted, and which witnesses must have cosigned."""

    def __init__(self, text: str | bytes) -> None:
        self._logs: list[VerifierKey] = []
        self._witnesses: dict[str, VerifierKey] = {}
        self._groups: dict[str, tuple[int, list[str]]] = {}
        self._quorum = ""
        self._max_age: float | None = None
        for number, line in enumerate(_textfile.lines(text), 1):
            try:
                self._read(line)
            except ConfigError as error:
                raise ConfigError(f"line {number}: {error}") from None
        if not self._logs:
            raise ConfigError('the policy names no log; it needs a line "log VKEY", as in the ledger\'s trust.policy')
        if not self._quorum:
            raise ConfigError('the policy has no quorum line; add "quorum none" to trust the log\'s signature alone')

    @classmethod
    def load(cls, path: _textfile.StrPath) -> Self:
        return _textfile.load(path, cls)

    @property
    def origins(self) -> list[str]:
        return sorted({log.name for log in self._logs})

    @property
    def has_quorum(self) -> bool:
        return self._quorum != "none"

    def without_quorum(self) -> Self:
        """Returns a policy for which the log's own signature is enough."""
        lenient = copy.copy(self)
        lenient._quorum, lenient._max_age = "none", None
        return lenient

    def fresh(self, max_age: float | timedelta) -> Self:
        """Returns a policy that counts only cosignatures at most `max_age` seconds old."""
        if not self.has_quorum:
            raise ConfigError('only witnesses can show that a checkpoint is fresh, and the policy says "quorum none"')
        strict = copy.copy(self)
        strict._max_age = max_age.total_seconds() if isinstance(max_age, timedelta) else max_age
        if not strict._max_age > 0:
            raise ConfigError("max_age must be above 0")
        return strict

    def open(self, note: str) -> Checkpoint:
        """Verifies a checkpoint's signature and quorum, or raises EvidenceError."""
        with well_formed("the checkpoint"):
            claim = Note(note)
        if claim.origin not in self.origins:
            trusted = ", ".join(self.origins)
            raise EvidenceError(f"the checkpoint is of the log {claim.origin!r}, but the policy trusts only {trusted}")
        if not any(claim.signed_by(log) for log in self._logs if log.name == claim.origin):
            raise EvidenceError("the checkpoint is not signed by the log key in the policy")
        seen = {name: at for name, key in self._witnesses.items() if (at := claim.cosigned_at(key))}
        checkpoint = Checkpoint(claim.origin, claim.size, claim.root, seen, note)
        self.check_quorum(checkpoint)
        return checkpoint

    def check_quorum(self, checkpoint: Checkpoint) -> None:
        if not self.has_quorum:
            return
        seen, now, lately = checkpoint.witnesses, int(time.time()), ""
        if self._max_age is not None:
            # A time far ahead is refused too, or one cosignature would stay fresh for years.
            seen = {name: at for name, at in seen.items() if now - self._max_age <= at <= now + _MAX_CLOCK_ERROR}
            lately = f" in the last {self._max_age:g} seconds"
        if not self._met(self._quorum, seen):
            who = ", ".join(seen) or "no witness"
            raise NoQuorumError(f"the quorum {self._quorum!r} is not met: {who} has seen the checkpoint{lately}")

    def _met(self, name: str, seen: Collection[str]) -> bool:
        if name in self._witnesses:
            return name in seen
        threshold, members = self._groups[name]
        return sum(self._met(member, seen) for member in members) >= threshold

    def _read(self, line: str) -> None:
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", line):
            raise ConfigError("holds a control character; save the policy as UTF-8 with LF or CRLF line ends")
        if not line or line.startswith("#"):
            return
        match re.split(r"[ \t]+", line):
            case ["log", vkey] | ["log", vkey, _]:
                self._logs.append(self._trust("log", vkey))
            case ["witness", name, vkey] | ["witness", name, vkey, _]:
                self._witnesses[self._unused(name)] = self._trust("witness", vkey)
            case ["group", name, threshold, *members] if members:
                self._groups[self._unused(name)] = self._group(threshold, members)
            case ["quorum", _] if self._quorum:
                raise ConfigError("a second quorum line; keep one")
            case ["quorum", name]:
                self._quorum = name if name == "none" else self._defined(name)
            case _:
                raise ConfigError(
                    f'{line[:40]!r} is not "log VKEY [URL]", "witness NAME VKEY [URL]", '
                    '"group NAME THRESHOLD MEMBER...", "quorum NAME" or a whole-line # comment'
                )

    def _trust(self, role: str, vkey: str) -> VerifierKey:
        key = VerifierKey.parse(role, vkey)
        if any(key.public == other.public for other in [*self._logs, *self._witnesses.values()]):
            raise ConfigError("an earlier line has the same public key; a key counts once")
        return key

    def _group(self, threshold: str, members: list[str]) -> tuple[int, list[str]]:
        grouped = [member for _, group in self._groups.values() for member in group]
        for member in members:
            if self._defined(member) in grouped:
                raise ConfigError(f"{member!r} is already a member of a group; it counts once")
            grouped.append(member)
        counts = {"any": 1, "all": len(members)} | {str(n): n for n in range(1, len(members) + 1)}
        if threshold not in counts:
            raise ConfigError(f"the threshold {threshold!r} must be any, all, or a number from 1 to {len(members)}")
        return counts[threshold], members

    def _unused(self, name: str) -> str:
        if name == "none" or name in self._witnesses or name in self._groups:
            raise ConfigError(f"the name {name!r} is taken")
        return name

    def _defined(self, name: str) -> str:
        if name not in self._witnesses and name not in self._groups:
            raise ConfigError(f"no witness or group called {name!r} stands above this line")
        return name
