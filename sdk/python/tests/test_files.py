import base64
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

import pocc
from pocc.keys import public_key

SAVED = {
    "plain": str.encode,
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "pasted": lambda text: ("\n" + "".join(f"  {line} \n" for line in text.splitlines()).rstrip()).encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_the_commands_files_are_read_however_they_were_saved(server, alice, tmp_path, save):
    did, record = server.cli("key", "new", tmp_path / "key.pem"), alice.assert_("x")
    assert pocc.Key.parse(save((tmp_path / "key.pem").read_text())).did == did
    policy = pocc.Policy(save(server.policy.read_text()))
    assert pocc.verify_proof(policy, save(server.cli("prove", record.id) + "\n")).logged == record.logged


def test_the_command_verifies_our_proofs_and_we_refuse_altered_ones(server, alice, tmp_path):
    other, proof = alice.assert_("x").proof(), alice.assert_("y").proof()
    (tmp_path / "proof").write_text(proof)
    server.cli("verify", tmp_path / "proof")
    lines = proof.splitlines(keepends=True)
    altered = [proof.replace(lines[n], other.splitlines(keepends=True)[n]) for n in (1, 2)]
    for text in [*altered, *(proof.replace(line, "", 1) for line in lines), "", "a.tlog-proof"]:
        with pytest.raises(pocc.EvidenceError):
            pocc.verify_proof(server.policy, text)


def test_a_key_file_is_private_and_never_replaced(server, tmp_path):
    path = tmp_path / "keys/agent.pem"
    with ThreadPoolExecutor(8) as pool:
        (did,) = {key.did for key in pool.map(pocc.Key.load_or_create, [path] * 8)}
    assert did in server.cli("key", "show", path)
    assert (path.stat().st_mode & 0o777, list(path.parent.iterdir())) == (0o600, [path])
    assert repr(pocc.Key.load(path)) == f"<Key {did}>"
    with pytest.raises(FileExistsError):
        pocc.Key.generate().save(path)
    path.write_text("")
    with pytest.raises(pocc.ConfigError, match=r"agent\.pem: not a PEM"):
        pocc.Key.load_or_create(path)
    with pytest.raises(pocc.ConfigError, match="No such file"):
        pocc.Key.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("kind", "body", "why"),
    [
        ("ENCRYPTED PRIVATE KEY", "AAAA", "passphrase"),
        ("PUBLIC KEY", "AAAA", "holds 'PUBLIC KEY'"),
        ("PRIVATE KEY", "MC4CAQAwBQYDK2VuBCIEI" + "A" * 43, "not an Ed25519"),
        ("PRIVATE KEY", "MC4CA", "damaged"),
    ],
)
def test_other_keys_are_refused_by_name(kind, body, why):
    with pytest.raises(pocc.ConfigError, match=why):
        pocc.Key.parse(f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n")


def test_derived_keys_never_change():
    assert pocc.Key(bytes(32)).derive("planner").did == "did:key:z6Mkt7J8oMQhdZmsgk9CEfRPDqvG8voyDuo1qzjvqZsYgMmB"


def vkey(name, kind, public=None):
    typed = bytes([kind]) + (public or public_key(pocc.Key(sha256(name.encode()).digest()).did))
    return f"{name}+{sha256(name.encode() + bytes([10]) + typed).hexdigest()[:8]}+{base64.b64encode(typed).decode()}"


LOG, WITNESS = f"log {vkey('log', 1)}\n", f"witness w {vkey('w', 4)}\n"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("quorum none", "names no log"),
        (LOG, "no quorum line"),
        (LOG + "quorum none\nquorum none", "line 3: a second"),
        (LOG + "quorum w", "stands above"),
        (LOG + "quorum none # why", "whole-line"),
        (LOG[:-6], "whole verifier key"),
        (LOG.replace("log+", "gol+"), "does not fit"),
        (f"log {vkey('log', 4)}", "a witness's"),
        (f"log {vkey('log', 1, bytes([1]) + bytes(31))}", "not a sound"),
        (LOG + f"witness w {vkey('w', 6, bytes(1312))}", "ML-DSA-44"),
        (LOG + f"witness w {vkey('log', 4)}", "counts once"),
        (LOG + WITNESS + WITNESS.replace(" w ", " v "), "counts once"),
        (LOG + WITNESS + "group g 2 w w", "counts once"),
        (LOG + WITNESS + "group g 0 w", "threshold"),
        (LOG + WITNESS + "group w 1 w", "taken"),
    ],
)
def test_a_policy_that_would_trust_too_much_is_refused(text, why):
    with pytest.raises(pocc.ConfigError, match=why):
        pocc.Policy(text)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"policy": None}, "POCC_POLICY"),
        ({"url": "127.0.0.1:8420"}, "must be like"),
        ({"token": "pocc_a b"}, "one word"),
        ({"max_age": 60}, "only witnesses"),
    ],
)
def test_bad_settings_are_named(server, options, why):
    with pytest.raises(pocc.ConfigError, match=why):
        server.ledger(**options)
