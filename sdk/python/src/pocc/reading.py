"""Questions to a ledger, and the checks on its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NotRequired, TypedDict

from . import _canonical, _http, _times, proofs
from ._session import Session
from ._transport import Emit, Op
from .checkpoint import Checkpoint
from .errors import EvidenceError, well_formed
from .records import Record, Ref, Reference

_MAX_PAGE = 1000
AsOf = int | datetime | str | None
"""A tree size or a time."""


class Scope(TypedDict, total=False):
    run: str
    agent: str
    from_: datetime | str
    to: datetime | str


class Filters(Scope, total=False):
    """The filters of the HTTP interface; `from` is spelled `from_`."""

    type: str
    trace: str
    status: str
    statement: str
    hash: str
    depends_on: Reference
    about: Reference
    chain: Reference
    performer: str
    orderer: str
    accused: str
    unreviewed: bool


class Finding(TypedDict):
    """A row of the exceptions report, which is the ledger's word. One with `recovered_by` should not fail a gate."""

    kind: str
    detail: str
    cites: list[str]
    action_id: str
    index: int
    agent_id: str
    run_id: NotRequired[str]
    status: NotRequired[str]
    tool: NotRequired[str]
    text: NotRequired[str]
    error: NotRequired[str]
    recovered_by: NotRequired[str]
    cause: NotRequired[Mapping[str, Any]]


@dataclass(frozen=True)
class Inbox:
    owes: list[Record]
    challenges: list[Record]
    reviews: list[Record]


@dataclass(frozen=True)
class Step:
    """An action of a lineage or an impact. `via` is the id of the one through which it was reached."""

    record: Record
    depth: int
    via: str | None


def spell(params: Mapping[str, object]) -> dict[str, Any]:
    def value_of(value: object) -> object:
        if isinstance(value, datetime):
            return _times.spell_when(value, 0)
        return value.id if isinstance(value, Ref) else value

    return {name.rstrip("_"): value_of(value) for name, value in params.items() if value is not None}


class Listing:
    """Checks what a proof does not show: that an action was asked for, and comes once and in its turn."""

    def __init__(self, filters: Mapping[str, Any], start: int = 0) -> None:
        self.filters = filters
        self.next = start

    def admit(self, record: Record) -> None:
        if record.index < self.next:
            raise EvidenceError(f"the listing repeats entry {record.index}, or has it out of order")
        if record.index > self.next and not self.filters:
            raise EvidenceError(f"the listing skips entry {self.next}")
        if not self._matches(record):
            raise EvidenceError(f"the listing holds entry {record.index}, which does not match the filters")
        self.next = record.index + 1

    def _matches(self, record: Record) -> bool:
        action, filters, received = record.action, self.filters, _times.parse(record._received_at)
        statement = action.get("statement", {}).get("type")
        signed = {
            "agent": [record.agent_id],
            "run": [action.get("run_id")],
            "trace": [action.get("trace_id")],
            "statement": [statement],
            "type": [record.type, statement == "dispute" and "CHALLENGE"],
            "hash": [_canonical.content_hash(action), action.get("content_hash")],
            "depends_on": action.get("dependencies", []),
            "about": list(_canonical.subjects(action)),
        }
        return (
            all(filters[name] in among for name, among in signed.items() if name in filters)
            and ("from" not in filters or received >= _times.parse(filters["from"]))
            and ("to" not in filters or received < _times.parse(filters["to"]))
        )


