// Registering, and passports: docs/agents.md and docs/passports.md.
import crypto from "node:crypto";
import { canonical, demand, did, sign, verify } from "./keys.mjs";

export async function api(url, body, token) {
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  const text = await response.text();
  demand(response.ok, `${url}: ${response.status} ${text}`);
  return JSON.parse(text);
}

async function challenge({ url, origin, name }) {
  const { nonce } = await api(`${url}/api/challenge?agent_id=${encodeURIComponent(name)}`);
  demand(nonce.startsWith(origin + " "), "the nonce is another ledger's");
  return nonce;
}

async function answer(me) {
  const nonce = await challenge(me);
  return { agent_id: me.name, nonce, signature: sign(me.key, "challenge:", nonce).toString("hex") };
}

async function signed(me, context, members) {
  const body = { ...members, agent_id: me.name, nonce: await challenge(me) };
  return { ...body, signature: sign(me.key, context, canonical(body)).toString("hex") };
}

export async function register(me, invitation) {
  const public_key = did(me.key);
  const possession = sign(me.key, `pocc-key/v1\n${me.origin}\n${me.name}\n${public_key}`).toString("hex");
  return (await api(`${me.url}/api/register`, { ...(await answer(me)), public_key, possession, invitation })).token;
}

export const heartbeat = async (me) => api(`${me.url}/api/heartbeat`, await answer(me), me.token);

export const apply = async (me, members) =>
  api(`${me.url}/api/passport`, await signed(me, "pocc-passport-request/v1\n", members), me.token);

export const revoke = async (me, members) =>
  api(`${me.url}/api/passport?action=revoke`, await signed(me, "pocc-passport-revoke/v1\n", members), me.token);

export async function checkPassport(url, passport) {
  const { keys } = await api(`${url}/.well-known/jwks.json`);
  const authority = crypto.createPublicKey({ key: keys[0], format: "jwk" });
  const { issuer_signature, ...members } = passport;
  demand(
    verify(authority, Buffer.from(issuer_signature, "base64"), "pocc-passport/v1\n", canonical(members)),
    "the passport is not the issuer's",
  );
  const { valid, reason } = await api(`${url}/api/passport?verify=${encodeURIComponent(passport.passport_id)}`);
  demand(valid, `the passport is not valid: ${reason}`);
}
