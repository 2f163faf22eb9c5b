import asyncio
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest

import pocc


def test_a_claim_is_challenged_revised_and_resolved(ledger, alice, bob):
    claim = alice.assert_("The build is green", source=pocc.Source("tool", "ci"))
    challenge = bob.challenge(claim, "It is red")
    revision = alice.revise(claim, "The build is red", depends_on=challenge)
    assert ledger.get(challenge).status == "answered"
    bob.resolve(challenge, "upheld", "Agreed")

    read = ledger.get(claim.id)
    assert (read.text, read.status, read.state["head"]) == ("The build is green", "superseded", revision.id)
    assert (read.action["source"], read.action["salted"]) == ({"kind": "tool", "name": "ci"}, True)
    assert (claim.text, uuid.UUID(claim.id).version) == (read.text, 7)
    assert revision.action["pins"] == {claim.id: claim.pin, challenge.id: challenge.pin}
    assert ledger.get(challenge).status == "upheld"
    assert ledger.get(claim, as_of=claim.index + 1).status == "current"


def test_tasks_pass_through_inboxes(ledger, alice, bob):
    offer = alice.delegate("*", "Fix the test", deadline=timedelta(hours=2), scope={"tools": ["git"]})
    bob.claim_task(offer)
    part = bob.delegate(alice, "Find the cause", parent=offer, deadline=datetime.now(UTC) + timedelta(hours=1))
    assert [task.text for task in ledger.inbox(bob.id).owes] == ["Fix the test"]
    alice.close_task(part, "declined")
    done = bob.fulfill(offer, "Fixed", depends_on=bob.reason("Mocked twice", poc={"confidence": 0.9}))
    assert [task.id for task in ledger.inbox(alice.id).reviews] == [offer.id]
    alice.review(offer, "rejected", "Still red")
    promise = bob.commit("Try again", conditions={"budget": 1e-7}, beneficiary=alice.id)

    assert ledger.get(promise).state["orderer"] == alice.id
    assert "rejected_task" in [row["kind"] for row in ledger.report(agent=bob.id)]
    with pytest.raises(pocc.RefusedError) as refusal:
        bob.fulfill(offer, "Again")
    assert (refusal.value.code, refusal.value.winner) == ("already_closed", done.id)


@pytest.mark.parametrize("refer", [lambda record: record, lambda record: record.id], ids=["held", "bare"])
def test_challenge_picks_its_form(alice, bob, refer):
    assert bob.challenge(refer(alice.assert_("x")), "no").type == "CHALLENGE"
    assert bob.challenge(refer(alice.reason("x")), "no").action["statement"]["type"] == "dispute"


@pytest.mark.parametrize("refer", [lambda ref: ref, lambda ref: ref.id, lambda ref: pocc.Ref.loads(ref.dumps())])
def test_clocks_half_a_second_apart(server, bob, refer):
    now = time.time()
    ahead = server.ledger(clock=lambda: now + 0.5).agent(pocc.Key.generate())
    behind = server.ledger(clock=lambda: now).agent(pocc.Key.generate())
    task = ahead.delegate(behind, "x")
    assert behind.fulfill(refer(task), "y").action["timestamp"] == task.action["timestamp"]


def test_a_reference_with_nanoseconds_is_not_predated():
    assert (
        '"2027-01-02T07:04:18.124Z"'
        in pocc.Ref.loads('{"id": "a", "timestamp": "2027-01-02T12:34:18.123000001+05:30"}').dumps()
    )


@pytest.mark.parametrize("id", ["a/b", "/", "%2F?#&{}", "\U0001f600 \uff61", 'q"\\,"signature":null'])
def test_any_id_can_be_used_and_read(ledger, alice, id):
    other = alice.assert_("x", id="\uff61" + id)
    alice.assert_("y", depends_on=[alice.assert_("z", id=id), other, id], run_id=id)
    assert ledger.get(id).text == "z"
    assert [record.text for record in ledger.list(run=id)] == ["y"]


