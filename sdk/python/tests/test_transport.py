"""What is damaged in transit, or comes from a newer release, is no evidence against the ledger."""

import pytest

import pocc


def answering(relay, body):
    """Has the relay answer for the checkpoint itself."""
    relay.client.event_hooks["response"] = [
        lambda response: response.url.path == "/checkpoint" and response.read() and setattr(response, "_content", body)
    ]


@pytest.mark.parametrize("damage", [lambda _: "<html>Sign in</html>", lambda _: "", lambda note: note[:-5]])
def test_a_damaged_checkpoint(server, ledger, relay, damage):
    answering(relay, damage(ledger.checkpoint().note).encode())
    with pytest.raises(pocc.UnreachableError, match="not a whole checkpoint"):
        server.ledger(url=relay.url).checkpoint()


def test_a_checkpoint_from_a_cache(server, ledger, relay, alice):
    cached = ledger.checkpoint().note
    alice.assert_("x")
    reader = server.ledger(url=relay.url)
    reader.checkpoint()
    answering(relay, cached.encode())
    with pytest.raises(pocc.UnreachableError, match="stale"):
        reader.checkpoint()


def test_a_proof_of_a_newer_format(server):
    with pytest.raises(pocc.PoccError, match="newer release") as caught:
        pocc.verify_proof(server.policy, "c2sp.org/tlog-proof@v2\nindex 1\n")
    assert not isinstance(caught.value, pocc.EvidenceError)
