"""Following the feed, with no gap and no repeat."""

import json
from collections.abc import Mapping
from dataclasses import replace

from . import _http
from ._transport import Close, Emit, Op, Read, Sleep
from .checkpoint import Checkpoint
from .errors import EvidenceError, RefusedError, UnreachableError, well_formed
from .reading import Listing, Reader, spell

# The server speaks every 15 seconds.
_SILENCE = 45


def follow(reader: Reader, filters: Mapping[str, object], after: int | None) -> Op[None]:
    session, http = reader.session, reader.http
    yield from session.connect(http)
    if after is None and "from_" not in filters:
        after = (yield from session.refresh(http, witnessed=False)).size - 1
    listing = Listing(spell(filters), 0 if after is None else after + 1)
    while True:
        start = listing.next
        yield from http.persist(lambda: _stream(reader, listing))
        if listing.next == start:
            yield Sleep(1)  # or a server that greets and hangs up would be dialled without a break


def _stream(reader: Reader, listing: Listing) -> Op[None]:
    """Reads one connection. If it worked at all it returns, which starts the patience anew."""
    params = reader.params({**listing.filters, "after": listing.next - 1 if listing.next else None})
    before, heard, pending = reader.session.newest, False, bytearray()
    body = yield from replace(reader.http, timeout=_SILENCE).open(_http.path("v1/feed", params=params))
    try:
        while chunk := (yield Read(body)):
            searched = max(len(pending) - 1, 0)
            pending += chunk.replace(b"\r", b"")
            while (end := pending.find(b"\n\n", searched)) >= 0:
                yield from _event(reader, listing, before, bytes(pending[:end]))
                del pending[: end + 2]
                heard, searched = True, 0
            if len(pending) > _http.MAX_ANSWER:
                raise EvidenceError("an event of the feed is larger than any ledger's")
        raise UnreachableError("the feed was cut off")
    except (RefusedError, UnreachableError) as error:
        yield Close(body)
        if not heard or not _http.transient(error):
            raise


def _event(reader: Reader, listing: Listing, before: Checkpoint | None, event: bytes) -> Op[None]:
    fields = dict(line.partition(b": ")[::2] for line in event.split(b"\n"))
    with well_formed("an event of the feed"):
        if b"data" not in fields:
            if b"id" in fields and listing.filters:
                listing.next = max(listing.next, int(fields[b"id"]) + 1)
            return
        found = json.loads(fields[b"data"])
        (record,) = yield from reader.verify(before, found["checkpoint"], [found])
        listing.admit(record)
    yield Emit(record)
