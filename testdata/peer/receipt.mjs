// The check that the Agent Colony's article gives, as it stands there. Prints a verdict for each receipt in its input:
// a receipt, a list of them, or an agent card.
import crypto from "node:crypto";
import { json } from "node:stream/consumers";

function check(receipt) {
  const { signature, ...payloadWithoutSig } = receipt;
  const pubKey = crypto.createPublicKey({
    key: Buffer.from(receipt.issuer_pubkey, 'hex'),
    format: 'der', type: 'spki'
  });
  const valid = crypto.verify(null,
    Buffer.from(JSON.stringify(payloadWithoutSig)),
    pubKey, Buffer.from(receipt.signature, 'hex'));
  return valid;
}

const input = await json(process.stdin);
const extensions = input.capabilities?.extensions.flatMap(({ params }) => params?.completed_receipts ?? []) ?? [];
console.log(JSON.stringify([...(input.completed_receipts ?? input.items ?? [input]), ...extensions].map(check)));
