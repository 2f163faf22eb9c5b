"""A verifying connection to one ledger, blocking or async."""

import os
import time
from collections.abc import AsyncGenerator, Callable, Generator, Sequence
from datetime import timedelta
from typing import Self, Unpack

from . import _append, _feed, _http
from ._nodes import Ring
from ._session import Session
from ._textfile import StrPath
from ._transport import Op, Transport
from .agents import Agent, AsyncAgent
from .background import Background, OnError
from .checkpoint import Checkpoint
from .drafts import Signer
from .errors import ConfigError
from .keys import Key
from .masking import Mask, mask_credentials
from .policy import Policy
from .reading import AsOf, Filters, Finding, Inbox, Reader, Scope, Step
from .records import Record, Reference, Signed
from .refusals import OnRefused


class Connection:
    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        token: str | None = None,
        policy: Policy | StrPath | None = None,
        *,
        trust_on_first_use: bool = False,
        max_age: float | timedelta | None = None,
        unwitnessed: bool = False,
        since: str | None = None,
        mask: Mask = mask_credentials,
        retry_for: float = 30,
        timeout: float = 60,
        ca_cert: StrPath | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Sends nothing yet. `url`, `token` and `policy` default to POCC_URL, POCC_TOKEN and POCC_POLICY.

        For a ledger of several nodes, `url` is a list, or has commas between their URLs.
        """
        policy = policy or os.environ.get("POCC_POLICY") or None
        if policy is None and not trust_on_first_use:
            raise ConfigError(
                "a policy is needed to check answers against: set POCC_POLICY to the path of the ledger's trust.policy,"
                " or pass trust_on_first_use=True to believe whichever key the server shows"
            )
        if policy is not None and not isinstance(policy, Policy):
            policy = Policy.load(policy)
        if policy and unwitnessed:
            policy = policy.without_quorum()
        if max_age is not None:
            if not policy:
                raise ConfigError("max_age takes a policy that names witnesses")
            policy = policy.fresh(max_age)
        ring = Ring(
            os.environ.get("POCC_URL") or "http://127.0.0.1:8420" if url in (None, "") else url,
            os.environ.get("POCC_TOKEN", "") if token is None else token,
            ca_cert or os.environ.get("POCC_CA_CERT") or None,
        )
        self._session = Session(Transport(ring), policy, since)
        self._http = _http.Http(ring, retry_for, timeout)
        self._mask = mask
        self._clock = clock

    def background(
        self, spool_dir: StrPath, *, on_refused: OnRefused | None = None, on_error: OnError | None = None
    ) -> Background:
        """Returns a source of agents that record to a folder, which a thread delivers. The ledger may be down."""
        return Background(self, spool_dir, on_refused, on_error)

    def _known_origin(self) -> str:
        if not self._session.origin:
            self._session.transport.run(self._session.connect(self._http))
        return self._session.origin

    def _signer(self, key: Key, name: str | None, label: str | None) -> Signer:
        return Signer(key, name, label, self._clock)

    def _reader(self, content: bool = True, as_of: AsOf = None) -> Reader:
        return Reader(self._session, self._http, content, as_of)

    def _refresh(self) -> Op[Checkpoint]:
        yield from self._session.connect(self._http)
        return (yield from self._session.refresh(self._http, witnessed=True))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {','.join(node.url for node in self._http.ring.nodes)}>"


class Ledger(Connection):
    """Every action that it returns is proved to be in a tree that the policy accepts, and that extends those before.

    State, and whether a listing is complete, are the ledger's word. It is safe across threads.
    """

    def agent(self, key: Key, name: str | None = None, label: str | None = None) -> Agent:
        """`name` is one that the ledger has bound to the key. `label` is what the agent calls itself."""
        return Agent(self, self._signer(key, name, label), self._mask)

    def append_batch(self, actions: Sequence[Signed]) -> list[Record]:
        """Logs all of up to 1,000 signed actions, or none. Sending them again is always safe."""
        return self._session.transport.run(_append.append(self._session, self._http, actions, batch=True))

    def checkpoint(self) -> Checkpoint:
        """Fetches the newest tree head. Pass its `note` as `since` next time, to catch a rollback in between."""
        return self._session.transport.run(self._refresh())

    def get(self, action: Reference, *, as_of: AsOf = None) -> Record:
        return self._session.transport.run(self._reader(True, as_of).get(action))

    def inbox(self, agent: str, *, as_of: AsOf = None) -> Inbox:
        """Returns what is waiting for an agent."""
        return self._session.transport.run(self._reader(True, as_of).inbox(agent))

    def lineage(
        self, action: Reference, *, depth: int | None = None, as_of: AsOf = None
    ) -> Generator[Step, None, None]:
        """Yields the action and all that it rests on, nearest first."""
        return self._session.transport.iterate(self._reader(True, as_of).walk("lineage", action, depth))

    def impact(self, action: Reference, *, depth: int | None = None, as_of: AsOf = None) -> Generator[Step, None, None]:
        """Yields the action and all that rests on it, nearest first."""
        return self._session.transport.iterate(self._reader(True, as_of).walk("impact", action, depth))

    def report(
        self, *, kind: str | None = None, closers: Sequence[str] = (), as_of: AsOf = None, **scope: Unpack[Scope]
    ) -> Generator[Finding, None, None]:
        """Yields the exceptions: what is overdue, failed, challenged or tainted.

        `closers` are the agents whose word that a run has succeeded counts, besides its first author's.
        """
        return self._session.transport.iterate(self._reader(True, as_of).report({"kind": kind, **scope}, closers))

    def follow(
        self, *, after: int | None = None, content: bool = True, **filters: Unpack[Filters]
    ) -> Generator[Record, None, None]:
        """Yields each matching action after the index `after`, or else from the first `next` on, as it is logged."""
        return self._session.transport.iterate(_feed.follow(self._reader(content), filters, after))

    def list(
        self, *, content: bool = True, as_of: AsOf = None, **filters: Unpack[Filters]
    ) -> Generator[Record, None, None]:
        """Yields every matching action in log order, fetching pages as they are needed."""
        return self._session.transport.iterate(self._reader(content, as_of).search(filters))

    def close(self) -> None:
        self._session.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncLedger(Connection):
    """Is `Ledger` for asyncio."""

    def agent(self, key: Key, name: str | None = None, label: str | None = None) -> AsyncAgent:
        return AsyncAgent(self, self._signer(key, name, label), self._mask)

    async def append_batch(self, actions: Sequence[Signed]) -> list[Record]:
        return await self._session.transport.arun(_append.append(self._session, self._http, actions, batch=True))

    async def checkpoint(self) -> Checkpoint:
        return await self._session.transport.arun(self._refresh())

    async def get(self, action: Reference, *, as_of: AsOf = None) -> Record:
        return await self._session.transport.arun(self._reader(True, as_of).get(action))

    async def inbox(self, agent: str, *, as_of: AsOf = None) -> Inbox:
        return await self._session.transport.arun(self._reader(True, as_of).inbox(agent))

    def lineage(self, action: Reference, *, depth: int | None = None, as_of: AsOf = None) -> AsyncGenerator[Step, None]:
        return self._session.transport.aiterate(self._reader(True, as_of).walk("lineage", action, depth))

    def impact(self, action: Reference, *, depth: int | None = None, as_of: AsOf = None) -> AsyncGenerator[Step, None]:
        return self._session.transport.aiterate(self._reader(True, as_of).walk("impact", action, depth))

    def report(
        self, *, kind: str | None = None, closers: Sequence[str] = (), as_of: AsOf = None, **scope: Unpack[Scope]
    ) -> AsyncGenerator[Finding, None]:
        return self._session.transport.aiterate(self._reader(True, as_of).report({"kind": kind, **scope}, closers))

    def follow(
        self, *, after: int | None = None, content: bool = True, **filters: Unpack[Filters]
    ) -> AsyncGenerator[Record, None]:
        return self._session.transport.aiterate(_feed.follow(self._reader(content), filters, after))

    def list(
        self, *, content: bool = True, as_of: AsOf = None, **filters: Unpack[Filters]
    ) -> AsyncGenerator[Record, None]:
        return self._session.transport.aiterate(self._reader(content, as_of).search(filters))

    async def close(self) -> None:
        await self._session.transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
