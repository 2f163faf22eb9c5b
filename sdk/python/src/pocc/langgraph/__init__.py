"""Records a LangGraph graph's runs.

graph = pocc.langgraph.record(graph, ledger.background("spool"), pocc.Key.load_or_create("graph.pem"))
"""

from typing import Any, TypeVar

try:
    from langgraph.pregel import Pregel
except ImportError as error:
    raise ImportError("pocc.langgraph needs LangGraph; install the SDK with its extra, [langgraph]") from error

from ..background import Background
from ..keys import Key
from ..ledger import AsyncLedger, Ledger
from ._crew import Crew
from ._handler import Handler

__all__ = ["record"]

G = TypeVar("G", bound=Pregel[Any, Any, Any, Any])


def record(
    graph: G, to: Background | Ledger | AsyncLedger, key: Key, *, name: str | None = None, human: str = "user"
) -> G:
    """Returns a copy of a compiled graph that records each of its runs.

    `key` is the graph's own, and each node's is derived from it. `name` labels the graph, and begins the ids of its
    runs. `human` is the `source` of people's words, unless a call's metadata has `pocc_human`.
    """
    if not isinstance(graph, Pregel):
        raise TypeError("record takes a compiled graph; call compile() on it first")
    return graph.with_config(callbacks=[Handler(graph, Crew(to, key, name or graph.get_name()), human)])
