"""RFC 6962 proofs."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from hashlib import sha256

from .errors import EvidenceError


def decode(hashes: Iterable[str]) -> list[bytes]:
    decoded = [b64decode(text, validate=True) for text in hashes]
    if any(len(one) != 32 for one in decoded):
        raise ValueError("a hash is not 32 bytes")
    return decoded


def leaf_hash(logged: bytes, received_at: str) -> bytes:
    return sha256(b'\0{"action":%b,"received_at":"%b"}' % (logged, received_at.encode())).digest()


def _node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def _by_level(index: int, size: int, proof: Sequence[bytes]) -> dict[int, bytes]:
    levels = [level for level in range((size - 1).bit_length()) if (index >> level) ^ 1 <= (size - 1) >> level]
    if not 0 <= index < size or len(levels) != len(proof):
        raise EvidenceError(f"the proof is not one of entry {index} in a tree of {size}")
    return dict(zip(levels, proof, strict=True))


def check_range(
    size: int, root: bytes, index: int, leaves: list[bytes], first: Sequence[bytes], last: Sequence[bytes]
) -> bytes | None:
    """Checks adjacent leaves, from `index` on, by the inclusion proofs of the first and the last.

    Returns the root that the tree had just before them, which the same hashes prove.
    """
    low, high = index, index + len(leaves) - 1
    lefts, rights = _by_level(low, size, first), _by_level(high, size, last)
    row, before = list(leaves), None
    for level in range((size - 1).bit_length()):
        if low & 1:
            row.insert(0, lefts[level])
            before = _node(lefts[level], before) if before else lefts[level]
        if not high & 1 and level in rights:
            row.append(rights[level])
        unpaired = row[-1:] if len(row) & 1 else []
        row = [sha256(b"\1" + left + right).digest() for left, right in zip(row[::2], row[1::2], strict=False)]
        row += unpaired
        low, high = low >> 1, high >> 1
    if row != [root]:
        raise EvidenceError(f"the proof of entry {index} does not lead to the checkpoint's root")
    return before


def consistent(old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]) -> bool:
    """RFC 9162, section 2.1.4.2."""
    if old_size == size:
        return old_root == root and not proof
    if not 0 < old_size < size or not proof:
        return False
    old, *rest = proof if old_size & (old_size - 1) else [old_root, *proof]
    new, at, end = old, old_size - 1, size - 1
    while at & 1:
        at, end = at >> 1, end >> 1
    for sibling in rest:
        if end == 0:
            return False
        if at & 1 or at == end:
            old, new = _node(sibling, old), _node(sibling, new)
            while at and not at & 1:
                at, end = at >> 1, end >> 1
        else:
            new = _node(new, sibling)
        at, end = at >> 1, end >> 1
    return (old, new, end) == (old_root, root, 0)
