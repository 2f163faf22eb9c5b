"""Reads from a graph's checkpoints what `update_state` wrote in a node's place. Callbacks are not told."""

from typing import Any, NamedTuple

from ..drafts import log


class Update(NamedTuple):
    values: object
    next: tuple[str, ...]
    """The nodes that were to run after it."""


def read(graph: Any, thread: str, checkpoint: object) -> dict[str, Update]:
    """Returns the updates since the graph last ran, by the key of the task that each stands for."""
    updates: dict[str, Update] = {}
    if not graph.checkpointer:
        return updates
    at = {"checkpoint_id": checkpoint} if checkpoint else {}
    try:
        state = graph.get_state({"configurable": {"thread_id": thread, **at}})
        while state.parent_config and state.metadata.get("source") == "update":
            before = graph.get_state(state.parent_config)
            for task in before.tasks:
                if task.result is not None:
                    updates[f"{task.name}:{task.id}"] = Update(task.result, state.next)
            state = before
    except Exception as error:  # a checkpointer may raise anything, and the graph can still go on
        log.warning("the checkpoints of the thread %s were not read, so an update may be missed: %s", thread, error)
    return updates