def test_mistakes_are_named(alice):
    with pytest.raises(TypeError, match="dependson"):
        alice.assert_("x", dependson="a")
    with pytest.raises(TypeError, match="a record or an id"):
        alice.fulfill(None, "x")
    with pytest.raises(pocc.RefusedError) as refusal:
        alice.commit("x", deadline="tomorrow")
    assert (refusal.value.code, refusal.value.field) == ("invalid_action", "/deadline")


def test_content_can_be_findable_kept_elsewhere_or_erased(server, ledger, alice, run_id):
    digest = sha256(run_id.encode()).hexdigest()
    alice.assert_(pocc.Unsalted(run_id))
    alice.assert_(pocc.Hash(digest))
    stored, elsewhere = ledger.list(hash=digest)
    assert stored.text == run_id
    server.cli("erase", "--action", stored.id, "--reason", "test")
    for record, code in [(elsewhere, "content_not_stored"), (ledger.get(stored), "content_erased")]:
        with pytest.raises(pocc.RefusedError, match=code):
            _ = record.data


def test_a_named_agent(server, ledger, tmp_path):
    key = pocc.Key.load_or_create(tmp_path / "key.pem")
    server.cli("agent", "add", "python-coder", "--key", tmp_path / "key.pem")
    assert ledger.get(ledger.agent(key, name="python-coder").assert_("x")).agent_id == "python-coder"


def test_threads_share_a_ledger(ledger, alice):
    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(alice.assert_, range(80)))
    assert {record.id for record in ledger.list(agent=alice.id)} == {record.id for record in records}


def test_async_does_all_that_sync_does(server):
    ledger = server.ledger(pocc.AsyncLedger)
    agent = ledger.agent(pocc.Key.generate())

    async def main():
        start = await ledger.checkpoint()
        first = await agent.commit("first")
        claims = await asyncio.gather(*(agent.assert_(n, depends_on=first) for n in range(30)))
        assert (await ledger.get(claims[7])).json() == 7
        assert len([record async for record in ledger.list(agent=agent.id)]) == 31
        assert len([step async for step in ledger.impact(first)]) == 31
        assert [step.record.id async for step in ledger.lineage(claims[0])] == [claims[0].id, first.id]
        assert (await ledger.inbox(agent.id)).owes[0].id == first.id
        assert [row async for row in ledger.report(agent=agent.id)] == []
        assert (await ledger.append_batch([first]))[0].duplicate
        feed = ledger.follow(agent=agent.id, after=start.size - 1)
        assert (await anext(feed)).id == first.id
        await feed.aclose()
        with pytest.raises(pocc.RefusedError, match="not_found"):
            await ledger.get("absent")

    async def in_another_loop():
        async with ledger:
            return await agent.assert_("again")

    asyncio.run(main())
    assert asyncio.run(in_another_loop()).text == "again"


def test_a_lost_answer_is_retried_with_the_same_bytes(server, relay):
    fates = iter(["hang up"])
    relay.lie = lambda path, answer: next(fates, None) if path == "/v1/actions" else None
    assert server.ledger(url=relay.url).agent(pocc.Key.generate()).assert_("x").duplicate
    first, second = (body for _, body in relay.requests if body)
    assert first == second


def test_an_unknown_outcome_carries_the_action(server, ledger, relay):
    relay.lie = lambda path, answer: "hang up"
    with pytest.raises(pocc.UnconfirmedError) as unconfirmed:
        server.ledger(url=relay.url, retry_for=0).agent(pocc.Key.generate()).assert_("x")
    (record,) = ledger.append_batch(unconfirmed.value.actions)
    assert (record.duplicate, record.text) == (True, "x")


def test_a_token_refused_after_an_unknown_outcome_shows_nothing(server, relay):
    statuses = iter([502, 401])
    relay.refuse = lambda path, body: body and next(statuses)
    with pytest.raises(pocc.UnconfirmedError):
        server.ledger(url=relay.url).agent(pocc.Key.generate()).assert_("x")
    with pytest.raises(pocc.RefusedError, match="unauthorized"):
        server.ledger(token="pocc_wrong").agent(pocc.Key.generate()).assert_("x")


def test_no_redirect_is_followed(server, relay):
    relay.refuse = lambda *_: 307
    with pytest.raises(pocc.UnreachableError, match="no redirect"):
        server.ledger(url=relay.url).checkpoint()
