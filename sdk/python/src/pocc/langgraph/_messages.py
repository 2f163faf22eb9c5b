"""Finds tool calls and their error results among messages. Such an error makes no error callback."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import Command

from ._writes import keys_of

ToolCall = Mapping[str, Any]

_DEPTH = 4  # a list of Commands, a Command, its update, and a list of messages


def unanswered_calls(input: object) -> list[ToolCall]:
    """Returns the tool calls that wait for a result in a node's input."""
    calls: dict[object, ToolCall] = {}
    for item in _walk(input):
        if isinstance(item, ToolMessage):
            calls.pop(item.tool_call_id, None)
        else:
            calls[item.get("id")] = item
    return list(calls.values())


def error_of_tool(call_id: str | None, result: object) -> ToolMessage | None:
    """Returns the error that a tool gave as its result, and did not raise."""
    if isinstance(result, ToolMessage):
        return error_for(None, result)
    # With no id to go by, messages in any other result may be mere data.
    return error_for(call_id, result) if call_id or isinstance(result, Command) else None


def error_for(call_id: str | None, result: object) -> ToolMessage | None:
    """Returns the error with which a result answers a call. With no id, it goes by the last call."""
    answer = None
    for item in _walk(result):
        # A result may repeat the whole conversation, in which an earlier call had the same id.
        if isinstance(item, ToolMessage):
            answer = item if call_id in (None, item.tool_call_id) else answer
        elif call_id in (None, item.get("id")):
            answer = None
    return answer if answer and answer.status == "error" else None


def _walk(value: object, depth: int = _DEPTH) -> Iterator[ToolCall | ToolMessage]:
    with suppress(Exception):  # a state can hold anything
        if isinstance(value, ToolMessage):
            yield value
        elif isinstance(value, AIMessage):
            yield from value.tool_calls
        elif isinstance(value, Mapping) and isinstance(value.get("id"), str) and value.get("type") == "tool_call":
            yield value
        elif depth:
            for part in _parts(value):
                yield from _walk(part, depth - 1)


def _parts(value: object) -> list[object]:
    if isinstance(value, Command):
        return [value.update]
    if isinstance(value, Mapping):
        # This Send is for one call, though its state holds the others too.
        return [value["tool_call"]] if "__type" in value and "tool_call" in value else list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    if is_dataclass(value) or (hasattr(type(value), "model_fields") and not isinstance(value, BaseMessage)):
        return [getattr(value, key, None) for key in keys_of(value)]
    return []
