import socket
from datetime import timedelta
from itertools import islice

import pytest

import pocc


def test_lists_and_walks_go_past_a_page(ledger, spool):
    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        first = agent.assert_("root")
        tasks = [agent.commit(n, depends_on=first) for n in range(250)]
    ids = [task.id for task in tasks]
    assert [record.id for record in ledger.list(depends_on=first, content=False)] == ids
    assert [record.id for record in ledger.inbox(agent.id).owes] == ids
    assert [(step.record.id, step.depth, step.via) for step in ledger.impact(first)][1:] == [
        (id, 1, first.id) for id in ids
    ]


def test_a_period_and_a_type(ledger, alice, bob):
    thought = alice.reason("x")
    dispute = bob.challenge(thought, "no")
    assert [record.id for record in ledger.list(about=thought, type="CHALLENGE")] == [dispute.id]
    end = thought.received_at + timedelta(milliseconds=1)
    assert [record.id for record in ledger.list(agent=alice.id, from_=thought.received_at, to=end)] == [thought.id]
    with pytest.raises(pocc.RefusedError, match="unknown"):
        next(ledger.list(agnet=alice.id))


def test_content_that_a_page_has_no_room_for_is_fetched(ledger, alice):
    texts = [letter * (3 << 20) for letter in "abc"]
    for text in texts:
        alice.assert_(text)
    assert [record.text for record in ledger.list(agent=alice.id)] == texts


@pytest.mark.parametrize("filters", [{}, {"type": "ASSERT"}])
def test_the_feed_resumes_with_no_gap_or_repeat(own_server, filters):
    ledger = own_server.ledger()
    agent = ledger.agent(pocc.Key.generate())
    feed = ledger.follow(after=0, **filters)
    agent.assert_("before")
    assert next(feed).text == "before"
    own_server.stop()
    own_server.start()
    agent.assert_("meanwhile")
    agent.assert_("after")
    assert [record.text for record in islice(feed, 2)] == ["meanwhile", "after"]
    feed.close()


def test_the_feed_begins_now(ledger, alice, monkeypatch):
    alice.assert_("old")
    send = socket.socket.send

    def record_once_the_feed_is_asked_for(self, data, *flags):
        if b"/v1/feed" in data:
            alice.assert_("new")
        return send(self, data, *flags)

    monkeypatch.setattr(socket.socket, "send", record_once_the_feed_is_asked_for)
    assert next(ledger.follow(agent=alice.id)).text == "new"
