import errno
import json
import os
import pickle
import time
import tracemalloc

import pytest
from rig import until

import pocc


def refused(spool):
    return [json.loads(line) for line in (spool / "refused.jsonl").read_text().splitlines()]


def test_an_outage_longer_than_the_skew_window(own_server, spool):
    own_server.stop()
    errors, ledger = [], own_server.ledger(clock=lambda: time.time() - 3600)
    with ledger.background(spool, on_error=errors.append) as background:
        agent = background.agent(pocc.Key.generate())
        last = None
        for n in range(2500):
            last = agent.assert_(n, depends_on=last)
        assert isinstance(until(lambda: errors)[0], pocc.UnreachableError)
        assert not background.flush(0)
        assert {path.stat().st_mode & 0o777 for path in spool.iterdir()} == {0o600}
        own_server.start()
        assert background.flush(60)
    record = ledger.get(last)
    assert (record.index, record.pin, record.state["delayed"]) == (2500, last.pin, True)
    assert list(spool.iterdir()) == []
    with pytest.raises(pocc.RefusedError, match="timestamp_skew"):
        ledger.agent(pocc.Key.generate()).assert_("without log_by")


def test_an_outage_takes_disk_and_not_memory(own_server, spool, caplog):
    own_server.stop()
    background = own_server.ledger().background(spool)
    agent = background.agent(pocc.Key.generate())
    tracemalloc.start()
    for _ in range(400):
        agent.assert_("x" * 100_000)
    assert not background.close(0)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10_000_000
    assert "400 actions are left" in caplog.text
    with pytest.raises(pocc.PoccError, match="closed"):
        agent.assert_("late")


def test_the_command_can_deliver_a_spool_and_then_we_find_duplicates(own_server, spool):
    own_server.stop()
    ledger = own_server.ledger()
    background = ledger.background(spool)
    for n in range(40):
        background.agent(pocc.Key.generate()).assert_(n)
    background.close(0)
    lines = [line for path in sorted(spool.iterdir()) for line in path.read_text().splitlines(keepends=True)]
    own_server.start().cli("append", input="".join(lines[::2]))
    assert ledger.background(spool).close()
    assert sorted(record.json() for record in ledger.list(type="ASSERT") if record.index) == list(range(40))


def test_a_missing_reference_holds_up_only_what_rests_on_it(ledger, alice, spool, run_id):
    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        waiting = agent.challenge(run_id, "waits")
        agent.reason("waits too", depends_on=waiting)
        agent.assert_("goes")
        assert [record.text for record in until(lambda: list(ledger.list(agent=agent.id)))] == ["goes"]
        agent.reason("waits as well", depends_on=waiting)
        assert not background.flush(0.1)
        alice.reason("at last", id=run_id)
    assert [record.text for record in ledger.list(agent=agent.id)] == ["goes", "waits", "waits too", "waits as well"]
    assert ledger.get(run_id).state["challenges"] == 1


def test_a_reference_is_waited_for_only_until_log_by(server, spool):
    shift, refusals = [0], []
    with server.ledger(clock=lambda: time.time() + shift[0]).background(
        spool, on_refused=refusals.append
    ) as background:
        background.agent(pocc.Key.generate()).assert_("x", depends_on="never")
        assert not background.flush(0.1)
        shift[0] = 31 * 86400
    assert [refusal.code for refusal in refusals] == ["unknown_reference"]


def test_refusals_are_set_aside_with_what_depends_on_them(ledger, alice, spool, caplog):
    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        agent.assert_("before")
        bad = agent.revise(alice.assert_("not yours"), "bad")
        child = agent.reason("child", depends_on=bad)
        agent.assert_("too large", metadata={"x": "x" * 50_000})
        agent.assert_("after")
    with ledger.background(spool, on_refused=lambda refusal: 1 / 0) as background:
        background.agent(pocc.Key.generate()).reason("grandchild", depends_on=child.id)
    assert [record.text for record in ledger.list(agent=agent.id)] == ["before", "after"]
    assert {entry["content"]["text"]: entry["problem"]["code"] for entry in refused(spool)} == {
        "bad": "not_permitted",
        "child": "refused_reference",
        "grandchild": "refused_reference",
        "too large": "too_large",
    }
    assert f"{bad.id} is set aside" in caplog.text
    assert [(path.name, path.stat().st_mode & 0o777) for path in spool.iterdir()] == [("refused.jsonl", 0o600)]


@pytest.mark.parametrize("status", [401, 403, 404, 500, 503])
def test_a_failure_that_is_not_the_actions_fault_is_retried(server, ledger, relay, spool, status):
    errors = []
    relay.refuse = lambda path, body: body and not errors and status
    with server.ledger(url=relay.url).background(spool, on_error=errors.append) as background:
        claim = background.agent(pocc.Key.generate()).assert_("x")
    assert (errors[0].status, ledger.get(claim).text) == (status, "x")