@dataclass(frozen=True)
class Reader:
    session: Session
    http: _http.Http
    content: bool = True
    as_of: AsOf = None

    def params(self, more: Mapping[str, object]) -> dict[str, Any]:
        view = {"proofs": True, "witnessed": self.session.witnessed, "as_of": self.as_of}
        return spell({**view, "content": None if self.content else False, **more})

    def _ask(self, template: str, id: str, params: Mapping[str, object]) -> Op[tuple[Checkpoint | None, Any]]:
        yield from self.session.connect(self.http)
        before = self.session.newest
        return before, (yield from self.http.get(_http.path(template, id, self.params(params))))

    def verify(
        self, before: Checkpoint | None, note: str, items: Sequence[Any], whole: bool = False
    ) -> Op[list[Record]]:
        checkpoint = self.session.open(note)
        records = [proofs.record_of(item, checkpoint) for item in items]
        yield from self.session.prove(self.http, before, checkpoint, records)
        for record in records:
            if record.content_status == "stored" and record._data is None and not whole:  # the page had no room
                again = yield from Reader(self.session, self.http).get(record.id)
                if again.logged != record.logged:
                    raise EvidenceError(f"the log holds two actions with the id {record.id!r}")
                record._data, record.content_status = again._data, again.content_status
        return records

    def get(self, action: Reference) -> Op[Record]:
        id = action.id if isinstance(action, Ref) else action
        before, found = yield from self._ask("v1/actions/{}", id, {})
        with well_formed():
            (record,) = yield from self.verify(before, found["checkpoint"], [found], whole=True)
        if record.id != id:
            raise EvidenceError(f"asked for {id!r}, the ledger gave {record.id!r}")
        return record

    def search(self, filters: Mapping[str, object], into: list[Record] | None = None) -> Op[None]:
        listing = Listing(spell(filters))
        # The first page is short, so that a caller who wants only a few pays for few.
        params, size = listing.filters, self.as_of if isinstance(self.as_of, int) else None
        while True:
            before, page = yield from self._ask("v1/actions", "", params)
            with well_formed():
                if size is None:  # the size that an answer claims is not signed, so it is held to what is known
                    size = max(page["as_of"]["size"], before.size if before and self.as_of is None else 0)
                records = yield from self.verify(before, page["checkpoint"], page["items"])
                for record in records:
                    listing.admit(record)
            if into is None:
                yield from _emit(records)
            else:
                into += records
            if not page.get("next_cursor"):
                break
            params = {**listing.filters, "cursor": page["next_cursor"], "limit": _MAX_PAGE}
        if not listing.filters and listing.next < size:
            raise EvidenceError(f"the listing stops after {listing.next} of {size} entries")

    def inbox(self, agent: str) -> Op[Inbox]:
        before, answer = yield from self._ask("v1/agents/{}/inbox", agent, {})
        filters: dict[str, dict[str, object]] = {
            "owes": {"performer": agent, "status": "open"},
            "challenges": {"accused": agent, "status": "open"},
            "reviews": {"orderer": agent, "unreviewed": True},
        }
        parts: dict[str, list[Record]] = {}
        with well_formed():
            for name, page in ((name, answer[name]) for name in filters):
                parts[name] = yield from self.verify(before, page["checkpoint"], page["items"])
                if cursor := page.get("next_cursor"):
                    yield from self.search({**filters[name], "cursor": cursor}, parts[name])
        return Inbox(**parts)

    def walk(self, direction: str, start: Reference, depth: int | None) -> Op[None]:
        id = start.id if isinstance(start, Ref) else start
        references: dict[str, list[str]] = {}
        params: dict[str, object] = {"depth": depth}
        while True:
            before, page = yield from self._ask("v1/actions/{}/" + direction, id, params)
            with well_formed():
                records = yield from self.verify(before, page["checkpoint"], page["items"])
                steps = [
                    Step(r, item["depth"], item.get("via")) for r, item in zip(records, page["items"], strict=True)
                ]
                for step in steps:
                    this, via, own = step.record.id, step.via, _canonical.references(step.record.action)
                    if via in references:
                        led_to = via in own if direction == "impact" else this in references[via]
                    else:
                        led_to = via is None and this == id
                    if this in references or not led_to:
                        raise EvidenceError(f"the {direction} of {id!r} repeats {this!r}, or has no way to it")
                    references[this] = own
            yield from _emit(steps)
            if not page.get("next_cursor"):
                return
            params |= {"cursor": page["next_cursor"], "limit": _MAX_PAGE}

    def report(self, scope: Mapping[str, object], closers: Sequence[str]) -> Op[None]:
        closer = closers if isinstance(closers, str) else ",".join(closers)
        params = {**scope, "closer": closer or None, "proofs": None, "witnessed": None, "limit": _MAX_PAGE}
        while True:
            _, page = yield from self._ask("v1/report", "", params)
            with well_formed():
                yield from _emit(page["items"])
            if not page.get("next_cursor"):
                return
            params["cursor"] = page["next_cursor"]


def _emit(items: Sequence[object]) -> Op[None]:
    for item in items:
        yield Emit(item)
