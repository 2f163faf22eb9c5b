// Node has no file locks, and a process id means nothing in another container or after a restart. So the owner of
// spooled files listens on a socket beside them, which the kernel closes however the process ends.
import { randomBytes } from "node:crypto";
import { rmSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, PoccError } from "../errors.js";

const MAX_SOCKET_PATH = 100;

export const isOwnerName = (name: string): boolean => /^node-[\da-z]+-[\da-f]{8}$/.test(name);

const socketOf = (dir: string, owner: string): string => join(dir, `${owner}.live`);

/** Calls `use` with an address that is good until it returns. A longer path would be cut short in silence. */
function withAddress<T>(dir: string, owner: string, use: (path: string) => T): T {
  if (process.platform === "win32") return use(`\\\\.\\pipe\\pocc-${owner}`);
  if (Buffer.byteLength(socketOf(dir, owner)) <= MAX_SOCKET_PATH) return use(socketOf(dir, owner));
  const shortcut = join(tmpdir(), `pocc-${randomBytes(6).toString("hex")}`);
  symlinkSync(dir, shortcut);
  try {
    return use(socketOf(shortcut, owner));
  } finally {
    rmSync(shortcut);
  }
}

export const forget = (dir: string, owner: string): void => rmSync(socketOf(dir, owner), { force: true });

/** Becomes an owner, under a name that sorts by age. */
export function claim(dir: string): { name: string; release: () => void } {
  const name = `node-${Date.now().toString(36)}-${randomBytes(4).toString("hex")}`;
  const server = createServer((socket) => socket.destroy()).on("error", () => undefined).unref();
  withAddress(dir, name, (path) => server.listen({ path, exclusive: true }));
  if (!server.listening) throw new PoccError(`cannot make a socket in ${dir}, by which other processes see that this one lives; put the spool in a writable folder on a local disk`);
  const release = (): void => {
    server.close();
    forget(dir, name);
  };
  return { name, release };
}

/** A process that is busy or stopped still lives: the kernel answers for it. */
export function isDead(dir: string, owner: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = withAddress(dir, owner, (path) => connect(path));
    socket.on("error", (error) => resolve(codeOf(error) === "ECONNREFUSED" || codeOf(error) === "ENOENT"));
    socket.on("connect", () => {
      socket.destroy();
      resolve(false);
    });
  });
}
