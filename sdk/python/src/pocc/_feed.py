"""Following the feed, with no gap and no repeat."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace

from . import _http
from ._nodes import Node
from ._transport import Close, Emit, Op, Read, Sleep
from .checkpoint import Checkpoint
from .errors import EvidenceError, RefusedError, UnreachableError, well_formed
from .reading import Listing, Reader, spell

# The server speaks every 15 seconds.
_SILENCE = 45
_IDLE_PAUSE = 1


def follow(reader: Reader, filters: Mapping[str, object], after: int | None) -> Op[None]:
    session, http = reader.session, reader.http
    yield from session.connect(http)
    if after is None and "from_" not in filters:
        after = (yield from session.refresh(http, witnessed=False)).size - 1
    listing = Listing(spell(filters), 0 if after is None else after + 1)
    while True:
        start = listing.next
        pause = yield from http.persist(lambda node: _stream(node, reader, listing))
        if listing.next == start:
            yield Sleep(pause)  # or a server that greets and hangs up would be dialled without a break


def _stream(node: Node, reader: Reader, listing: Listing) -> Op[float]:
    """Reads one connection. If it worked at all it returns the pause that is due, and the patience starts anew."""
    began = time.monotonic()
    params = reader.params({**listing.filters, "after": listing.next - 1 if listing.next else None})
    before, heard, pending = reader.session.newest, False, bytearray()
    body = yield from replace(reader.http, timeout=_SILENCE).open(node, _http.path("v1/feed", params=params))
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
        if node.alone or not _http.node_failed(error):
            return _IDLE_PAUSE
        reader.http.ring.leave(node)
        return max(began + _IDLE_PAUSE - time.monotonic(), 0)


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
