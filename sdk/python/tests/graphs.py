"""Graphs that the tests run, here and in other processes."""

import operator
from typing import Annotated, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt


class State(TypedDict, total=False):
    topic: str
    left: str
    right: str
    log: Annotated[list, operator.add]


class Scripted(BaseChatModel):
    """Goes by the conversation and not by a counter, so that a new process picks up where another stopped."""

    script: list
    _llm_type = "scripted"

    def _generate(self, messages, **_):
        line = self.script[sum(message.type == "ai" for message in messages)]
        calls = [] if isinstance(line, str) else [{"name": name, "args": args, "id": "call_0"} for name, args in line]
        message = AIMessage("" if calls else line, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


@tool
def lookup(order: int, api_key: str = "") -> str:
    """Finds an order."""
    if order < 0:
        raise ValueError("no such order")
    return f"order {order} cost 40"


@tool
def refund(amount: int) -> str:
    """Pays money back, if a person agrees."""
    return "paid" if interrupt(f"Refund {amount}?") == "yes" else "declined"


def support(*script, checkpointer=None):
    model, graph = Scripted(script=list(script)), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([lookup, refund], handle_tool_errors=True))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(checkpointer, name="support")


def chain(*nodes, **options):
    graph = StateGraph(State).add_sequence(nodes)
    return graph.add_edge(START, nodes[0][0]).compile(**options)


def writes(**update):
    return lambda state: update


class Story:
    """A run as the ledger has it. An action's name is its label, its mark and, from the second on, a number."""

    def __init__(self, records):
        self.records, names = {}, {}
        for record in records:
            marks = record.action["metadata"]["langgraph"]
            name = first = f"{record.action['agent_label']}.{marks['is']}"
            count = 1
            while name in self.records:
                name = f"{first}{(count := count + 1)}"
            self.records[name], names[record.id] = record, name
        self.needs = {
            name: {names.get(id, id) for id in record.action.get("dependencies", ())}
            for name, record in self.records.items()
        }
        self.tasks = {name: record.status for name, record in self.records.items() if record.type == "COMMIT"}
        self.endings = [
            record.action["statement"]["outcome"] for name, record in self.records.items() if ".end" in name
        ]

    def __getitem__(self, name):
        return self.records[name]
