// Verifies the actions on a page, and says against which keys.
import { get, logKey, logKeySource, pathOf } from "./api.js";
import { count, h, href, show } from "./dom.js";
import { canVerify, checkContent, checkInclusion, checkSignature, openCheckpoint } from "./verify.js";

/** Checks the items of one page. It opens each checkpoint, and traces each key, once. */
export class Checker {
  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.signal = signal;
    /** @type {Map<string, Promise<unknown>>} */
    this.known = new Map();
  }

  /** @template T @param {string} name @param {() => Promise<T>} work */
  once(name, work) {
    if (!this.known.has(name)) this.known.set(name, work());
    return /** @type {Promise<T>} */ (this.known.get(name));
  }

  /** @param {Item} item */
  async included(item) {
    const note = item.checkpoint ?? "";
    const head = await this.once(note, () => openCheckpoint(note, logKey.get()));
    await checkInclusion(item, head);
    return head;
  }

  /**
   * Returns the did:key that signs for an item's agent. For a name, the statement that bound it is proved too.
   * @param {Item} item
   */
  async keyOf({ action: { agent_id: agent }, index }) {
    if (agent.startsWith("did:key:")) return agent;
    /** @type {Agent} */
    const { keys } = await this.once(`agent ${agent}`, () => get(pathOf("agents", agent), {}, this.signal));
    const id = keys.findLast((key) => (key.index ?? 0) < index)?.bound_by;
    if (!id) throw new Error("no key was bound to its agent's name");
    const binding = await this.once(`binding ${id}`, async () => {
      /** @type {Item} */
      const item = await get(pathOf("actions", id), { proofs: true, content: false }, this.signal);
      await this.included(item);
      return item;
    });
    const { type, name, key = "" } = binding.action.statement ?? {};
    const bound = type === "key.bind" ? name : type === "key.rotate" && binding.action.agent_id;
    if (bound !== agent || binding.index >= index) throw new Error("the log does not bind that key to its agent's name");
    return key;
  }

  /** @param {Item} item */
  async check(item) {
    const [head, key] = await Promise.all([this.included(item), this.keyOf(item)]);
    const [, content] = await Promise.all([checkSignature(item.action, key, head.origin), checkContent(item)]);
    return { head, key, content };
  }
}

/** Says which log key counts, and how the browser came by it. */
export function trustedKey() {
  return [h("code", "", logKey.get()), " ", h("span", "muted", logKeySource.get(), ". "), h("a", { href: href("key") }, "Change")];
}

/**
 * Returns a box that says how a verification is going, and then how it went.
 * @param {AbortSignal} signal
 * @param {(say: (progress: string) => void) => Promise<[string, Child]>} work gives a headline and the details
 */
export function verdict(signal, work) {
  const box = h("section", { class: "verdict", role: "status" }, h("strong", "", "Verifying…"));
  /** @param {string} outcome @param {string} headline @param {Child} details */
  const end = (outcome, headline, details) => {
    box.classList.add(outcome);
    show(box, h("strong", "", headline), details);
  };
  canVerify()
    .then(async (able) => {
      if (!able) return end("warn", "Not verified", h("p", "", "This browser offers no Ed25519 here. It takes a recent one, and https or localhost."));
      end("good", ...(await work((progress) => show(box, h("strong", "", progress)))));
    })
    .catch((error) => signal.aborted || end("bad", "Verification failed", h("p", "", `${error.message}. The log key is `, trustedKey())));
  return box;
}

/** @param {Item} item @param {AbortSignal} signal */
export function verifyOne(item, signal) {
  return verdict(signal, async () => {
    const { head, key, content } = await new Checker(signal).check(item).catch((error) => {
      throw new Error(`Do not rely on this action: ${error.message}`);
    });
    const named = key !== item.action.agent_id;
    return [
      "Verified in this browser",
      h("ul", "",
        h("li", "", "Signed by the key ", h("code", "", key), named && h("span", "muted", ` which the log bound to ${item.action.agent_id}`)),
        h("li", "", `Entry ${item.index} in a tree of ${count(head.size, "entry", "entries")}, signed by the log key `, trustedKey()),
        content && h("li", "", "The text has the hash that the agent signed"),
      ),
    ];
  });
}

/** @param {string} run @param {Item[]} items @param {Promise<unknown>} loaded when there are no more @param {AbortSignal} signal */
export function verifyRun(run, items, loaded, signal) {
  return verdict(signal, async (say) => {
    await loaded;
    // A proof shows that an action is in the log, and not that it was asked for.
    const stray = items.find((item, i) => item.action.run_id !== run || item.index <= (items[i - 1]?.index ?? -1));
    if (stray) throw new Error(`Do not rely on this page: entry ${stray.index} is of another run, repeated or out of order`);
    const checker = new Checker(signal);
    let texts = 0;
    /** @param {Item} item */
    const check = (item) => checker.check(item).catch((error) => Promise.reject(new Error(`Do not rely on entry ${item.index}: ${error.message}`)));
    for (let done = 0; done < items.length; done += 100) {
      if (!document.hidden) await new Promise(requestAnimationFrame); // or nothing is drawn until the last is done
      signal.throwIfAborted();
      texts += (await Promise.all(items.slice(done, done + 100).map(check))).filter(({ content }) => content).length;
      if (done % 1000 === 900) say(`Verifying… ${done + 100} of ${items.length}`);
    }
    return [`${count(items.length, "action")} verified in this browser`, h("p", "", `Each signature and inclusion proof${texts ? `, and ${count(texts, "text")}` : ""}, against the log key `, trustedKey())];
  });
}
