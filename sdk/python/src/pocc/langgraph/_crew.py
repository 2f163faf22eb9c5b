"""A graph's agents, and what the ledger knows of their earlier work."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from .. import _http, values
from ..agents import Agent, SyncAgent
from ..background import Background
from ..errors import UnreachableError
from ..keys import Key
from ..ledger import Connection
from ..reading import Reader
from ..records import Record

_PATIENCE = 2


def fit(text: str) -> str:
    """Returns text as an id or a label, which take 256 bytes and no control character."""
    clean = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", values.mend(text))
    if clean == text and len(text.encode()) <= 256 and text not in ("", ".", ".."):
        return text
    return f"{clean[:48]}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:32]}"


class Crew:
    def __init__(self, to: Background | Connection, key: Key, name: str) -> None:
        self.name = name
        self.background = to if isinstance(to, Background) else None
        self.ledger = to._ledger if isinstance(to, Background) else to
        self._key = key
        self._agents: dict[str, SyncAgent[Any]] = {}
        self.agent("")

    def agent(self, node: str) -> SyncAgent[Any]:
        """Returns the agent of a node, by its path. That of the empty path is the graph itself."""
        if node not in self._agents:
            key, label = self._key.derive(node) if node else self._key, fit(node or self.name)
            self._agents[node] = (
                self.background.agent(key, label=label)
                if self.background
                else Agent(self.ledger, self.ledger._signer(key, None, label), self.ledger._mask)
            )
        return self._agents[node]

    def catch_up(self) -> bool:
        return not self.background or self.background._start().catch_up(_PATIENCE)

    def last_turn(self, run_id: str, thread: str) -> Iterator[tuple[Record, dict[str, Any]]]:
        """Yields what the graph has recorded of a thread since its last input, each action with its marks."""
        if not self.catch_up():
            raise UnreachableError("the spool is not delivered yet")
        http = _http.Http(self.ledger._http.ring, 0, _PATIENCE) if self.background else self.ledger._http
        reader, transport = Reader(self.ledger._session, http, content=False), self.ledger._session.transport

        def ours(**filters: object) -> Iterator[tuple[Record, dict[str, Any]]]:
            for record in transport.iterate(reader.search({"run": run_id, **filters})):
                marks = record.action.get("metadata", {}).get("langgraph")
                if isinstance(marks, dict) and marks.get("thread") == thread and self._signed(record, marks):
                    yield record, marks

        inputs = [record for record, marks in ours(agent=self._key.did) if marks["is"] == "input"]
        if inputs:
            yield from (pair for pair in ours(from_=inputs[-1].received_at) if pair[0].index >= inputs[-1].index)

    def _signed(self, record: Record, marks: dict[str, Any]) -> bool:
        """Anyone may add to a run, and say that it is a node."""
        node = str(marks.get("node", ""))
        did = self._agents[node].id if node in self._agents else self._key.derive(node).did
        return record.agent_id == did
