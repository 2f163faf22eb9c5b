"""How any Python value becomes bytes or JSON, without ever raising."""

import base64
import dataclasses
import json
import math
from collections import deque
from collections.abc import Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

BYTES = (bytes, bytearray, memoryview)
_MAX_EXACT = 2**53 - 1
# Python refuses to write or read an integer of over 4,300 digits.
_MAX_PRINTABLE = 10**4300 - 1
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclasses.dataclass(frozen=True)
class Hash:
    """Content that is kept elsewhere, and known by its SHA-256 in lower-case hex."""

    hex: str


@dataclasses.dataclass(frozen=True)
class Unsalted:
    """Content under its plain SHA-256, by which anyone who has it, or can guess it, can find the action."""

    value: object


def mend(text: str) -> str:
    """Joins the halves of a surrogate pair, and replaces a lone half with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: object) -> bytes:
    """Returns the bytes that are stored for content."""
    if isinstance(value, BYTES):
        return bytes(value)
    return (mend(value) if isinstance(value, str) else _compact(plain(value))).encode()


def plain(value: object) -> Any:
    """Returns JSON data for content."""
    return _plain(value, _MAX_PRINTABLE, 100, set())


def signable(value: object) -> Any:
    """Returns JSON data for a signed member, which must mean the same in every language."""
    return _plain(value, _MAX_EXACT, 31, set())


def _plain(value: Any, largest: int, room: int, above: set[int]) -> Any:
    if value is None or value is True or value is False:
        return value
    if isinstance(value, str):
        return mend(str.__str__(value))
    if isinstance(value, int):
        return int(value) if abs(value) <= largest else str(Decimal(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) and abs(value) <= largest else _compact(value)
    if id(value) in above:
        return "[circular]"
    if not room:
        return "[too deep]"
    above.add(id(value))
    try:
        if isinstance(value, Mapping):
            members: dict[str, Any] = {}
            for key, member in value.items():
                name = _plain(key, largest, room - 1, above)
                name = name if isinstance(name, str) else _compact(name)
                while name in members:  # as 1 and "1" would be
                    name += "_"
                members[name] = _plain(member, largest, room - 1, above)
            return members
        if isinstance(value, tuple) and hasattr(value, "_asdict"):  # masking goes by its fields' names
            return _plain(value._asdict(), largest, room, above)
        if isinstance(value, list | tuple | deque | Set):
            items = [_plain(item, largest, room - 1, above) for item in value]
            return sorted(items, key=_compact) if isinstance(value, Set) else items
        return _plain(_simpler(value), largest, room, above)
    except Exception:  # an object's own methods may raise anything
        return f"<{type(value).__qualname__}>"
    finally:
        above.discard(id(value))


def _simpler(value: Any) -> object:
    kind = type(value)
    if isinstance(value, BYTES):
        return {"$bytes": base64.b64encode(bytes(value)).decode()}
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, BaseException):
        return {"error": kind.__name__, "message": str(value)}
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if hasattr(kind, "model_dump"):  # pydantic
        return value.model_dump()
    if hasattr(kind, "tolist"):  # numpy and the like, whose repr leaves elements out
        return value.tolist()
    return repr(value)
