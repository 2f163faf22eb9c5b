// A real ledger on a free loopback port, and the means to run programs against it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Ledger } from "@pocc-ledger/sdk";

export const PACKAGE = join(import.meta.dirname, "../..");
export const ROOT = join(PACKAGE, "../..");
export const POCCD = join(PACKAGE, "build/poccd");

// A developer's own ledger must never get a test's actions.
for (const name of Object.keys(process.env)) if (name.startsWith("POCC_")) delete process.env[name];

const scratch = mkdtempSync(join(tmpdir(), "pocc-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

export const tempDir = () => mkdtempSync(join(scratch, "t"));

export const run = (program, args, options) => promisify(execFile)(program, args, { timeout: 120_000, maxBuffer: 64 << 20, ...options });

export const vectors = (name) => JSON.parse(readFileSync(join(ROOT, "testdata", name), "utf8"));

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Starts a program. `says` waits for its output to match, and `ended` for its exit. */
export function start(program, args, options) {
  const child = spawn(program, args, options);
  children.add(child);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => child.emit("output", (output += data)));
  const ended = once(child, "close").then(([code, signal]) => (children.delete(child), { code, signal, output }));
  const says = async (pattern) => {
    while (!pattern.test(output)) {
      const end = await Promise.race([once(child, "output").then(() => undefined), ended]);
      if (end && !pattern.test(output)) throw new Error(`${program} ended without saying ${pattern}:\n${output}`);
    }
    return pattern.exec(output);
  };
  return { child, says, ended, stop: (signal = "SIGTERM") => (child.kill(signal), ended) };
}

export const LISTENING = /http:\/\/(127\.0\.0\.1:[1-9]\d*)\s/;

export class World {
  listen = "127.0.0.1:0";

  static async start(data = join(tempDir(), "data"), ...flags) {
    const world = Object.assign(new World(), { data, flags, policy: join(data, "trust.policy") });
    await world.up();
    world.token = readFileSync(join(data, "admin.token"), "utf8").trim();
    return world;
  }

  get url() {
    return `http://${this.listen}`;
  }

  get env() {
    return { ...process.env, POCC_URL: this.url, POCC_TOKEN: this.token, POCC_POLICY: this.policy };
  }

  async up() {
    this.server = start(POCCD, ["serve", "--data", this.data, "--listen", this.listen, ...this.flags]);
    [, this.listen] = await this.server.says(LISTENING);
  }

  async down() {
    await this.server.stop("SIGKILL");
  }

  ledger(options) {
    return new Ledger({ url: this.url, token: this.token, policy: this.policy, ...options });
  }

  async poccd(...args) {
    return (await run(POCCD, args, { env: this.env })).stdout.trim();
  }

  /** Starts an agent in a process of its own, with `Key`, `ledger` and `args` at hand. */
  node(source, args = [], env = {}) {
    const prelude = 'import { Key, Ledger } from "@pocc-ledger/sdk"; const ledger = new Ledger(), args = JSON.parse(process.argv[1]);';
    return start(process.execPath, ["--input-type=module", "-e", prelude + source, JSON.stringify(args)], { cwd: PACKAGE, env: { ...this.env, ...env } });
  }

  /** Has the Go code replay all that the SDK logged. */
  async finish() {
    try {
      await this.poccd("audit");
    } finally {
      await this.down();
    }
  }
}
