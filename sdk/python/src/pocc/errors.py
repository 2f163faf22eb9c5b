"""Everything that the SDK raises on purpose."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .records import Signed


class PoccError(Exception):
    """The base of the SDK's errors."""

    retry_after = 0
    """How many seconds the server asked to be left alone."""


class ConfigError(PoccError, ValueError):
    """A URL, token, key, policy or spool folder that cannot be used."""


class RefusedError(PoccError):
    """The ledger said no. `code` is one of those in the HTTP reference."""

    def __init__(self, problem: Mapping[str, Any], status: int = 0) -> None:
        super().__init__(problem, status)
        self.problem = problem
        self.status = status
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.field: str | None = problem.get("field")
        self.winner: str | None = problem.get("winner")

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class UnreachableError(PoccError):
    """No answer came, or it was cut short, stale or not a ledger's. `status` is 0 if there was none."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class UnconfirmedError(PoccError):
    """An append that may or may not be in the log.

    `ledger.append_batch(error.actions)` settles it, and logs nothing twice. Recording anew could.
    """

    def __init__(self, message: str, actions: "Sequence[Signed]" = ()) -> None:
        super().__init__(message)
        self.actions = actions


class EvidenceError(PoccError):
    """An answer or a proof that fails verification."""


class NoQuorumError(EvidenceError):
    """Too few of the policy's witnesses have seen a checkpoint, or not lately enough."""


class InconsistentError(EvidenceError):
    """The log was cut, rewritten or forked. Keep the notes `seen` and `offered`: the log signed both."""

    def __init__(self, message: str, seen: str = "", offered: str = "") -> None:
        super().__init__(message)
        self.seen = seen
        self.offered = offered


@contextmanager
def well_formed(what: str = "the ledger's answer") -> Iterator[None]:
    """Treats what has the wrong shape as evidence that fails."""
    try:
        yield
    except PoccError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise EvidenceError(f"{what} is malformed: {error!r:.200}") from error
