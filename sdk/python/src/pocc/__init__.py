"""Record AI agents' signed actions on a poccd ledger, and verify its answers.

ledger = pocc.Ledger()
agent = ledger.agent(pocc.Key.load_or_create("agent.pem"))
claim = agent.assert_("The build is green")
"""

from .agents import Agent, AsyncAgent
from .background import Background, BackgroundAgent
from .checkpoint import Checkpoint
from .drafts import Options, Source
from .errors import (
    ConfigError,
    EvidenceError,
    InconsistentError,
    NoQuorumError,
    PoccError,
    RefusedError,
    UnconfirmedError,
    UnreachableError,
)
from .keys import Key
from .ledger import AsyncLedger, Ledger
from .masking import Mask, mask_credentials
from .policy import Policy
from .proofs import verify_proof
from .reading import Filters, Finding, Inbox, Step
from .records import Record, Ref, Reference, Signed, Spooled
from .refusals import Refusal
from .runs import Run
from .values import Hash, Unsalted

__all__ = [
    "Agent",
    "AsyncAgent",
    "AsyncLedger",
    "Background",
    "BackgroundAgent",
    "Checkpoint",
    "ConfigError",
    "EvidenceError",
    "Filters",
    "Finding",
    "Hash",
    "Inbox",
    "InconsistentError",
    "Key",
    "Ledger",
    "Mask",
    "NoQuorumError",
    "Options",
    "PoccError",
    "Policy",
    "Record",
    "Ref",
    "Reference",
    "Refusal",
    "RefusedError",
    "Run",
    "Signed",
    "Source",
    "Spooled",
    "Step",
    "UnconfirmedError",
    "UnreachableError",
    "Unsalted",
    "mask_credentials",
    "verify_proof",
]
