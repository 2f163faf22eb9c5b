"""Measures background recording against the bare signature, on a ledger of its own. Run it with `make bench`."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from nacl.bindings import crypto_sign, crypto_sign_seed_keypair
from rig import Server

import pocc
from pocc import _canonical

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
ROUNDS = 3
SENTENCE = 'The "login" test fails because the clock is mocked twice; see the fixture.\n'
CASES = {
    "short": ("The build is green", False),
    "600 bytes": ((SENTENCE * 9)[:600], False),
    "600 bytes, in a run, pinning the last": ((SENTENCE * 9)[:600], True),
}


def sign(message, count):
    """The library's quickest public call, on a message as long as an action's."""
    _, secret = crypto_sign_seed_keypair(os.urandom(32))
    began = time.perf_counter()
    for _ in range(count):
        crypto_sign(message, secret)
    return (time.perf_counter() - began) / count


def record(agent, content, chained, count):
    began, last = time.perf_counter(), None
    if chained:
        with agent.run():
            for _ in range(count):
                last = agent.assert_(content, depends_on=last)
    else:
        for _ in range(count):
            last = agent.assert_(content)
    return (time.perf_counter() - began) / count, last


def measure(server, spool, content, chained):
    ledger = server.ledger()
    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        _, last = record(agent, content, chained, 1000)
        assert background.flush(60)
        message = _canonical.message(ledger.get(last).action, ledger.checkpoint().origin)
        # An agent records in bursts, between which the sender catches up.
        bursts = []
        for _ in range(40):
            bursts.append((sign(message, 250), record(agent, content, chained, 250)[0]))
            assert background.flush(60)
        signature, caller = map(statistics.median, zip(*bursts, strict=True))
        size, began, worked = ledger.checkpoint().size, time.perf_counter(), time.process_time()
        flat_out, _ = record(agent, content, chained, COUNT)
        assert background.flush(600)
        sustained, cpu = (time.perf_counter() - began) / COUNT, (time.process_time() - worked) / COUNT
        assert ledger.checkpoint().size == size + COUNT + chained
    return signature, caller, flat_out, cpu, sustained


def main():
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores with the ledger, medians of {ROUNDS}\n")
    print("| Content | Signature | Record | Ratio | Flat out | CPU with sending | Signed/s | Verified/s | Share |")
    print("|---" * 9 + "|")
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            server = Server(Path(folder, "ledger")).start()
            try:
                rounds = [measure(server, Path(folder, "spool"), *case) for _ in range(ROUNDS)]
            finally:
                server.stop()
        signature, caller, flat_out, cpu, sustained = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {name} | {signature * 1e6:.1f} µs | {caller * 1e6:.1f} µs | {caller / signature:.2f} "
            f"| {flat_out * 1e6:.1f} µs | {cpu * 1e6:.1f} µs "
            f"| {1 / signature:,.0f} | {1 / sustained:,.0f} | {signature / sustained:.0%} |"
        )


if __name__ == "__main__":
    main()
