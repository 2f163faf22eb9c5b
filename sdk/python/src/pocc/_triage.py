"""Decides the fate of each line of a batch that the ledger has refused."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import _canonical, _spool, _times
from .errors import RefusedError
from .keys import Key

Problem = Mapping[str, Any]


class Line:
    def __init__(self, text: bytes, offset: int) -> None:
        self.text, self.offset = text, offset

    @cached_property
    def submission(self) -> dict[str, Any] | None:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            parsed = json.loads(self.text)
            parsed = parsed if "action" in parsed else {"action": parsed}
            action = parsed["action"]
            if (
                self.text.endswith(b"}\n")
                and action["action_id"]
                and json.loads(_spool.logged_part(self.text)) == action
            ):
                return dict(parsed)
        return None

    @property
    def action(self) -> dict[str, Any]:
        return self.submission["action"] if self.submission else {}


@dataclass
class Triage:
    segment: _spool.Segment
    origin: str
    keys: Mapping[str, list[Key]]
    now: float
    refused_before: set[str]
    held: list[Line] = field(default_factory=list)
    aside: list[tuple[Line, Problem]] = field(default_factory=list)
    trouble: RefusedError | None = None
    """Why a line is held, if waiting alone will not mend it."""
    _held_ids: set[str] = field(default_factory=set)
    _aside_ids: set[str] = field(default_factory=set)
    _redated: dict[str, int] = field(default_factory=dict)

    def sort(self, lines: list[Line], problems: list[Problem]) -> list[Line]:
        """Returns the lines to send again."""
        faults = {lines[problem["position"]]: problem for problem in problems}
        return [line for line in lines if self._goes_again(line, faults.get(line, {}))]

    def set_aside(self, line: Line, problem: Problem) -> None:
        self.aside.append((line, {name: value for name, value in problem.items() if name != "position"}))
        self._aside_ids.add(line.action.get("action_id", ""))

    def _hold(self, line: Line, trouble: Problem | None = None) -> None:
        self.held.append(line)
        self._held_ids.add(line.action["action_id"])
        if trouble:
            self.trouble = RefusedError(trouble)

    def _goes_again(self, line: Line, problem: Problem) -> bool:
        # The ledger does not list a line that fails for naming a refused one, so those are found here.
        action, code = line.action, problem.get("code")
        references = _canonical.references(action)
        lost = self._aside_ids.intersection(references)
        if code == "unknown_reference" and (missing := _at(action, problem["field"])) in self.refused_before:
            lost.add(missing)
        not_before = max((self._redated.get(id, 0) for id in references), default=0)
        if code == "timestamp_order":
            not_before = max(not_before, _times.parse(problem["not_before"]))
        may_wait = code in ("unknown_reference", "timestamp_order") and self.now * 1000 < _times.parse(action["log_by"])

        if lost:
            detail = f"it refers to {min(lost)}, which was refused; see that action in refused.jsonl"
            self.set_aside(line, {"code": "refused_reference", "detail": detail})
        elif code == "forbidden":
            self._hold(line, problem)
        elif code and not may_wait:
            self.set_aside(line, problem)
        elif code == "unknown_reference" or not self._held_ids.isdisjoint(references):
            self._hold(line)
        elif not not_before or not_before <= _times.parse(action["timestamp"]) or self._redate(line, not_before):
            return True
        else:
            detail = f"{action['action_id']} must be signed again, and waits for the key of {action['agent_id']}"
            self._hold(line, {"code": "timestamp_order", "detail": detail})
        return False

    def _redate(self, line: Line, time: int) -> bool:
        """Signs an action again under its id. Nothing pins it, since it has a reference that is not pinned."""
        action = line.action
        for key in self.keys.get(action["agent_id"], ()):
            if _canonical.signed_by(action, key.did, self.origin):  # or it would sign whatever is put in the folder
                old = _spool.logged_part(line.text)
                new = _canonical.sign({**action, "timestamp": _times.spell(time)}, key, self.origin)
                # It is as long as before. In place, no crash can leave two versions to be sent.
                if len(new) == len(old):
                    self.segment.overwrite(line.offset + line.text.index(old), new)
                    line.text = line.text.replace(old, new, 1)
                    del line.submission
                    self._redated[action["action_id"]] = time
                    return True
        return False


def _at(document: Any, pointer: str) -> Any:
    for name in pointer.split("/")[1:]:
        document = document[int(name) if isinstance(document, list) else name]
    return document
