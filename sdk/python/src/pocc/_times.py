"""The ledger's spelling of time. The SDK counts in Unix milliseconds."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_FINER = re.compile(r"\.\d{3}0*[1-9]")

When = datetime | timedelta | str


@lru_cache(16)
def spell(ms: int) -> str:
    return (_EPOCH + ms * _MILLISECOND).isoformat(timespec="milliseconds")[:-6] + "Z"


def parse(text: str) -> int:
    """Rounds up, so that what is dated by the result is never earlier than `text`."""
    return (datetime.fromisoformat(text) - _EPOCH) // _MILLISECOND + bool(_FINER.search(text))


def spell_when(when: When, now: int) -> str:
    """A timedelta counts from now, and a naive datetime is local time, as elsewhere in Python."""
    if isinstance(when, timedelta):
        return spell(now + when // _MILLISECOND)
    if isinstance(when, datetime):
        return spell((when.astimezone(UTC) - _EPOCH) // _MILLISECOND)
    return when
