import { checking, EvidenceError, PoccError } from "./errors.js";
import { checkItem, entryOf, type Item, LoggedAction, PROOF_HEADER } from "./logged.js";
import { checkRange } from "./merkle.js";
import { type Policy, policyFrom, type QuorumOptions } from "./policy.js";
import { fromBase64, fromDecimal, linesOf } from "./text.js";

function parseProof(file: string | Uint8Array): { entry: Buffer; index: number; inclusion: string[]; note: string } {
  const lines = linesOf(file);
  let at = -1;
  const next = (prefix: string): string | undefined => {
    do at++;
    while (lines[at] === "" && at < lines.length - 1);
    return lines[at]?.startsWith(prefix) ? lines[at]?.slice(prefix.length) : undefined;
  };
  const fault = (why: string): Error => new EvidenceError(`line ${at + 1}: ${why}`);

  const header = lines.find(Boolean) ?? "";
  if (/^c2sp\.org\/tlog-proof@v([2-9]|[1-9]\d{1,8})$/.test(header)) throw new PoccError(`the proof is a ${header}, which takes a newer release of this SDK`);
  if (next(PROOF_HEADER) !== "") throw fault(`not a proof file, which begins with ${PROOF_HEADER}`);
  const entry = fromBase64(next("extra ") ?? "?");
  if (!entry) throw fault('expected "extra" and the entry in base64, all on one line');
  const index = fromDecimal(next("index ") ?? "");
  if (index === undefined) throw fault('expected "index" and a plain decimal number, after an "extra" that is all on one line');
  const inclusion = [];
  for (let line = lines[++at]; line; line = lines[++at]) {
    if (fromBase64(line)?.length !== 32) throw fault("expected a hash in base64, or the empty line before the checkpoint");
    inclusion.push(line);
  }
  // A checkpoint has one empty line, before its signatures, so any other was added in saving.
  const rest = lines.slice(at).filter(Boolean).join("\n");
  if (rest === "") throw fault("the file ends before its checkpoint");
  return { entry, index, inclusion, note: `${rest.replace("\n— ", "\n\n— ")}\n` };
}

/**
 * Checks a proof file with no network: that the policy accepts its checkpoint, that its entry is in that tree, and
 * that a did:key agent signed the action. The policy may be given by its path.
 */
export function verifyProof(policy: Policy | string, file: string | Uint8Array, options: QuorumOptions = {}): LoggedAction {
  const trusted = policyFrom(policy);
  const { entry, index, inclusion, note } = parseProof(file);
  const checkpoint = trusted.verify(note, options);
  const item = checking("the proof's entry", (): Item => {
    const { action, received_at } = JSON.parse(entry.toString()) as Item;
    return { action, received_at, index, inclusion };
  });
  const { text, range } = checkItem(item, checkpoint.origin);
  if (!entry.equals(Buffer.from(entryOf(text, item.received_at)))) throw new EvidenceError("the proof's entry is not in the canonical form that a ledger logs");
  checkRange(checkpoint, range);
  return new LoggedAction(item, text, checkpoint);
}
