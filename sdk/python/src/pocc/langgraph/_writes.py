"""What a node's result does to the state, and where it sends control. Callbacks are told neither."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import groupby
from typing import Any

from langgraph.channels import AnyValue, EphemeralValue, LastValue, UntrackedValue
from langgraph.types import Command, Send

ROOT = "__root__"
ANY = "*"
_REPLACING = (AnyValue, EphemeralValue, LastValue, UntrackedValue)


def keys_of(value: object) -> list[str]:
    """Returns the keys of the state that an input holds, or that a result updates."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [key for key in value if isinstance(key, str)]
    if isinstance(value, Command):
        pairs = isinstance(value.update, list | tuple) and all(isinstance(pair, tuple) for pair in value.update)
        return [pair[0] for pair in value.update or ()] if pairs else keys_of(value.update)
    if isinstance(value, list | tuple) and any(isinstance(item, Command) for item in value):
        return list(dict.fromkeys(key for item in value for key in keys_of(item)))
    if is_dataclass(value):
        return [field.name for field in fields(value)]
    return list(getattr(type(value), "model_fields", [ROOT]))


def gotos(value: object) -> Iterator[str | Send]:
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Send):
            yield item
        elif isinstance(item, Command):
            yield from [item.goto] if isinstance(item.goto, str | Send) else item.goto


def chosen(graph: Any, node: str, router: str, result: object) -> Iterator[str | Send]:
    """Yields where a conditional edge leads, given what its function returned."""
    branches = getattr(getattr(graph, "builder", None), "branches", {}).get(node, {})
    ends = [branch.ends for name, branch in branches.items() if name == router] or [b.ends for b in branches.values()]
    for choice in result if isinstance(result, list | tuple) else [result]:
        if isinstance(choice, Send):
            yield choice
        else:
            yield from (str(choice) if not end else end[choice] for end in ends if not end or choice in end)


def effects(graph: Any, node: str, read: list[str], result: object, routed: list[str | Send]) -> dict[str, Any]:
    """Returns the marks of a node's FULFILL. `graph` is None for a subgraph that is made as it runs."""
    channels, written = getattr(graph, "channels", None), keys_of(result)
    if channels is not None:
        written = [ROOT] if ROOT in channels and written else [key for key in written if key in channels]
    # A reducer keeps what was there. A node that read it depends on its writers, and so can stand for them.
    replaced = [key for key in written if key in read or isinstance((channels or {}).get(key), _REPLACING)]
    targets = [*gotos(result), *routed]
    if builder := getattr(graph, "builder", None):
        targets += [end for start, end in builder.edges if start == node]
        targets += [end for starts, end in builder.waiting_edges if node in starts]
    else:
        targets.append(ANY)
    sent = [target.node for target in targets if isinstance(target, Send)]
    marks = {
        "writes": replaced,
        "adds": [key for key in written if key not in replaced],
        "routes": sorted({target for target in targets if isinstance(target, str)} - {"__end__"}),
        "sends": [[target, len(list(run))] for target, run in groupby(sent)][:500],
    }
    return {name: value for name, value in marks.items() if value}
