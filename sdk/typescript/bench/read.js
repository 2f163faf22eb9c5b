// Times verified reads for the Go benchmark, which gives a run and its last action.
import { Ledger } from "../dist/index.js";

const ledger = new Ledger();
await ledger.checkpoint();
for (const [name, rows] of Object.entries({ list: ledger.list({ run: process.argv[2] }), lineage: ledger.lineage(process.argv[3]) })) {
  const begun = performance.now();
  while (!(await rows.next()).done);
  console.log(name, performance.now() - begun);
}
