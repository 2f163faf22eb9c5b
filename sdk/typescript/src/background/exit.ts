/** What a spool does when the process has nothing else to do, and when it ends. */
export interface Leaver {
  lastTry(): void;
  leave(): void;
}

// One pair of listeners serves all, since Node warns of a leak at eleven.
const leavers = new Set<Leaver>();
const beforeExit = (): void => leavers.forEach((leaver) => leaver.lastTry());
const exit = (): void => leavers.forEach((leaver) => leaver.leave());

/** Returns how to stop watching. */
export function watchExit(leaver: Leaver): () => void {
  if (leavers.size === 0) process.on("beforeExit", beforeExit).on("exit", exit);
  leavers.add(leaver);
  return () => {
    if (leavers.delete(leaver) && leavers.size === 0) process.off("beforeExit", beforeExit).off("exit", exit);
  };
}
