"""Checks on one action, which need no network."""

import hmac
import json
import re
from base64 import b64decode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from . import _canonical, _merkle, _textfile
from .checkpoint import Checkpoint
from .errors import EvidenceError, PoccError, well_formed
from .policy import Policy
from .records import PROOF_HEADER, Record

_PROOF = re.compile(
    rf"\n*{re.escape(PROOF_HEADER)}\n+extra (\S+)\n+index (0|[1-9][0-9]{{0,18}})\n((?:\S+\n)*)\n(.+)", re.DOTALL
)
_NEWER_PROOF = re.compile(r"\n*(c2sp\.org/tlog-proof@v(?:[2-9]|[1-9][0-9]{1,8}))\n")


def verify_proof(policy: Policy | _textfile.StrPath, text: str | bytes) -> Record:
    """Checks the text of a proof file: the checkpoint, that its tree holds the entry, and a did:key's signature."""
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    text = "\n".join(_textfile.lines(text))
    if newer := _NEWER_PROOF.match(text):
        raise PoccError(f"the proof is a {newer[1]}, which takes a newer release of this SDK")
    if not (parts := _PROOF.fullmatch(text)):
        raise EvidenceError(
            f"not the text of a proof file: that is {PROOF_HEADER}, an extra line, an index line, "
            "a hash on each line, an empty line and a checkpoint"
        )
    # A note has one empty line, so any other was added in saving.
    note = re.sub(r"\n+", "\n", parts[4] + "\n").lstrip("\n").replace("\n— ", "\n\n— ", 1)
    checkpoint = policy.open(note)
    with well_formed("the proof"):
        entry = b64decode(parts[1], validate=True)
        item = {**json.loads(entry), "index": int(parts[2]), "inclusion": parts[3].split()}
        record = record_of({name: item[name] for name in ("action", "received_at", "index", "inclusion")}, checkpoint)
        if sha256(b"\0" + entry).digest() != _merkle.leaf_hash(record.logged, record._received_at):
            raise EvidenceError("the proof's entry is not the one that the log holds")
        check_inclusion(record, checkpoint)
    return record


def record_of(item: Mapping[str, Any], checkpoint: Checkpoint) -> Record:
    """Reads an item of an answer, and checks its signature and content, but not yet its place in the tree."""
    action = item["action"]
    record = Record(_canonical.dumps(action), item, _merkle.decode(item.get("inclusion", ())))
    # The key behind a name depends on the log before it, which only an audit replays.
    if record.agent_id.startswith("did:") and not _canonical.signed_by(action, record.agent_id, checkpoint.origin):
        raise EvidenceError(f"the agent of entry {record.index} did not sign it")
    content = item.get("content", {})
    record.content_status = content.get("status")
    if record.content_status == "stored" and not content.get("omitted"):
        record._data = data_of(content)
        salt = bytes.fromhex(content["salt"]) if action.get("salted") else None
        # HMAC pads a short key with zeros and hashes a long one, so only this length names one salt.
        if (salt is not None and len(salt) != 32) or hash_of(record._data, salt) != _canonical.content_hash(action):
            raise EvidenceError(f"the content of entry {record.index} does not have the action's hash")
    return record


def data_of(content: Mapping[str, str]) -> bytes:
    return b64decode(content["base64"], validate=True) if "base64" in content else content["text"].encode()


def hash_of(data: bytes, salt: bytes | None) -> str:
    return sha256(data).hexdigest() if salt is None else hmac.digest(salt, data, "sha256").hex()


def check_inclusion(record: Record, checkpoint: Checkpoint) -> bytes | None:
    """Returns the root of the tree just before the record."""
    leaf, proof = _merkle.leaf_hash(record.logged, record._received_at), record._inclusion
    before = _merkle.check_range(checkpoint.size, checkpoint.root, record.index, [leaf], proof, proof)
    record.checkpoint = checkpoint
    return before
