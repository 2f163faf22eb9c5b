"""What an agent can record. Each kind of agent decides what a call returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar, Unpack

from ._times import When
from .drafts import Draft, Options, Signer
from .records import Reference

R = TypeVar("R")


class Verbs(ABC, Generic[R]):
    _signer: Signer
    _hears_refusals = True

    @abstractmethod
    def _record(self, draft: Draft) -> R: ...

    @property
    def id(self) -> str:
        """The agent's did:key, or its name."""
        return self._signer.id

    def assert_(self, claim: object, **options: Unpack[Options]) -> R:
        """Makes a claim."""
        return self._record(Draft({"action_type": "ASSERT"}, claim, **options))

    def reason(self, reasoning: object, *, poc: Mapping[str, Any] | None = None, **options: Unpack[Options]) -> R:
        """Records a step of reasoning."""
        draft = Draft({"action_type": "REASON"}, reasoning, **options)
        draft.set_free("poc", poc)
        return self._record(draft)

    def challenge(self, target: Reference, reason: object, **options: Unpack[Options]) -> R:
        """Disputes an action of any type."""
        draft = Draft({"action_type": "CHALLENGE"}, reason, **options)
        draft.target(target, can_retry=self._hears_refusals)
        return self._record(draft)

    def revise(self, original: Reference, claim: object, **options: Unpack[Options]) -> R:
        """Supersedes the agent's own claim."""
        draft = Draft({"action_type": "REVISE"}, claim, **options)
        draft.action["original_action_id"] = draft.refer(original)
        return self._record(draft)

    def commit(
        self,
        promise: object,
        *,
        conditions: object = None,
        deadline: When | None = None,
        beneficiary: "Verbs[Any] | str | None" = None,
        **options: Unpack[Options],
    ) -> R:
        """Binds the agent to do something."""
        draft = Draft({"action_type": "COMMIT", "conditions": {}}, promise, **options)
        draft.set_free("conditions", conditions)
        if deadline is not None:
            draft.action["deadline"] = deadline
        if beneficiary is not None:
            draft.action["beneficiary_id"] = _id_of(beneficiary)
        return self._record(draft)

    def delegate(
        self,
        to: "Verbs[Any] | str",
        task: object,
        *,
        deadline: When | None = None,
        parent: Reference | None = None,
        scope: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> R:
        """Hands a task to another agent, or with "*" offers it to all."""
        draft = Draft({"action_type": "DELEGATE", "delegate_id": _id_of(to)}, task, **options)
        draft.set_free("scope", scope)
        if deadline is not None:
            draft.action["deadline"] = deadline
        if parent is not None:
            draft.action["parent_delegation_id"] = draft.refer(parent)
        return self._record(draft)

    def fulfill(self, task: Reference, evidence: object, **options: Unpack[Options]) -> R:
        """Declares a COMMIT or DELEGATE done."""
        draft = Draft({"action_type": "FULFILL"}, evidence, **options)
        draft.action["commitment_id"] = draft.refer(task)
        return self._record(draft)

    def claim_task(self, offer: Reference, reason: object = None, **options: Unpack[Options]) -> R:
        """Becomes the delegate of an open offer."""
        return self._state({"type": "task.claim"}, "task_id", offer, reason, options)

    def close_task(
        self,
        task: Reference,
        outcome: Literal["failed", "declined", "cancelled"],
        reason: object = None,
        **options: Unpack[Options],
    ) -> R:
        """Ends a task that will not be fulfilled."""
        return self._state({"type": "task.close", "outcome": outcome}, "task_id", task, reason, options)

    def review(
        self,
        task: Reference,
        verdict: Literal["accepted", "rejected"],
        reason: object = None,
        **options: Unpack[Options],
    ) -> R:
        """Judges a fulfilled task that the agent ordered."""
        return self._state({"type": "task.review", "verdict": verdict}, "task_id", task, reason, options)

    def resolve(
        self,
        challenge: Reference,
        outcome: Literal["upheld", "withdrawn"],
        reason: object = None,
        **options: Unpack[Options],
    ) -> R:
        """Ends the agent's own challenge."""
        statement = {"type": "challenge.resolve", "outcome": outcome}
        return self._state(statement, "challenge_id", challenge, reason, options)

    def close_run(
        self, outcome: Literal["succeeded", "failed"], reason: object = None, **options: Unpack[Options]
    ) -> R:
        """Ends the run in `run_id`, for one that spans processes. `agent.run` does this by itself."""
        statement = {"type": "run.close", "outcome": outcome}
        return self._record(Draft({"action_type": "ASSERT", "statement": statement}, reason, **options))

    def _state(self, statement: dict[str, str], member: str, ref: Reference, reason: object, options: Options) -> R:
        draft = Draft({"action_type": "ASSERT", "statement": statement}, reason, **options)
        statement[member] = draft.refer(ref)
        return self._record(draft)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._signer.label or self.id}>"


def _id_of(agent: Verbs[Any] | str) -> str:
    return agent if isinstance(agent, str) else agent.id
