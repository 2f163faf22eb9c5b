import json
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from graphs import Story
from rig import CLEAN_ENV, Server

import pocc
from pocc.langgraph import record

for name in os.environ.keys() - CLEAN_ENV.keys():
    del os.environ[name]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    shared = Server(tmp_path_factory.mktemp("ledger")).start()
    yield shared
    shared.audit_and_stop()


@pytest.fixture
def own_server(tmp_path):
    """A ledger that the test may stop."""
    own = Server(tmp_path / "ledger").start()
    yield own
    own.audit_and_stop()


@pytest.fixture
def ledger(server):
    with server.ledger() as connection:
        yield connection


@pytest.fixture
def alice(ledger):
    return ledger.agent(pocc.Key.generate(), label="alice")


@pytest.fixture
def bob(ledger):
    return ledger.agent(pocc.Key.generate(), label="bob")


@pytest.fixture
def run_id():
    return str(uuid.uuid4())


@pytest.fixture
def spool(tmp_path):
    return tmp_path / "spool"


class Relay(BaseHTTPRequestHandler):
    """Passes requests to a ledger, and its answers through `server.lie`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, body))
        if early := self.server.refuse(self.path, body):
            status, answer = early, b"no"
        else:
            headers = {"Authorization": self.headers.get("Authorization", "")}
            real = self.server.client.request(self.command, self.server.to + self.path, content=body, headers=headers)
            status, answer = real.status_code, real.content
            if real.is_success and "json" in real.headers["Content-Type"]:
                parsed = real.json()
                if self.server.lie(self.path, parsed) == "hang up":
                    return
                answer = json.dumps(parsed).encode()
        self.send_response(status)
        self.send_header("Location", self.server.to + self.path)
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def relay(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as http, httpx.Client(trust_env=False, verify=False) as client:
        http.client, http.to, http.url, http.requests = client, server.url, f"http://127.0.0.1:{http.server_port}", []
        http.lie = http.refuse = lambda *_: None
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


@pytest.fixture
def recorder(ledger, spool):
    """Records graphs in the background, and reads back all that they did."""
    with ledger.background(spool) as background:
        key = pocc.Key.generate()

        def recorder(graph, to=background, **options):
            return record(graph, to, key, **options)

        def story():
            assert background.flush(30)
            assert not (spool / "refused.jsonl").exists()
            return Story(ledger.list(run=next(ledger.list(agent=key.did)).action["run_id"]))

        recorder.story, recorder.key = story, key
        yield recorder
