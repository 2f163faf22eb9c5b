// The passport handshake and the encrypted channel: docs/passports.md.
import crypto from "node:crypto";
import { demand, fromRaw, fromSPKI, raw, sign, verify } from "./keys.mjs";
import { checkPassport } from "./ledger.mjs";

const V1 = "pocc-channel/v1";

const base64 = (data) => data.toString("base64");
const unbase64 = (text) => Buffer.from(text, "base64");
const counter = (n) => Buffer.from(n.toString(16).padStart(24, "0"), "hex");

// meet runs the three steps over read and write, which carry one JSON message each.
export async function meet({ url, key, passport }, role, read, write) {
  const initiates = role === "initiator";
  const other = initiates ? "responder" : "initiator";
  const { privateKey, publicKey } = crypto.generateKeyPairSync("x25519");
  const mine = { passport, nonce: base64(crypto.randomBytes(32)), x25519_public_key: base64(raw(publicKey)) };

  if (initiates) write(mine);
  const theirs = await read();
  await checkPassport(url, theirs.passport);
  demand(theirs.passport.public_key !== passport.public_key, "the peer has our own key");
  const peerKey = fromSPKI(unbase64(theirs.passport.public_key));

  const hellos = initiates ? [mine, theirs] : [theirs, mine];
  const lines = hellos.flatMap((hello) => [hello.passport.issuer_signature, hello.nonce, hello.x25519_public_key]);
  const transcript = crypto.createHash("sha256").update([V1, ...lines].join("\n")).digest();
  const signature = base64(sign(key, `${V1} ${role}\n`, transcript));

  if (!initiates) write({ ...mine, signature });
  const proof = initiates ? theirs : await read();
  demand(verify(peerKey, unbase64(proof.signature), `${V1} ${other}\n`, transcript), "the peer did not sign");
  if (initiates) write({ signature });

  const secret = crypto.diffieHellman({ privateKey, publicKey: fromRaw("X25519", unbase64(theirs.x25519_public_key)) });
  const keyOf = (who) => Buffer.from(crypto.hkdfSync("sha256", secret, transcript, `${V1} ${who}`, 32));
  let sent = 0;
  let received = 0;
  return {
    peer: theirs.passport,

    send(text) {
      const iv = counter(sent++);
      const cipher = crypto.createCipheriv("aes-256-gcm", keyOf(role), iv).setAAD(Buffer.from(passport.passport_id));
      const ciphertext = Buffer.concat([cipher.update(text), cipher.final()]);
      const tag = cipher.getAuthTag();
      write({
        iv: base64(iv),
        ciphertext: base64(ciphertext),
        tag: base64(tag),
        sender_passport_id: passport.passport_id,
        sender_signature: base64(sign(key, `${V1} message from ${role}\n`, transcript, iv, tag, ciphertext)),
      });
    },

    open(message) {
      const [iv, tag, ciphertext, signature] = ["iv", "tag", "ciphertext", "sender_signature"].map((name) =>
        unbase64(message[name]),
      );
      demand(iv.equals(counter(received++)), "not the next message");
      demand(message.sender_passport_id === theirs.passport.passport_id, "not the peer's message");
      demand(verify(peerKey, signature, `${V1} message from ${other}\n`, transcript, iv, tag, ciphertext), "bad signature");
      const cipher = crypto.createDecipheriv("aes-256-gcm", keyOf(other), iv, { authTagLength: 16 });
      cipher.setAAD(Buffer.from(message.sender_passport_id)).setAuthTag(tag);
      return Buffer.concat([cipher.update(ciphertext), cipher.final()]);
    },
  };
}
