"""An action that is being put together, and its signing."""

import logging
import os
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from hmac import digest
from json.encoder import encode_basestring
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from . import _canonical, _times, values
from .keys import Key
from .records import Ref, Reference

if TYPE_CHECKING:
    from .runs import Run

log = logging.getLogger("pocc")

MAX_CONTENT = 8 << 20
# Escapes can make text six times as long, and a request may take 16 MiB.
_MAX_AS_TEXT = 2 << 20
_CHALLENGEABLE = ("ASSERT", "REVISE", "COMMIT")


class Source(NamedTuple):
    """A party with no key, whose words the agent reports."""

    kind: Literal["human", "tool", "system"]
    name: str


class Options(TypedDict, total=False):
    """What any action may have. All of it is permanent, so it is no place for a payload."""

    depends_on: Reference | Iterable[Reference] | None
    run_id: str | None
    source: Source | None
    metadata: Mapping[str, Any] | None
    id: str | None


class Draft:
    __slots__ = ("action", "content", "refs", "run", "simple")

    def __init__(
        self,
        action: dict[str, Any],
        content: object,
        *,
        depends_on: Reference | Iterable[Reference] | None = None,
        run_id: str | None = None,
        source: Source | None = None,
        metadata: Mapping[str, Any] | None = None,
        id: str | None = None,
    ) -> None:
        self.action = action
        self.content = content
        self.refs: list[Reference] = []
        self.run: Run | None = None
        self.simple = True
        if isinstance(depends_on, (Ref, str)):
            action["dependencies"] = [self.refer(depends_on)]
        elif depends_on is not None and (ids := list(dict.fromkeys(map(self.refer, depends_on)))):
            action["dependencies"] = ids
        if run_id is not None:
            action["run_id"] = run_id
        if source is not None:
            action["source"] = {"kind": source[0], "name": source[1]}
        if metadata is not None:
            self.set_free("metadata", metadata)
        if id is not None:
            action["action_id"] = id

    def refer(self, ref: Reference) -> str:
        id = ref.id if isinstance(ref, Ref) else ref
        if not id or not isinstance(id, str):
            raise TypeError(f"a reference is a record or an id, not {ref!r:.80}")
        self.simple &= id.isascii()
        self.refs.append(ref)
        return id

    def set_free(self, name: str, value: object) -> None:
        """Sets a member that may hold any JSON."""
        if value is not None:
            self.action[name], self.simple = values.signable(value), False

    def target(self, ref: Reference, *, can_retry: bool) -> None:
        """Makes a CHALLENGE where PoCC has one, or might, and elsewhere the dispute that fits any target."""
        self.action["target_action_id"] = self.refer(ref)
        if not (ref.type in _CHALLENGEABLE if isinstance(ref, Ref) else can_retry):
            self.dispute()

    @property
    def is_challenge(self) -> bool:
        return "target_action_id" in self.action or self.action.get("statement", {}).get("type") == "dispute"

    def dispute(self) -> None:
        statement = {"type": "dispute", "target_action_id": self.action.pop("target_action_id")}
        self.action |= {"action_type": "ASSERT", "statement": statement}


class Signer:
    """An agent's identity, and the last step before an action is sent."""

    def __init__(self, key: Key, name: str | None, label: str | None, clock: Callable[[], float]) -> None:
        if not isinstance(key, Key):
            raise TypeError("an agent takes a pocc.Key; read a file with Key.load or Key.load_or_create")
        self.key = key
        self.id = name or key.did
        self.label = label
        self.clock = clock

    def sign(self, draft: Draft, origin: str, not_before: int = 0, log_within: int = 0) -> "Sealed":
        action, now, random = draft.action.copy(), int(self.clock() * 1000), os.urandom(42)
        if "action_id" not in action:
            draft.action["action_id"] = action["action_id"] = _uuid7(now, random[32:].hex())
        action["agent_id"] = self.id
        if self.label:
            action["agent_label"] = self.label

        time, final = now if now > not_before else not_before, True
        for ref in draft.refs:
            if isinstance(ref, str):
                final = False
                continue
            if pin := ref.pin:
                action.setdefault("pins", {})[ref.id] = pin
            else:
                final = False
            if ref._time > time:  # agents' clocks differ by more than a tool call takes
                time = ref._time
        action["timestamp"] = _times.spell(time)
        if log_within:
            action["log_by"] = _times.spell(time + log_within)
        if "deadline" in action:
            action["deadline"] = _times.spell_when(action["deadline"], now)

        # A program that has not imported the library has no span.
        if (trace := sys.modules.get("opentelemetry.trace")) and hasattr(trace, "get_current_span"):
            span = trace.get_current_span().get_span_context()
            if span.is_valid:
                action["trace_id"], action["span_id"] = f"{span.trace_id:032x}", f"{span.span_id:016x}"

        content = b""
        if "statement" not in action:
            hashed, content = _store(draft.content, random[:32], action)
            action[_canonical.HASH_MEMBERS[action["action_type"]]] = hashed
        else:
            statement = action["statement"] = action["statement"].copy()
            if draft.content is not None:
                statement["reason_hash"], content = _store(draft.content, random[:32], action)
            action["content_hash"] = sha256(_canonical.dumps(statement)).hexdigest()
        sign = _canonical.sign_simple if draft.simple else _canonical.sign
        return sign(action, self.key, origin), content, time, final


Sealed = tuple[bytes, bytes, int, bool]
"""The action as logged, its content as sent, its time, and whether all its references are pinned."""


def _store(content: object, salt: bytes, action: dict[str, Any]) -> tuple[str, bytes]:
    """Returns the hash of content, and what is sent of it."""
    salted = True
    if type(content) is str and content.isascii():
        text, data = content, content.encode()
    elif isinstance(content, values.Hash):
        return content.hex, b""
    else:
        if isinstance(content, values.Unsalted):
            content, salted = content.value, False
        data = values.encode(content)
        text = "" if isinstance(content, values.BYTES) else data.decode()
    if len(data) > MAX_CONTENT:
        log.warning(
            "action %s has %d bytes of content; over 8 MiB, only its SHA-256 is kept", action["action_id"], len(data)
        )
        return sha256(data).hexdigest(), b""
    if text and len(data) <= _MAX_AS_TEXT:
        name, spelled = b"text", encode_basestring(text).encode()
    else:
        name, spelled = b"base64", b'"%b"' % b64encode(data)
    if not salted:
        return sha256(data).hexdigest(), b'{"%b":%b}' % (name, spelled)
    action["salted"] = True
    return digest(salt, data, "sha256").hex(), b'{"%b":%b,"salt":"%b"}' % (name, spelled, salt.hex().encode())


_VARIANT = {digit: "89ab"[int(digit, 16) & 3] for digit in "0123456789abcdef"}


@lru_cache(4)
def _uuid7_prefix(ms: int) -> str:
    return f"{ms >> 16:08x}-{ms & 0xFFFF:04x}-7"


def _uuid7(ms: int, random: str) -> str:
    return f"{_uuid7_prefix(ms)}{random[:3]}-{_VARIANT[random[3]]}{random[4:7]}-{random[8:]}"


def new_id(clock: Callable[[], float]) -> str:
    return _uuid7(int(clock() * 1000), os.urandom(10).hex())