def test_a_token_for_one_agent_holds_only_the_others(server, ledger, spool):
    allowed, other, errors = pocc.Key.generate(), pocc.Key.generate(), []
    token = server.cli("token", "create", "limited", "--scope", "append", "--agent", allowed.did)
    background = server.ledger(token=token).background(spool, on_error=errors.append)
    held, sent = background.agent(other).assert_("held"), background.agent(allowed).assert_("sent")
    assert until(lambda: errors)[0].code == "forbidden"
    assert until(lambda: list(ledger.list(agent=allowed.did)))[0].id == sent.id
    assert not background.close(0)
    until(lambda: ledger.background(spool).close() and list(ledger.list(agent=other.did)))
    assert ledger.get(held).text == "held"


def test_a_proxy_with_a_small_limit(server, ledger, relay, spool):
    relay.refuse = lambda path, body: len(body) > 5000 and 413
    with server.ledger(url=relay.url).background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        for n in range(30):
            agent.assert_("x" * 6000 if n == 9 else n)
    assert len(list(ledger.list(agent=agent.id))) == 29
    assert [entry["problem"]["code"] for entry in refused(spool)] == ["too_large"]


def test_a_full_disk_is_the_callers_error_and_tears_nothing(ledger, spool, monkeypatch):
    write = os.pwrite

    def fill_up(fd, data, offset):
        write(fd, data[:50], offset)
        raise OSError(errno.ENOSPC, "No space left on device")

    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        with monkeypatch.context() as patch:
            patch.setattr(os, "pwrite", fill_up)
            with pytest.raises(OSError, match="No space"):
                agent.assert_("lost, and known to be")
        agent.assert_("kept")
    assert [record.text for record in ledger.list(agent=agent.id)] == ["kept"]
    assert list(spool.iterdir()) == []


@pytest.fixture
def clocks(server):
    now = time.time()
    return server.ledger(clock=lambda: now + 0.5).agent(pocc.Key.generate()), server.ledger(clock=lambda: now)


def test_a_bare_id_from_a_clock_half_a_second_ahead(ledger, clocks, spool):
    ahead, behind = clocks
    with behind.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        task = ahead.delegate(agent, "x")
        last = agent.fulfill(task.id, "done")
        for n in range(50):
            last = agent.reason(n, depends_on=last)
        assert background.flush(30)
        later = agent.reason("later", depends_on=last)
    assert ledger.get(task).status == "fulfilled"
    assert ledger.get(later).action["pins"] == {last.id: ledger.get(last).pin}
    assert list(spool.iterdir()) == []


@pytest.mark.parametrize(
    "carry", [lambda ref: pocc.Ref.loads(ref.dumps()), lambda ref: pickle.loads(pickle.dumps(ref))]
)
def test_a_passed_reference_carries_its_time_and_pin(server, ledger, clocks, spool, carry):
    with (
        server.ledger(clock=lambda: time.time() + 0.5).background(spool) as ahead,
        clocks[1].background(spool) as behind,
    ):
        claim = ahead.agent(pocc.Key.generate()).assert_("x")
        challenge = behind.agent(pocc.Key.generate()).challenge(carry(claim), "no")
        pin = challenge.pin
    record = ledger.get(challenge)
    assert (record.type, record.pin, record.action["pins"]) == ("CHALLENGE", pin, {claim.id: claim.pin})


def test_what_must_be_dated_anew_waits_for_its_key(server, ledger, clocks, spool):
    (ahead, behind), key, errors = clocks, pocc.Key.generate(), []
    task = ahead.delegate(key.did, "x")
    first = server.ledger(token="pocc_wrong", clock=behind._clock).background(spool)
    first.agent(key).fulfill(task.id, "done")
    first.close(0)
    with behind.background(spool, on_error=errors.append) as background:
        assert "waits for the key" in str(until(lambda: errors)[0])
        background.agent(key)
    assert ledger.get(task).status == "fulfilled"


def test_a_signal_handler_can_record_and_flush_within_a_write(ledger, spool, monkeypatch):
    pwrite, handled = os.pwrite, []
    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())

        def interrupted(*args):
            monkeypatch.setattr(os, "pwrite", pwrite)
            agent.assert_("from the handler")
            handled.append(background.flush())
            return pwrite(*args)

        monkeypatch.setattr(os, "pwrite", interrupted)
        agent.assert_("interrupted")
        assert background.flush(30)
    assert handled == [False]
    assert {record.text for record in ledger.list(agent=agent.id)} == {"from the handler", "interrupted"}
