"""The bytes that are signed and logged."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import rfc8785

from . import keys

_REFERENCES = ("target_action_id", "original_action_id", "commitment_id", "parent_delegation_id")
_STATED_REFERENCES = ("task_id", "target_action_id", "challenge_id")
HASH_MEMBERS = {
    "ASSERT": "content_hash",
    "CHALLENGE": "reason_hash",
    "REVISE": "new_content_hash",
    "COMMIT": "commitment_hash",
    "DELEGATE": "task_hash",
    "FULFILL": "evidence_hash",
    "REASON": "reasoning_hash",
}

dumps = rfc8785.dumps
_sorted_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True, check_circular=False).encode


@lru_cache(16)
def preamble(origin: str) -> bytes:
    return b"pocc-action/v1\n%b\n" % origin.encode()


def message(action: Mapping[str, Any], origin: str) -> bytes:
    return preamble(origin) + dumps({name: value for name, value in action.items() if name != "signature"})


def sign(action: Mapping[str, Any], key: keys.Key, origin: str) -> bytes:
    """Returns the action as it is logged."""
    return dumps({**action, "signature": key.sign(message(action, origin)).hex()})


def sign_simple(action: dict[str, Any], key: keys.Key, origin: str) -> bytes:
    """Is `sign` for an action with no number and only ASCII names.

    Those are all that RFC 8785 and the standard library write differently, and the library is eight times as quick.
    """
    action["signature"] = None
    head, _, tail = _sorted_json(action).encode().partition(b',"signature":null')
    return b'%b,"signature":"%b"%b' % (head, key.sign(preamble(origin) + head + tail).hex().encode(), tail)


def signed_by(action: Mapping[str, Any], did: str, origin: str) -> bool:
    return keys.verify(keys.public_key(did), message(action, origin), bytes.fromhex(action["signature"]))


def content_hash(action: Mapping[str, Any]) -> Any:
    return (
        action["statement"].get("reason_hash") if "statement" in action else action[HASH_MEMBERS[action["action_type"]]]
    )


def subjects(action: Mapping[str, Any]) -> Iterator[str]:
    """Yields the ids that an action acts on."""
    yield from (action[name] for name in _REFERENCES if name in action)
    statement = action.get("statement", {})
    yield from (statement[name] for name in _STATED_REFERENCES if name in statement)


def references(action: Mapping[str, Any]) -> list[str]:
    return [*subjects(action), *action.get("dependencies", ())]
