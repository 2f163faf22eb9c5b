// Real ledgers on loopback, and agents that write to them.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { canonical, contentHash, didOf, keyFromSeed, message, possessionMessage, sha256 } from "../../../testdata/pocc.mjs";

const binary = process.env.POCCD ?? fileURLToPath(new URL("../../../bin/poccd", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "explorer-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

export const folder = () => mkdtempSync(join(scratch, "t"));

/** Returns the output of a command that must succeed. None of the developer's own settings reaches it. */
export const poccd = (...args) => execFileSync(binary, args, { env: {}, encoding: "utf8", stdio: "pipe", timeout: 60_000 });

const hashMember = {
  ASSERT: "content_hash", CHALLENGE: "reason_hash", REVISE: "new_content_hash", COMMIT: "commitment_hash",
  DELEGATE: "task_hash", FULFILL: "evidence_hash", REASON: "reasoning_hash",
};

export class Agent {
  /** @param {object} defaults members of each of its actions */
  constructor(ledger, defaults = {}) {
    Object.assign(this, { ledger, defaults, key: keyFromSeed(randomBytes(32).toString("hex")) });
    this.id = this.did = didOf(this.key);
  }

  signature(text) {
    return sign(null, Buffer.from(text), this.key).toString("hex");
  }

  /** Returns the members with which a statement gives this agent's key to a name. */
  holding(name) {
    return { key: this.did, possession: this.signature(possessionMessage(this.ledger.origin, name, this.did)) };
  }

  /** Returns what is sent to log an action. */
  draft(type, text, members = {}) {
    const salt = randomBytes(32).toString("hex");
    const action = {
      action_id: randomUUID(), action_type: type, agent_id: this.id, timestamp: new Date().toISOString(), salted: true,
      [hashMember[type]]: contentHash(text, salt), ...(type === "COMMIT" && { conditions: {} }), ...this.defaults, ...members,
    };
    if (action.statement) {
      action.statement = { ...action.statement, reason_hash: action.content_hash };
      action.content_hash = sha256(canonical(action.statement));
    }
    return { action: { ...action, signature: this.signature(message(action, this.ledger.origin)) }, content: { text, salt } };
  }

  /** Logs an action, and returns its id. */
  async act(...what) {
    return (await this.ledger.call("v1/actions", this.draft(...what))).action_id;
  }
}

class Ledger {
  constructor(dir) {
    this.dir = dir;
  }

  /** Returns once the command serves, with a sign-in link. Only the demo prints one into a pipe. */
  async run(...args) {
    const child = (this.child = spawn(binary, args, { env: { TMPDIR: this.dir } }));
    children.add(child);
    const printed = await new Promise((resolve, reject) => {
      let said = "";
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (data) => {
          const [, link, url] = (said += data).match(/(http\S+#\/signin\S+)\n|msg=serving url=(\S+) /) ?? [];
          if (link ?? url) resolve(link ?? url);
        });
      }
      child.on("error", (error) => reject(new Error(`${error.message}; make test builds it`)));
      child.on("close", () => reject(new Error(`poccd has ended:\n${said}`)));
    });
    this.url ??= new URL(printed).origin;
    this.data = join(this.dir, args[0] === "demo" ? readdirSync(this.dir)[0] : "", "data");
    this.policy = join(this.data, "trust.policy");
    this.admin = readFileSync(join(this.data, "admin.token"), "utf8").trim();
    ({ origin: this.origin, log_key: this.logKey } = await this.call("v1/ledger"));
    this.link = args[0] === "demo" ? printed : (await this.call("v1/links", undefined, "POST")).link;
    return this;
  }

  /** Serves, on the same port as before if it has served before. */
  start(...flags) {
    return this.run("serve", "--data", join(this.dir, "data"), "--listen", this.url ? new URL(this.url).host : "127.0.0.1:0", ...flags);
  }

  async stop(signal = "SIGKILL") {
    if (!children.delete(this.child)) return;
    this.child.kill(signal);
    await once(this.child, "close");
  }

  /** Asks as the operator, and posts if there is a body. A restart would break a connection that was kept. */
  async call(path, body, method = body && "POST") {
    const response = await fetch(`${this.url}/${path}`, { method, body: JSON.stringify(body), headers: { Authorization: `Bearer ${this.admin}`, Connection: "close" } });
    const text = await response.text();
    assert.ok(response.ok, `${path}: ${text}`);
    return JSON.parse(text);
  }

  async token(...scopes) {
    return (await this.call("v1/tokens", { name: "test", scopes })).token;
  }

  async named(name, defaults) {
    const agent = new Agent(this, defaults);
    await this.call("v1/statements", { statement: { type: "key.bind", name, ...agent.holding(name) } });
    return Object.assign(agent, { id: name });
  }

  async log(drafts) {
    for (let i = 0; i < drafts.length; i += 1000) await this.call("v1/actions/batch", drafts.slice(i, i + 1000));
  }
}

export const serve = (...flags) => new Ledger(folder()).start(...flags);
export const demo = () => new Ledger(folder()).run("demo", "--serve");
