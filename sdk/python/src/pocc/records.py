"""An action at each stage of its life, and references to it."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from . import _times
from .checkpoint import Checkpoint
from .errors import RefusedError

if TYPE_CHECKING:
    from .background import Background

PROOF_HEADER = "c2sp.org/tlog-proof@v1"


class Ref:
    """What it takes to refer to an action exactly: its id, type, time and pin."""

    def __init__(self, id: str, type: str, time: int, pin: str | None) -> None:
        self.id = id
        self.type = type
        self._time = time
        self._pin = pin

    @property
    def pin(self) -> str | None:
        """The SHA-256 of the action as logged, or None while it may yet have to be dated anew."""
        return self._pin

    def dumps(self) -> str:
        """Returns one line for another process, which reads it with `Ref.loads`."""
        pin = self.pin  # before the time, which is final once there is a pin
        members = {"id": self.id, "type": self.type, "timestamp": _times.spell(self._time), "pin": pin}
        return json.dumps({name: value for name, value in members.items() if value}, separators=(",", ":"))

    @staticmethod
    def loads(text: str | bytes) -> "Ref":
        try:
            members = json.loads(text)
            return Ref(members["id"], members.get("type", ""), _times.parse(members["timestamp"]), members.get("pin"))
        except (ValueError, LookupError, TypeError):
            raise ValueError(f"{text!r:.80} is not from Ref.dumps; a bare id can be used as it is") from None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.type} {self.id}>"


Reference = Ref | str


class Spooled(Ref):
    """An action in a spool, which other actions can refer to at once."""

    def __init__(self, id: str, type: str, time: int, logged: bytes | None, background: "Background") -> None:
        self.id = id
        self.type = type
        self._time = time
        self._logged = logged
        self._background = background

    @property
    def pin(self) -> str | None:
        return sha256(self._logged).hexdigest() if self._logged else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Ref.loads, (self.dumps(),)


class Signed(Ref):
    """A signed action, with the content that goes with it."""

    def __init__(self, logged: bytes, content: bytes = b"") -> None:
        self.logged = logged
        """The bytes that the log holds."""
        self.action: Mapping[str, Any] = json.loads(logged)
        self._content = content
        action = self.action
        time = _times.parse(action["timestamp"])
        super().__init__(action["action_id"], action["action_type"], time, sha256(logged).hexdigest())

    @property
    def agent_id(self) -> str:
        return str(self.action["agent_id"])

    @property
    def submission(self) -> bytes:
        """One line, as the ledger and `poccd append` read it."""
        return submission(self.logged, self._content)


def submission(logged: bytes, content: bytes) -> bytes:
    return b'{"action":%b,"content":%b}\n' % (logged, content) if content else logged + b"\n"


class Record(Signed):
    """An action that has been proved to be in the log."""

    checkpoint: Checkpoint
    """The signed tree that holds it."""

    def __init__(self, logged: bytes, item: Mapping[str, Any], inclusion: Sequence[bytes]) -> None:
        super().__init__(logged)
        self.index: int = item["index"]
        self._received_at: str = item["received_at"]
        self.received_at = datetime.fromisoformat(self._received_at)
        self.duplicate = bool(item.get("duplicate"))
        """Whether an append found it in the log already."""
        self.state: Mapping[str, Any] = item.get("state", {})
        """Set by reads. It is the ledger's word, and not part of the proof."""
        self.content_status: str | None = None
        """`stored`, `erased` or `never_stored`, or None if the content was not read."""
        self._data: bytes | None = None
        self._inclusion = inclusion

    @property
    def status(self) -> str | None:
        return self.state.get("status")

    @property
    def data(self) -> bytes:
        """The content, checked against the action's hash. If there is none, RefusedError says why."""
        if self._data is not None:
            return self._data
        if "statement" in self.action and "reason_hash" not in self.action["statement"]:
            return b""
        code, why = {
            "erased": ("content_erased", "was erased"),
            "never_stored": ("content_not_stored", "is not stored"),
        }.get(self.content_status or "", ("forbidden", "was not read; that takes a token with the scope content"))
        raise RefusedError({"code": code, "detail": f"the content of {self.id!r} {why}"})

    @cached_property
    def text(self) -> str:
        return self.data.decode()

    def json(self) -> Any:
        return json.loads(self.data)

    def proof(self) -> str:
        """Returns a proof file, which `verify_proof` and `poccd verify` check offline."""
        entry = b'{"action":%b,"received_at":"%b"}' % (self.logged, self._received_at.encode())
        head = [PROOF_HEADER, f"extra {b64encode(entry).decode()}", f"index {self.index}"]
        return "\n".join([*head, *(b64encode(one).decode() for one in self._inclusion), "", self.checkpoint.note])
