"""Appending. An answer is checked against the bytes that were sent, never against what it says of them."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from . import _http, _merkle, proofs
from ._nodes import Node
from ._session import Session
from ._transport import Op
from .errors import EvidenceError, RefusedError, UnconfirmedError, UnreachableError, well_formed
from .records import Record, Signed

# Up to here a proof for each action costs less than two more requests.
_FEW = 16


def append(session: Session, http: _http.Http, actions: Sequence[Signed], *, batch: bool) -> Op[list[Record]]:
    if not actions:
        return []
    yield from session.connect(http)
    before, body = session.newest, b"".join(action.submission for action in actions)
    params = {"proofs": batch or None, "witnessed": session.witnessed}
    path = _http.path("v1/actions/batch" if batch else "v1/actions", params=params)
    attempts, answer = 0, None

    def attempt(node: Node) -> Op[bytes]:
        nonlocal attempts
        attempts += 1
        return http.once(node, path, body)

    try:
        answer = yield from http.persist(attempt)
        answer = _http.decode(answer)
        with well_formed():
            results = _results(answer, len(actions)) if batch else [answer]
            records = [_record(action, result) for action, result in zip(actions, results, strict=True)]
            yield from session.prove(http, before, session.open(answer["checkpoint"]), records)
        return records
    except (RefusedError, UnreachableError) as error:
        # After an attempt of unknown fate only the rules show that nothing was logged, since they look for a duplicate
        # first. A token that was revoked in between shows nothing.
        by_the_rules = isinstance(error, RefusedError) and error.status in (409, 422)
        if answer is None and (by_the_rules or (attempts == 1 and not _http.transient(error))):
            raise
        message = f"the ledger has not confirmed the append; pass this error's actions to append_batch: {error}"
        raise UnconfirmedError(message, actions) from error


def _results(answer: Any, count: int) -> list[Any]:
    if len(answer["results"]) != count:
        raise EvidenceError(f"the ledger answered {count} actions with {len(answer['results'])} results")
    return list(answer["results"])


def _record(action: Signed, result: Any) -> Record:
    record = Record(action.logged, result, _merkle.decode(result.get("inclusion", ())))
    record._content, record.content_status = action._content, result.get("content", "never_stored")
    if action._content and record.content_status == "stored":
        record._data = proofs.data_of(json.loads(action._content))
    return record


def deliver(session: Session, http: _http.Http, lines: Sequence[bytes], logged: Sequence[bytes]) -> Op[None]:
    """Appends a spool's lines, and verifies that the log holds each, at about two hashes an action."""
    yield from session.connect(http)
    for each_proved in (len(lines) <= _FEW, True):
        before = session.newest
        path = _http.path("v1/actions/batch", params={"proofs": each_proved, "witnessed": session.witnessed})
        answer = _http.decode((yield from http.round(partial(http.once, path=path, body=b"".join(lines)))))
        with well_formed():
            results, checkpoint = _results(answer, len(lines)), session.open(answer["checkpoint"])
            size, root, first = checkpoint.size, checkpoint.root, results[0]["index"]
            leaves = list(map(_merkle.leaf_hash, logged, [result["received_at"] for result in results]))
            if each_proved:
                roots = {}
                for leaf, result in zip(leaves, results, strict=True):
                    proof = _merkle.decode(result.get("inclusion", ()))
                    roots[result["index"]] = _merkle.check_range(size, root, result["index"], [leaf], proof, proof)
            elif [result["index"] for result in results] == list(range(first, first + len(leaves))):
                ends = []
                for index in (first, first + len(leaves) - 1):
                    found = yield from http.get(f"v1/proofs/inclusion?index={index}&size={size}")
                    ends.append(_merkle.decode(found["hashes"]))
                roots = {first: _merkle.check_range(size, root, first, leaves, *ends)}
            else:
                continue  # duplicates lie scattered, and sending again is safe
        yield from session.accept(http, before, checkpoint, roots)
        return
