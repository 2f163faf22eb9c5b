import base64
import shutil
import time

import pytest
from rig import Daemon, Server, until

import pocc

NO_HASH = base64.b64encode(bytes(32)).decode()


@pytest.mark.parametrize(
    "lie",
    [
        lambda answer: answer.update(index=answer["index"] - 1),
        lambda answer: answer.update(index=-1),
        lambda answer: answer.update(index="1"),
        lambda answer: answer.update(received_at="2020-01-01T00:00:00.000Z"),
        lambda answer: answer.update(inclusion=[]),
        lambda answer: answer.update(inclusion=[NO_HASH, *answer["inclusion"][1:]]),
        lambda answer: answer.update(checkpoint=answer["checkpoint"].replace("\n", "\n1", 1)),
        lambda answer: answer.update(checkpoint=answer["checkpoint"].split("\n\n")[0] + "\n\n"),
        lambda answer: answer.clear(),
    ],
)
def test_a_false_answer_to_an_append(server, relay, lie):
    relay.lie = lambda path, answer: path == "/v1/actions" and lie(answer)
    with pytest.raises(pocc.EvidenceError):
        server.ledger(url=relay.url).agent(pocc.Key.generate()).assert_("x")


def test_a_true_answer_about_another_action(server, relay):
    agent, answers = server.ledger(url=relay.url).agent(pocc.Key.generate()), []
    relay.lie = lambda path, answer: answers.append(dict(answer)) or answer.update(answers[0])
    agent.assert_("x")
    with pytest.raises(pocc.EvidenceError, match="root"):
        agent.assert_("y")


@pytest.mark.parametrize(
    ("lie", "caught"),
    [
        (lambda page: page["items"][0]["content"].update(text="forged"), "hash"),
        (lambda page: page["items"][0]["content"].update(salt=page["items"][0]["content"]["salt"] + "00"), "hash"),
        (lambda page: page["items"][0]["action"].update(agent_label="forged"), "did not sign"),
        (lambda page: page["items"][0].update(received_at="2020-01-01T00:00:00.000Z"), "root"),
        (lambda page: page["items"].reverse(), "out of order"),
        (lambda page: page["items"].append(page["items"][-1]), "repeats"),
    ],
)
def test_a_false_listing(server, relay, alice, lie, caught):
    alice.assert_("x")
    alice.assert_("y")
    relay.lie = lambda path, answer: "items" in answer and lie(answer)
    with pytest.raises(pocc.EvidenceError, match=caught):
        list(server.ledger(url=relay.url).list(agent=alice.id))


def test_true_actions_that_were_not_asked_for(server, relay, alice, bob):
    ledger, mine, other = server.ledger(url=relay.url), alice.assert_("x"), bob.assert_("y")
    kept = {}
    relay.lie = lambda path, answer: kept.update(answer)
    ledger.get(other)
    list(ledger.lineage(other))
    relay.lie = lambda path, answer: answer.update(kept)
    for question, caught in [
        (lambda: ledger.get(mine), "asked for"),
        (lambda: list(ledger.list(agent=alice.id)), "does not match"),
        (lambda: list(ledger.list()), "skips"),
        (lambda: list(ledger.lineage(mine)), "no way"),
    ]:
        with pytest.raises(pocc.EvidenceError, match=caught):
            question()
    relay.lie = lambda path, answer: answer.update(items=[], next_cursor="", as_of={"size": 0})
    with pytest.raises(pocc.EvidenceError, match="stops after"):
        list(ledger.list())


@pytest.mark.parametrize("count", [3, 40])
def test_a_spool_keeps_what_is_not_proved(server, ledger, relay, spool, count):
    def lie(path, answer):
        if "results" in answer:
            answer["results"][len(answer["results"]) // 2]["received_at"] = "2020-01-01T00:00:00.000Z"

    errors, relay.lie = [], lie
    with server.ledger(url=relay.url).background(spool, on_error=errors.append) as background:
        agent = background.agent(pocc.Key.generate())
        for n in range(count):
            agent.assert_(n)
        assert isinstance(until(lambda: errors)[0], pocc.EvidenceError)
        assert sum(len(path.read_bytes().splitlines()) for path in spool.iterdir()) == count
        relay.lie = lambda *_: None
    assert list(spool.iterdir()) == []
    assert len(list(ledger.list(agent=agent.id))) == count


def test_another_key_for_the_same_origin_is_sent_nothing(server, tmp_path):
    impostor = Server(tmp_path / "impostor", "--origin", pocc.Policy.load(server.policy).origins[0]).start()
    try:
        with pytest.raises(pocc.EvidenceError, match="not signed by the log key"):
            impostor.ledger(policy=server.policy).agent(pocc.Key.generate()).assert_("x")
        assert impostor.ledger(policy=None, trust_on_first_use=True).checkpoint().size == 1
    finally:
        impostor.audit_and_stop()


def test_a_rollback_and_a_fork(own_server, tmp_path):
    own_server.stop()
    shutil.copytree(own_server.data, tmp_path / "backup")
    ledger = own_server.start().ledger()
    agent = ledger.agent(pocc.Key.generate())
    agent.assert_("x")
    seen = agent.assert_("y").checkpoint
    own_server.stop()
    shutil.rmtree(own_server.data)
    shutil.copytree(tmp_path / "backup", own_server.data)
    unaware = own_server.start().ledger().agent(pocc.Key.generate())
    for why in ["now has 1", "now has 2", "does not extend", "does not extend"]:
        for client in (ledger, own_server.ledger(since=seen.note)):
            with pytest.raises(pocc.InconsistentError, match=why) as caught:
                client.checkpoint()
            assert caught.value.seen == seen.note
        unaware.assert_("z")
    with pytest.raises(pocc.InconsistentError):
        agent.assert_("on the fork")


def test_a_quorum_of_witnesses(own_server, tmp_path, spool, monkeypatch):
    alone = own_server.ledger().agent(pocc.Key.generate()).assert_("x")
    witnesses = [Daemon(tmp_path / name, "witness", "--log", own_server.policy).start() for name in ("w1", "w2")]
    try:
        own_server.stop()
        for witness in witnesses:
            vkey = (witness.data / "witness.vkey").read_text().strip()
            own_server.cli("witness", "add", vkey, witness.url, "--data", own_server.data)
        ledger, policy = own_server.start().ledger(max_age=600), pocc.Policy.load(own_server.policy)
        record = ledger.agent(pocc.Key.generate()).assert_("y")
        assert len(record.checkpoint.witnesses) == len(ledger.get(alone).checkpoint.witnesses) == 2
        assert len(next(ledger.follow(after=0)).checkpoint.witnesses) == 2
        background = ledger.background(spool)
        for n in range(40):
            background.agent(pocc.Key.generate()).assert_(n)
        assert background.close()
    finally:
        for witness in witnesses:
            witness.stop()
    assert own_server.ledger(unwitnessed=True).agent(pocc.Key.generate()).assert_("z").checkpoint.witnesses == {}

    proof = record.proof()
    assert pocc.verify_proof(policy.fresh(600), proof).id == record.id
    *rest, one, _ = proof.splitlines(keepends=True)
    for short in (alone.proof(), "".join([*rest, one]), "".join([*rest, one, one])):
        with pytest.raises(pocc.NoQuorumError):
            pocc.verify_proof(policy, short)
    now = time.time()
    for shift in (700, -700):
        monkeypatch.setattr(time, "time", lambda shift=shift: now + shift)
        with pytest.raises(pocc.NoQuorumError, match="in the last 600 seconds"):
            pocc.verify_proof(policy.fresh(600), proof)
