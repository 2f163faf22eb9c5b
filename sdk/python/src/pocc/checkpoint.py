"""Signed notes: tlog-checkpoint and tlog-cosignature."""

import re
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from . import _merkle, keys
from .errors import ConfigError, EvidenceError

ED25519, COSIGNATURE = 1, 4
_OTHER_TYPES = {2: "an ECDSA", 5: "an RFC 6962", 6: "an ML-DSA-44"}
_NOTE = re.compile(r"(([^\x00-\x1f]+)\n(0|[1-9][0-9]{0,18})\n(\S{44})\n(?:[^\x00-\x1f]+\n)*)\n((?:— \S+ \S+\n){1,100})")


@dataclass(frozen=True)
class Checkpoint:
    """A tree head that the log has signed."""

    origin: str
    size: int
    root: bytes
    witnesses: Mapping[str, int]
    """When each of the policy's witnesses cosigned it, in Unix seconds."""
    note: str


@dataclass(frozen=True)
class VerifierKey:
    name: str
    id: bytes
    public: bytes

    @classmethod
    def parse(cls, role: str, vkey: str) -> "VerifierKey":
        try:
            name, given_id, encoded = vkey.split("+", 2)
            typed = b64decode(encoded, validate=True)
            kind, public = typed[0], typed[1:]
        except (ValueError, IndexError):
            raise ConfigError(f"the {role} key is not a whole verifier key, NAME+ID+BASE64") from None
        if kind not in (ED25519, COSIGNATURE):
            found = _OTHER_TYPES.get(kind, "an unknown type of")
            raise ConfigError(f"{name} has {found} key, and this SDK checks only Ed25519; use `poccd verify`")
        if role == "log" and kind == COSIGNATURE:
            raise ConfigError("the log key is a witness's, which makes only cosignatures")
        if given_id.lower() != _key_id(name, kind, public).hex():
            raise ConfigError(f"the {role} key's id does not fit its name and key; copy the whole verifier key again")
        if not keys.is_sound(public):
            raise ConfigError(f"the {role} key is not a sound Ed25519 public key")
        return cls(name, _key_id(name, ED25519 if role == "log" else COSIGNATURE, public), public)


def _key_id(name: str, kind: int, public: bytes) -> bytes:
    return sha256(name.encode() + bytes([10, kind]) + public).digest()[:4]


class Note:
    """What a checkpoint claims, before any signature is checked."""

    def __init__(self, note: str) -> None:
        if not (parts := _NOTE.fullmatch(note)):
            raise EvidenceError("not a checkpoint: that is an origin, a size, a root, an empty line and signatures")
        self._text = parts[1].encode()
        self.origin, self.size, self.root = parts[2], int(parts[3]), _merkle.decode([parts[4]])[0]
        self._signatures: dict[tuple[str, bytes], bytes] = {}
        for line in parts[5].splitlines():
            _, name, encoded = line.split(" ")
            signature = b64decode(encoded, validate=True)
            self._signatures.setdefault((name, signature[:4]), signature[4:])

    def signed_by(self, key: VerifierKey) -> bool:
        signature = self._signatures.get((key.name, key.id))
        if signature is not None:
            _check(key, self._text, signature)
        return signature is not None

    def cosigned_at(self, key: VerifierKey) -> int:
        """Returns 0 if the witness has not cosigned."""
        signature = self._signatures.get((key.name, key.id))
        if signature is None:
            return 0
        time = int.from_bytes(signature[:8])
        _check(key, b"cosignature/v1\ntime %d\n%b" % (time, self._text), signature[8:])
        return time


def _check(key: VerifierKey, message: bytes, signature: bytes) -> None:
    if not keys.verify(key.public, message, signature):
        raise EvidenceError(f"the checkpoint was altered: the signature of {key.name} does not fit it")
