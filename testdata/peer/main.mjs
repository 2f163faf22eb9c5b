// An agent that knows poccd from its docs alone. Usage: node main.mjs COMMAND ARGUMENTS-AS-JSON
import http from "node:http";
import readline from "node:readline";
import { meet } from "./channel.mjs";
import { call, requester } from "./handshake.mjs";
import { bytes, fromSeed } from "./keys.mjs";
import { apply, checkPassport, heartbeat, register, revoke } from "./ledger.mjs";

const me = JSON.parse(process.argv[3]);
me.key = fromSeed(me.seed);

const write = (message) => console.log(JSON.stringify(message));

const commands = {
  async enroll() {
    me.token = await register(me, me.invitation);
    await heartbeat(me);
    const { passport, jws } = await apply(me, me.members);
    await checkPassport(me.url, passport);
    write({ token: me.token, passport, jws });
  },

  revoke: async () => write(await revoke(me, me.members)),

  call: async () => write(await call(me, me.target)),

  // Serves until its input ends.
  serve() {
    const server = http.createServer().listen(0, "127.0.0.1", () => {
      const url = `http://127.0.0.1:${server.address().port}`;
      server.on("request", requester(me.name, me.audience ?? url, me.pulse));
      write(url);
    });
    process.stdin.on("end", process.exit).resume();
  },

  // Greets the peer on standard input and output, and then echoes it.
  async talk() {
    const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
    const read = async () => JSON.parse((await lines.next()).value ?? "null");
    const session = await meet(me, me.role, read, write);
    session.send(`hello, ${session.peer.agent_id}`);
    for (let message; (message = await read()); ) session.send(bytes("echo ", session.open(message)));
  },
};

await commands[process.argv[2]]();
