"""Ed25519 keys, their files and their did:key names."""

import base64
import hmac
import os
import re
import tempfile
from contextlib import suppress
from functools import lru_cache
from typing import Self

from nacl import bindings as sodium
from nacl.exceptions import BadSignatureError

from . import _textfile
from .errors import ConfigError

_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_DID, _MULTICODEC = "did:key:z", b"\xed\x01"
# RFC 8410 leaves an Ed25519 key one encoding, which only attributes or the public key may follow.
_PKCS8_SEED = bytes.fromhex("300506032b657004220420")
_PKCS8 = re.compile(rb"\x30\x81?.\x02\x01[\x00\x01]" + re.escape(_PKCS8_SEED) + rb"(.{32})", re.DOTALL)
_PEM = re.compile(r"^-----BEGIN ([A-Z0-9 ]+)-----\n([^-]*)^-----END \1-----$", re.MULTILINE)
_HOW_TO_MAKE = "make one with Key.load_or_create, `poccd key new` or `openssl genpkey -algorithm ed25519`"


class Key:
    """An Ed25519 private key. It prints as its did:key."""

    __slots__ = ("_secret", "did")

    def __init__(self, seed: bytes) -> None:
        if len(seed) != 32:
            raise ConfigError(f"an Ed25519 seed is 32 bytes, not {len(seed)}; read a key file with Key.load")
        public, self._secret = sodium.crypto_sign_seed_keypair(seed)
        number, digits = int.from_bytes(_MULTICODEC + public), ""
        while number:
            number, digit = divmod(number, 58)
            digits = _BASE58[digit] + digits
        self.did = _DID + digits

    @classmethod
    def generate(cls) -> Self:
        return cls(os.urandom(32))

    @classmethod
    def parse(cls, pem: str | bytes) -> Self:
        """Reads the text of a PKCS #8 PEM file."""
        text = "\n".join(_textfile.lines(pem))
        block = _PEM.search(text)
        if not block and "-----" not in text:
            raise ConfigError(f"not a PEM private key; {_HOW_TO_MAKE}")
        if block and block[1] == "ENCRYPTED PRIVATE KEY":
            raise ConfigError("the key has a passphrase; remove it with `openssl pkey -in FILE -out NEW`")
        if block and block[1] != "PRIVATE KEY":
            raise ConfigError(f"the file holds {block[1]!r}, not a PKCS #8 private key; {_HOW_TO_MAKE}")
        der = b""
        with suppress(ValueError):
            der = base64.b64decode("".join(block[2].split()), validate=True) if block else b""
        if not der:
            raise ConfigError("the PEM text is damaged: it needs a BEGIN line, base64 and an END line, each on its own")
        if not (found := _PKCS8.match(der)):
            raise ConfigError(f"not an Ed25519 key; {_HOW_TO_MAKE}")
        return cls(found[1])

    @classmethod
    def load(cls, path: _textfile.StrPath) -> Self:
        """Reads a key file. A missing one is an error: a new key would disown all that the old one signed."""
        return _textfile.load(path, cls.parse)

    @classmethod
    def load_or_create(cls, path: _textfile.StrPath) -> Self:
        """Reads a key file, making it if there is none. Processes that race all get the same key."""
        if not os.path.lexists(path):
            with suppress(FileExistsError):
                cls.generate().save(path)
        return cls.load(path)

    def save(self, path: _textfile.StrPath) -> None:
        """Writes a file that only its owner can read, or raises FileExistsError."""
        folder = os.path.dirname(os.path.abspath(path))
        os.makedirs(folder, 0o700, exist_ok=True)
        der = b"\x30\x2e\x02\x01\x00" + _PKCS8_SEED + self._secret[:32]
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".key-", buffering=0) as file:
            file.write(b"-----BEGIN PRIVATE KEY-----\n%b\n-----END PRIVATE KEY-----\n" % base64.b64encode(der))
            os.fsync(file.fileno())
            os.link(file.name, path)  # appears whole, and unlike a rename replaces nothing
        if os.name == "posix":
            directory = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)

    def derive(self, name: str) -> Self:
        """Returns another key, always the same for this key and name, which reveals nothing of this one."""
        return type(self)(hmac.digest(self._secret[:32], b"pocc-derive/v1\n" + name.encode(), "sha256"))

    def sign(self, message: bytes) -> bytes:
        return sodium.crypto_sign(message, self._secret)[:64]

    def __repr__(self) -> str:
        return f"<Key {self.did}>"


@lru_cache(1024)
def public_key(did: str) -> bytes:
    """Returns the key in a did:key, or raises ValueError."""
    number = 0
    for digit in did.removeprefix(_DID)[:64]:
        number = number * 58 + _BASE58.index(digit)
    typed = number.to_bytes(48).lstrip(b"\0")
    if not typed.startswith(_MULTICODEC) or not is_sound(typed[2:]):
        raise ValueError(f"{did} is not an Ed25519 did:key")
    return typed[2:]


def is_sound(public: bytes) -> bool:
    return len(public) == 32 and sodium.crypto_core_ed25519_is_valid_point(public)


def verify(public: bytes, message: bytes, signature: bytes) -> bool:
    try:
        return len(signature) == 64 and sodium.crypto_sign_open(signature + message, public) == message
    except BadSignatureError:
        return False
