// What the recorder adds to a call: node overhead.mjs POCCD
//
// It needs a running ledger, and POCC_URL, POCC_TOKEN, POCC_POLICY and POCC_KEY.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const folder = mkdtempSync(join(tmpdir(), "overhead-"));
const server = ["node", fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js")), folder];

async function connect([command, ...args]) {
  const client = new Client({ name: "overhead", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: process.env, stderr: "ignore" }));
  return client;
}
const clients = [await connect(server), await connect([process.argv[2], "mcp", "record", "--", ...server])];

for (const [size, calls] of [[100, 500], [1e6, 50]]) {
  const path = join(folder, "file.txt");
  const times = [[], []];
  // The server answers with the text twice.
  writeFileSync(path, "".padEnd(size / 2, "The build is green, and the tests pass on every platform.\n"));
  for (let i = 0; i < 2 * calls; i++) {
    const start = performance.now();
    const result = await clients[i % 2].callTool({ name: "read_text_file", arguments: { path } });
    times[i % 2].push(performance.now() - start);
    if (result.isError) throw new Error(result.content[0].text);
  }
  const [direct, recorded] = times.map((all) => all.sort((a, b) => a - b)[calls / 2].toFixed(2));
  console.log(`${size} bytes: median ${direct} ms direct, ${recorded} ms recorded`);
}
await Promise.all(clients.map((client) => client.close()));
rmSync(folder, { recursive: true });
