"""The default masking of credentials."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import values

Mask = Callable[[Any], Any]
"""Takes JSON data, or the bytes that a function returned, and returns what is to be stored."""

MASKED = "[masked]"
_MAX_LAYERS = 8  # of JSON quoted within JSON; each doubles its escapes, so what lies deeper is masked whole
_ENDINGS = (
    *("password", "passwd", "passphrase", "secret", "token", "apikey", "privatekey", "secretkey", "accesskey"),
    *("authorization", "cookie", "credential", "credentials"),
)
_SEPARATORS = str.maketrans("", "", "-_ ")
_NAME = "(?i:" + "|".join(ending.replace("key", "[-_ ]?key") for ending in _ENDINGS) + ")"
_QUOTED = r"""(?P<quote>["'])(?:(?!(?P=quote))[^\\\n]|\\.)++"""
_PEM = "[A-Z ]{0,20}PRIVATE KEY-----"
_PREFIXES = ("sk-", "pocc_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "xox", "akia")
_NAMES = ("pass", "secret", "token", "key", "authorization", "cookie", "credential")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)

# Each pattern either consumes what it scans or stops at the next place where it could start, so time is linear.
# Its hints spare most text the scan, which is far slower than a search for a word.
_PATTERNS = [
    (hints, re.compile(pattern, re.ASCII), replacement)
    for hints, pattern, replacement in [
        (["-----"], rf"-----BEGIN {_PEM}(?s:.*?)(?:-----END {_PEM}|\Z)", MASKED),
        (["bearer"], r"(\b(?i:Bearer) ++)[\w.~+/=-]{16,}+", rf"\1{MASKED}"),
        (["://"], r"(://[^\s:/@]*+:)[^\s/?#\"]+(?=@)", rf"\1{MASKED}"),
        (_NAMES, rf"""({_NAME}(?:["'] *+: *+|=)){_QUOTED}""", rf"\1\g<quote>{MASKED}"),
        (_NAMES, rf"""({_NAME}=)[^\s&"'=][^\s&"']*+""", rf"\1{MASKED}"),
        (["eyj"], r"(?<![\w-])eyJ[\w-]++\.[\w-]++\.[\w-]*+", MASKED),
        (_PREFIXES, r"\b(?:sk-|pocc_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA)[\w-]{16,}+", MASKED),
    ]
]


def mask_credentials(value: Any) -> Any:
    """Replaces what looks like a credential, by a member's name or by its own shape."""
    if isinstance(value, str):
        return _mask_text(value, 0)
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            return mask_credentials(value.decode()).encode()
    if isinstance(value, dict):
        members: dict[Any, Any] = {}
        for name, member in value.items():
            shown = mask_credentials(name)
            while shown in members:
                shown += "_"
            members[shown] = MASKED if _is_secret(str(name)) else mask_credentials(member)
        return members
    if isinstance(value, list):
        return [mask_credentials(item) for item in value]
    return value


def _mask_text(text: str, layers: int) -> str:
    if layers > _MAX_LAYERS:
        return MASKED
    if "\\" in text and text.lstrip().startswith(("{", "[")):
        text = _STRING.sub(lambda string: _mask_escaped(string, layers), text)
    lower = text.lower()
    for hints, pattern, replacement in _PATTERNS:
        if any(map(lower.__contains__, hints)):
            text = pattern.sub(replacement, text)
    return text


def _mask_escaped(string: re.Match[str], layers: int) -> str:
    """In JSON that is given as text, escapes hide where a credential begins."""
    if "\\" not in string[0]:
        return string[0]
    try:
        text = json.loads(string[0])
    except ValueError:
        return string[0]
    hidden = _mask_text(text, layers + 1)
    return string[0] if hidden == text else json.dumps(values.mend(hidden), ensure_ascii=False)


def _is_secret(name: str) -> bool:
    return name.lower().translate(_SEPARATORS).endswith(_ENDINGS)


def masked(mask: Mask, value: object) -> object:
    """Makes the value plain first, so that the hook sees inside objects, and cannot change the caller's."""
    return mask(bytes(value) if isinstance(value, values.BYTES) else values.plain(value))
