// The proof handshake over HTTP: docs/handshake.md.
import crypto from "node:crypto";
import { demand, fromRaw, raw, sign, verify } from "./keys.mjs";

const EXCHANGE = "io.github.pocc-ledger.exchange";

const encode = (message) => Buffer.from(JSON.stringify(message)).toString("base64url");
const decode = (header) => JSON.parse(Buffer.from(header, "base64url"));

const exchange = (audience, q, { proof, ...p }) =>
  "pocc-handshake/v1\n" +
  JSON.stringify([
    audience,
    q.hv_a2p_version, q.request_id, q.requesting_agent, q.timestamp, q.minimum_trust_tier, q.nist_pulse_index, q.challenge,
    p.presenting_agent, p.timestamp, p.trust_tier,
    proof.proof_record_id, proof.proofregister_uri, proof.proofstamp_token, proof.root_hash, proof.signer_key,
  ]);

function present({ name, key, record, stamp }, audience, request) {
  demand(/^[0-9a-f]{64}$/i.test(request.challenge), "the challenge is not 64 hex digits");
  const presentation = {
    hv_a2p_version: "1.0",
    request_id: request.request_id,
    presenting_agent: name,
    timestamp: new Date().toISOString(),
    trust_tier: stamp ? "T3" : record ? "T2" : "T1",
    proof: {
      proof_record_id: record?.proof_record_id ?? null,
      proofregister_uri: record?.proofregister_uri ?? null,
      proofstamp_token: stamp ?? null,
      root_hash: record?.root_hash ?? null,
      signer_key: raw(key).toString("hex"),
    },
    challenge_response: sign(key, request.challenge).toString("hex"),
  };
  const signature = sign(key, exchange(audience, request, presentation)).toString("hex");
  return { ...presentation, extensions: { [EXCHANGE]: { audience, signature } } };
}

export async function call(me, url) {
  const first = await fetch(url);
  demand(first.status === 401, `a request without proof got ${first.status}`);
  const presentation = present(me, new URL(url).origin, decode(first.headers.get("A2P-Request")));
  const second = await fetch(url, { headers: { "A2P-Presentation": encode(presentation) } });
  return { status: second.status, body: await second.text() };
}

function uuid7() {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${crypto.randomUUID().slice(15)}`;
}

// requester is a handler that demands T1, and answers with who has passed.
export function requester(name, audience, nist_pulse_index = null) {
  const open = new Map();
  return (req, res) => {
    if (!req.headers["a2p-presentation"]) {
      const request = {
        hv_a2p_version: "1.0",
        request_id: uuid7(),
        requesting_agent: name,
        timestamp: new Date().toISOString(),
        minimum_trust_tier: "T1",
        nist_pulse_index,
        challenge: crypto.randomBytes(32).toString("hex"),
      };
      open.set(request.request_id, request);
      return res.writeHead(401, { "A2P-Request": encode(request) }).end();
    }
    try {
      const p = decode(req.headers["a2p-presentation"]);
      const request = open.get(p.request_id);
      demand(open.delete(p.request_id), "no such challenge is open");
      const key = fromRaw("Ed25519", Buffer.from(p.proof.signer_key, "hex"));
      demand(verify(key, Buffer.from(p.challenge_response, "hex"), request.challenge), "bad challenge_response");
      const signature = Buffer.from(p.extensions[EXCHANGE].signature, "hex");
      demand(verify(key, signature, exchange(audience, request, p)), "the exchange is not signed for this audience");
      res.end(`${p.presenting_agent} ${p.trust_tier} ${p.proof.signer_key}`);
    } catch (error) {
      res.writeHead(403).end(JSON.stringify({ code: "proof_refused", detail: error.message }));
    }
  };
}
