import json
import sys
from hashlib import sha256

import pytest
from rig import ROOT, SDK, run

import pocc
from pocc import _canonical, _merkle, proofs, values

TESTDATA = ROOT / "testdata"


def load(name):
    return json.loads((TESTDATA / name).read_bytes())


def test_the_script_still_makes_our_vectors():
    assert run(sys.executable, SDK / "scripts/vectors.py").stdout == (TESTDATA / "actions-python.json").read_text()


@pytest.mark.parametrize("name", sorted(path.name for path in TESTDATA.glob("actions-*.json")))
def test_every_action_is_verified_and_reproduced(name):
    file = load(name)
    assert len(file["actions"]) >= 8
    for case in file["actions"]:
        action, key = json.loads(case["request"]), pocc.Key(bytes.fromhex(case["seed"]))
        assert key.did == action["agent_id"]
        assert _canonical.signed_by(action, key.did, file["origin"])
        assert not _canonical.signed_by(action, key.did, "another.example.com")
        assert _canonical.message(action, file["origin"]).decode() == case["message"]
        signed = pocc.Signed(_canonical.sign(action, key, file["origin"]))
        assert (signed.logged.decode(), signed.pin) == (case["logged"], case["pin"])
        assert _merkle.leaf_hash(signed.logged, file["received_at"]).hex() == case["leaf_hash"]


@pytest.mark.parametrize("case", load("canonical.json")["accepted"], ids=lambda case: case["name"])
def test_canonical_bytes_are_what_the_ledger_logs(case, alice, ledger):
    record = alice.assert_("x", metadata={"value": json.loads(case["input"])})
    assert b'"metadata":{"value":%b}' % case["canonical"].encode() in ledger.get(record).logged


@pytest.mark.parametrize("case", load("canonical.json")["refused"], ids=lambda case: case["name"])
def test_what_a_ledger_refuses_is_never_sent(case, alice):
    record = alice.assert_("x", metadata={"value": json.loads(case["input"])})
    assert case["input"].encode() + b"}" not in record.logged


@pytest.mark.parametrize("case", load("content.json")["cases"], ids=lambda case: case["name"])
def test_content_hashes(case):
    content = case["content"]
    salt = bytes.fromhex(content["salt"]) if "salt" in content else None
    assert proofs.hash_of(values.encode(content.get("text", proofs.data_of(content))), salt) == case["hash"]


@pytest.mark.parametrize("case", load("possession.json")["cases"], ids=lambda case: case["name"])
def test_possession(case):
    key = pocc.Key(bytes.fromhex(case["seed"]))
    assert (key.did, key.sign(case["message"].encode()).hex()) == (case["key"], case["possession"])


@pytest.mark.parametrize("case", load("masking.json")["cases"])
def test_masking(case):
    assert pocc.mask_credentials(case["in"]) == case.get("out", case["in"])


def test_proofs_hold_for_every_shape_of_small_tree_and_fail_if_altered():
    def root(leaves):
        split = 1 << (len(leaves) - 1).bit_length() >> 1
        return sha256(b"\1" + root(leaves[:split]) + root(leaves[split:])).digest() if split else leaves[0]

    def path(index, leaves):
        if not (split := 1 << (len(leaves) - 1).bit_length() >> 1):
            return []
        if index < split:
            return [*path(index, leaves[:split]), root(leaves[split:])]
        return [*path(index - split, leaves[split:]), root(leaves[:split])]

    def extension(old, leaves, whole=True):
        split = 1 << (len(leaves) - 1).bit_length() >> 1
        if old == len(leaves):
            return [] if whole else [root(leaves)]
        if old <= split:
            return [*extension(old, leaves[:split], whole), root(leaves[split:])]
        return [*extension(old - split, leaves[split:], False), root(leaves[:split])]

    for size in range(1, 19):
        leaves = [sha256(bytes([n])).digest() for n in range(size)]
        top, wrong = root(leaves), bytes(32)
        for low in range(size):
            old, proof = root(leaves[: low + 1]), extension(low + 1, leaves)
            assert _merkle.consistent(low + 1, old, size, top, proof)
            assert not _merkle.consistent(low + 1, wrong, size, top, proof)
            assert not _merkle.consistent(low + 1, old, size, wrong, proof)
            assert not _merkle.consistent(low + 1, old, size, top, [*proof, wrong])
            assert not _merkle.consistent(0, old, size, top, [])
            for high in range(low, size):
                part, ends = leaves[low : high + 1], (path(low, leaves), path(high, leaves))
                assert _merkle.check_range(size, top, low, part, *ends) == (root(leaves[:low]) if low else None)
                for at in range(len(part)):
                    with pytest.raises(pocc.EvidenceError):
                        _merkle.check_range(size, top, low, [*part[:at], wrong, *part[at + 1 :]], *ends)
