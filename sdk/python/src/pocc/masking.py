"""The default masking of credentials."""

import re
from collections.abc import Callable
from typing import Any

from . import values

Mask = Callable[[Any], Any]
"""Takes JSON data, or the bytes that a function returned, and returns what is to be stored."""

MASKED = "[masked]"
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
        lower = value.lower()
        for hints, pattern, replacement in _PATTERNS:
            if any(map(lower.__contains__, hints)):
                value = pattern.sub(replacement, value)
        return value
    if isinstance(value, dict):
        return {name: MASKED if _is_secret(str(name)) else mask_credentials(member) for name, member in value.items()}
    if isinstance(value, list):
        return [mask_credentials(item) for item in value]
    return value


def _is_secret(name: str) -> bool:
    return name.lower().translate(_SEPARATORS).endswith(_ENDINGS)


def masked(mask: Mask, value: object) -> object:
    """Makes the value plain first, so that the hook sees inside objects, and cannot change the caller's."""
    return mask(bytes(value) if isinstance(value, values.BYTES) else values.plain(value))
