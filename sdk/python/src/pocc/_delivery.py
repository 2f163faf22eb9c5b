"""Delivers a spool's segments."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from . import _append, _http, _spool
from ._session import Session
from ._spool import Batch, Segment
from ._triage import Line, Triage
from .errors import EvidenceError, RefusedError, UnreachableError, well_formed
from .keys import Key
from .refusals import RefusedFile

_TORN = {"code": "torn_line", "detail": "not a whole action; its writer was stopped, or the disk is damaged"}


@dataclass
class Delivery:
    session: Session
    http: _http.Http
    folder: Path
    refused: RefusedFile
    keys: dict[str, list[Key]]
    """Those at hand, by agent."""
    clock: Callable[[], float]
    on_logged: Callable[[list[bytes]], None]
    held: Segment | None = None
    """The lines that wait for a later try."""
    trouble: RefusedError | None = None

    def next_batch(self, segment: Segment) -> None:
        """Returns once each line is logged, held or set aside. If it raises, the batch is to be tried again."""
        batch = segment.next_batch()
        refusal = None
        if not all(line.endswith(b"}\n") for line in batch.lines) or (refusal := self._send(batch.lines)):
            self._sort_out(segment, batch, refusal)
        segment.done = batch.offset + sum(map(len, batch.lines)) if batch.lines[0] else segment.size

    def _send(self, lines: list[bytes]) -> RefusedError | None:
        """Returns a refusal that some of the lines are to blame for, and raises any other."""
        logged = list(map(_spool.logged_part, lines))
        try:
            self.session.transport.run(_append.deliver(self.session, self.http, lines, logged))
        except RefusedError as error:
            if "errors" in error.problem or error.code in ("malformed_json", "too_large"):
                return error
            raise
        except UnreachableError as error:
            if error.status == 413:  # a proxy's limit
                return RefusedError({"code": "too_large", "detail": str(error)})
            raise
        self.on_logged(logged)
        return None

    def _sort_out(self, segment: Segment, batch: Batch, refusal: RefusedError | None) -> None:
        triage = Triage(segment, self.session.origin, self.keys, self.clock(), self.refused.ids())
        lines = list(map(Line, batch.lines, accumulate(map(len, batch.lines), initial=batch.offset)))
        for line in lines:
            if not line.submission:
                triage.set_aside(line, _TORN)
                refusal = None  # its positions may be off
        self._send_the_rest(triage, [line for line in lines if line.submission], refusal)
        # Only now, or an outage halfway would have these done twice.
        for line, problem in triage.aside:
            self.refused.add(line.text, line.submission, problem)
        if triage.held:
            self.held = self.held or Segment.create(self.folder)
            self.held.append(b"".join(line.text for line in sorted(triage.held, key=lambda line: line.offset)))
            self.held.sync()  # the first copy is about to go
            self.trouble = triage.trouble or self.trouble

    def _send_the_rest(self, triage: Triage, lines: list[Line], refusal: RefusedError | None) -> None:
        for _ in range(3 * len(lines) + 1):
            if not lines or not (refusal := refusal or self._send([line.text for line in lines])):
                return
            if "errors" not in refusal.problem:
                if len(lines) == 1:
                    triage.set_aside(lines[0], refusal.problem)
                else:
                    self._send_the_rest(triage, lines[: len(lines) // 2], None)
                    self._send_the_rest(triage, triage.sort(lines[len(lines) // 2 :], []), None)
                return
            if refusal.code == "bad_signature":  # as every action would get from another ledger at this address
                self.session.transport.run(self.session.refresh(self.http, witnessed=False))
            with well_formed():
                lines, refusal = triage.sort(lines, refusal.problem["errors"]), None
        raise EvidenceError("the ledger keeps refusing a batch, and names no action that can be taken out of it")
