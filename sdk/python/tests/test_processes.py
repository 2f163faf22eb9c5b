import json
import signal

from rig import until

import pocc

START = """
import os, sys, pocc
background = pocc.Ledger().background(sys.argv[1])
agent = background.agent(pocc.Key(bytes(32)).derive(sys.argv[1]))
"""


def texts(ledger, spool):
    return [record.text for record in ledger.list(agent=pocc.Key(bytes(32)).derive(str(spool)).did)]


def test_kill_9_loses_nothing_that_was_recorded(server, ledger, spool):
    with server.python(START + "for n in range(10**6): agent.assert_(n); print(n, flush=True)", spool) as agent:
        until(lambda: agent.stdout.readline() and texts(ledger, spool))
        printed = "".join(agent.stdout.readline() for _ in range(300))
        agent.send_signal(signal.SIGKILL)
        returned = int((printed + agent.stdout.read()).split()[-1]) + 1
    assert ledger.background(spool).close(60)
    logged = sorted(map(int, texts(ledger, spool)))
    assert logged in (list(range(returned)), list(range(returned + 1)))


def test_a_live_process_keeps_its_segments_and_a_dead_one_does_not(own_server, spool):
    own_server.stop()
    with own_server.python(START + "agent.assert_('x'); print(flush=True); input()", spool) as agent:
        agent.stdout.readline()
        agent.send_signal(signal.SIGSTOP)
        ledger = own_server.start().ledger()
        with ledger.background(spool) as background:
            try:
                assert background.flush(30)
                assert texts(ledger, spool) == []
            finally:
                agent.kill()
            assert until(lambda: texts(ledger, spool)) == ["x"]
    assert list(spool.iterdir()) == []


def test_a_reference_that_another_process_delivers_later(own_server, spool, tmp_path):
    own_server.stop()
    with own_server.python(
        START + "print(agent.delegate(sys.argv[2], 'x').dumps())", spool, (key := pocc.Key.generate()).did
    ) as other:
        reference, warnings = other.communicate()
    assert "1 actions are left" in warnings
    ledger = own_server.start().ledger()
    with ledger.background(tmp_path / "ours") as background:
        background.agent(key).fulfill(task := pocc.Ref.loads(reference), "done")
        assert not background.flush(0.1)
        with own_server.python(START, spool) as other:
            assert other.communicate() == ("", "")
    assert ledger.get(task).status == "fulfilled"


def test_damaged_lines_are_reported_and_the_rest_is_delivered(own_server, spool, caplog):
    own_server.stop()
    with own_server.python(START + "[agent.assert_(n) for n in range(5)]; os._exit(0)", spool):
        pass
    lines = [line for path in sorted(spool.iterdir()) for line in path.read_bytes().splitlines(keepends=True)]
    for path in spool.iterdir():
        path.unlink()
    (spool / "python-0.jsonl").write_bytes(lines[0] + lines[1][:40] + lines[1][-40:] + lines[2])
    (spool / "python-1.jsonl").write_bytes(lines[3] + b"\n" + lines[4][:-9])
    ledger = own_server.start().ledger()
    assert ledger.background(spool).close()
    assert texts(ledger, spool) == ["0", "2", "3"]
    entries = [json.loads(line) for line in (spool / "refused.jsonl").read_text().splitlines()]
    assert [entry["problem"]["code"] for entry in entries] == ["torn_line"] * 3
    assert entries[-1]["line"] == lines[4][:-9].decode()
    assert "a damaged line is set aside" in caplog.text


def test_forked_workers_record_and_outlive_their_parent(own_server, spool):
    script = """
agent.assert_("parent")
if os.fork():
    os._exit(0)
agent.assert_("child")
print(flush=True)
input()
agent.assert_("child again")
"""
    own_server.stop()
    with own_server.python(START + script, spool) as family:
        family.stdout.readline()
        family.wait()
        ledger = own_server.start().ledger()
        with ledger.background(spool):
            until(lambda: "parent" in texts(ledger, spool))
        family.communicate("\n")
    assert sorted(texts(ledger, spool)) == ["child", "child again", "parent"]
    assert list(spool.iterdir()) == []
