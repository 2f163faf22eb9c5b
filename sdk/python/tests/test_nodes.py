import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import pytest
from rig import until

import pocc
from pocc import _nodes, _waiting


class Front:
    """One node: a listener that passes bytes to a real ledger and back."""

    def __init__(self, server):
        self._to = ("127.0.0.1", httpx.URL(server.url).port)
        self._sockets = [socket.create_server(("127.0.0.1", 0))]
        self.url = f"http://127.0.0.1:{self._sockets[0].getsockname()[1]}"
        self.calls, self.probes, self.frozen, self.status, self.slow = 0, 0, False, None, False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._sockets[0].accept()[0], socket.create_connection(self._to)
                self._sockets += [near, far]
                threading.Thread(target=self._ask, args=[near, far], daemon=True).start()
                threading.Thread(target=self._answer, args=[near, far], daemon=True).start()

    def _ask(self, near, far):
        with suppress(OSError):
            while data := near.recv(1 << 16):
                if data.startswith(b"GET /readyz"):
                    self.probes += 1
                elif data.startswith((b"GET /", b"POST /")):
                    self.calls += 1
                    until(lambda: not self.slow or self.probes >= 2)
                if not self.status:
                    far.sendall(data)
                elif b" HTTP/1.1\r\n" in data:
                    near.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % self.status)

    def _answer(self, near, far):
        with suppress(OSError):
            while (data := far.recv(1 << 16)) and not self.frozen:
                near.sendall(data)

    def kill(self, spare=0):
        for each in self._sockets[spare:]:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def freeze(self):
        self.frozen = True

    def lose_database(self):
        self.status = 503
        self.kill(spare=1)


@pytest.fixture
def fronts(server, monkeypatch):
    """Three nodes, of which a client starts at the first."""
    monkeypatch.setattr(_nodes.random.SystemRandom, "randrange", lambda *_: 0)
    for module in (_nodes, _waiting):
        monkeypatch.setattr(module, "PROBE_TIME", 0.2)
    three = [Front(server) for _ in range(3)]
    yield three
    for front in three:
        front.kill()


@pytest.fixture(params=[pocc.Ledger, pocc.AsyncLedger])
def client(request, server, fronts):
    """A ledger that never backs off, and a function that gives the results of calls made at once."""
    ledger = server.ledger(request.param, url=" , ".join(front.url for front in fronts) + ",", retry_for=0)

    async def gather(calls):
        return await asyncio.gather(*(call() for call in calls))

    if request.param is pocc.Ledger:
        with ledger, ThreadPoolExecutor(8) as pool:
            yield ledger, lambda *calls: list(pool.map(lambda call: call(), calls))
    else:
        with asyncio.Runner() as runner:
            yield ledger, lambda *calls: runner.run(gather(calls))
            runner.run(ledger.close())


def used(fronts):
    """Which nodes have had calls since it was last called."""
    found = [i for i, front in enumerate(fronts) if front.calls]
    for front in fronts:
        front.calls = 0
    return found


losses = pytest.mark.parametrize("lose", [Front.kill, Front.freeze, Front.lose_database])


@losses
def test_appends_go_on_at_the_next_node(client, fronts, lose):
    ledger, do = client
    (before,) = do(ledger.checkpoint)
    lose(fronts[0])
    do(*[partial(ledger.agent(pocc.Key.generate()).assert_, "x")] * 5)  # one move for each would end at the third node
    fronts[0].calls = 0
    assert do(ledger.checkpoint)[0].size == before.size + 5
    assert used(fronts) == [1]


@losses
def test_the_feed_goes_on_at_the_next_node(client, fronts, lose, alice):
    ledger, do = client
    feed = ledger.follow(agent=alice.id, after=0)
    for i in range(4):
        if i == 2:
            lose(fronts[0])
        logged = alice.assert_("x")
        assert do(getattr(feed, "__next__", None) or feed.__anext__)[0].id == logged.id
    do(getattr(feed, "close", None) or feed.aclose)
    do(ledger.checkpoint)
    assert used(fronts) == [0, 1]


def test_slow_calls_keep_their_node(client, fronts):
    ledger, do = client
    fronts[0].slow = True
    do(*[ledger.checkpoint] * 8)
    assert used(fronts) == [0]
    assert fronts[0].probes < 8


def test_only_a_nodes_fault_moves_the_client(server, fronts):
    ledger = server.ledger(url=[front.url for front in fronts], retry_for=0)
    ledger.checkpoint()
    for statuses, tried in [((429, None, None), [0]), ((502, 401, None), [0, 1]), ((502, 502, 502), [0, 1, 2])]:
        for front, status in zip(fronts, statuses, strict=True):
            front.status = status
        with pytest.raises(pocc.UnconfirmedError):
            ledger.agent(pocc.Key.generate()).assert_("x")
        assert used(fronts) == tried


def test_the_background_goes_on_with_no_error(server, fronts, spool):
    errors, ledger = [], server.ledger(url=[front.url for front in fronts])
    ledger.checkpoint()
    fronts[0].kill()
    with ledger.background(spool, on_error=errors.append) as background:
        background.agent(pocc.Key.generate()).assert_("x")
        assert background.flush(30)
    assert not errors


@pytest.mark.parametrize("url", [",", [], "http://a.test,b.test", ["http://a.test", "http://user:secret@b.test"]])
def test_each_url_is_checked(server, url):
    with pytest.raises(pocc.ConfigError, match="must be like"):
        server.ledger(url=url)


def test_a_dead_node_does_not_hide_what_the_others_say(client, fronts):
    ledger, do = client
    fronts[0].kill()
    fronts[1].lose_database()
    fronts[2].kill()
    with pytest.raises(pocc.UnreachableError, match="503"):
        do(ledger.checkpoint)
