// Getting in, and choosing the key that proofs are checked against.
import { Refusal, logKey, logKeySource, send, token } from "../api.js";
import { trustedKey } from "../checks.js";
import { h, href, show } from "../dom.js";
import { card, failure, heading } from "../parts.js";

/** @param {{ code?: string | null, token?: string }} credential @param {AbortSignal} [signal] */
async function startSession(credential, signal) {
  const answer = await send("v1/sessions", {}, { method: "POST", body: JSON.stringify(credential), signal });
  token.set((await answer.json()).token);
}

/** Opens a sign-in link. @param {Visit} visit */
export async function linkPage({ params, signal }) {
  if (!params.has("code")) return signInPage("");
  history.replaceState(null, "", href("signin"));
  try {
    await startSession({ code: params.get("code") }, signal);
    // Only a link that the server has honoured may set the key, or anyone could send one.
    logKey.set(params.get("key") ?? "");
    logKeySource.set("from your sign-in link");
  } catch (error) {
    if (!token.get()) return signInPage(error);
  }
  location.replace(href(""));
  return null;
}

/** @param {unknown} refusal why the last try failed, if there was one */
export function signInPage(refusal) {
  const secret = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off", placeholder: "pocc_…" });
  const status = h("div", { hidden: !refusal }, refusal ? failure(refusal) : null);
  /** @param {SubmitEvent} event */
  const enter = async (event) => {
    event.preventDefault();
    const pasted = secret.value.trim();
    try {
      await startSession({ token: pasted });
    } catch (error) {
      if (!(error instanceof Refusal) || error.status < 500) {
        status.hidden = false;
        return show(status, failure(error));
      }
      token.hold(pasted); // a server with a full disk cannot store a session, but can still be read
    }
    if (location.hash.startsWith(href("signin"))) location.replace(href(""));
    else dispatchEvent(new Event("hashchange"));
  };
  return h("div", "narrow",
    heading("", "Sign in"),
    status,
    card("With a link", null, h("p", "prose", "The operator gets one from ", h("code", "", "poccd explore"), ". It works once.")),
    card("With a token", null, h("form", { class: "filters", onsubmit: enter },
      h("label", "wide", h("span", "", "A token with the read scope, and content to see the text"), secret), h("div", "buttons", h("button", "primary", "Sign in")))),
  );
}

export function keyPage() {
  const policy = h("textarea", { rows: 4, required: true, spellcheck: "false", placeholder: "log ledger.example.com/prod+1a2b3c4d+AXk…" });
  const status = h("div", { role: "status" });
  /** @param {SubmitEvent} event */
  const pin = (event) => {
    event.preventDefault();
    const [key] = policy.value.match(/(?<=^\s*(?:log\s+)?)[^\s+#]+\+[0-9a-f]{8}\+A[A-Za-z0-9+/]{43}(?=\s|$)/m) ?? [];
    if (!key) return show(status, failure("that holds no log key; paste the ledger's trust.policy"));
    logKey.set(key);
    logKeySource.set("from the policy that you gave");
    dispatchEvent(new Event("hashchange"));
  };
  return h("div", "narrow",
    heading("", "The log key"),
    card("Proofs are checked against", null, h("p", "prose", trustedKey().slice(0, -1))),
    card("Use another", null,
      h("form", { class: "filters", onsubmit: pin },
        h("label", "wide", h("span", "", "The ledger's trust.policy, as you got it from its operator"), policy), h("div", "buttons", h("button", "primary", "Use this key"))),
      status,
      h("p", "prose muted", "These pages come from the ledger's own server. For a check that owes it nothing, download the evidence and run ", h("code", "", "poccd verify"), ".")),
  );
}
