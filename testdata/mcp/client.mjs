// The official MCP client, for a Go test to drive: node client.mjs COMMAND [ARG...]
//
// Each line of input is [method of the client, its argument], and is answered by a line with
// the result or {"thrown": message}. The client's one root is $ROOT.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, ...args] = process.argv.slice(2);
const root = process.env.ROOT;
const client = new Client({ name: "poccd-tests", version: "1" }, { capabilities: root ? { roots: {} } : {} });
if (root) {
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
}
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

for await (const line of createInterface({ input: process.stdin })) {
  const [method, argument] = JSON.parse(line);
  try {
    console.log(JSON.stringify((await client[method](argument ?? undefined)) ?? null));
  } catch (error) {
    console.log(JSON.stringify({ thrown: error.message }));
  }
}
await client.close();
