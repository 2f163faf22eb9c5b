"""Times verified reads for the Go benchmark, which gives a run and its last action."""

import sys
import time

import pocc

ledger = pocc.Ledger()
ledger.checkpoint()
for name, rows in {"list": ledger.list(run=sys.argv[1]), "lineage": ledger.lineage(sys.argv[2])}.items():
    begun = time.perf_counter()
    sum(1 for _ in rows)
    print(name, 1000 * (time.perf_counter() - begun))
