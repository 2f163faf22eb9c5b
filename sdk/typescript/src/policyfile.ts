import { messageOf, PoccError } from "./errors.js";
import { parseVerifier, type Verifier } from "./note.js";
import { fromDecimal, linesOf } from "./text.js";

/** A witness, or a group that is satisfied by a threshold of its members. */
export interface Party {
  name: string;
  group?: { threshold: number; members: Party[] };
}

/** The lines of a tlog-policy file. It refuses whatever would let one witness count twice. */
export class PolicyFile {
  readonly logs: Verifier[] = [];
  readonly witnesses = new Map<string, Verifier>();
  /** Null for "quorum none". */
  quorum: Party | null | undefined;
  readonly #parties = new Map<string, Party>();
  readonly #grouped = new Set<string>();
  readonly #keys = new Set<string>();

  constructor(file: string | Uint8Array) {
    linesOf(file).forEach((line, i) => {
      try {
        this.#read(line);
      } catch (error) {
        throw new PoccError(`line ${i + 1}: ${messageOf(error)}`);
      }
    });
    if (this.logs.length === 0) throw new PoccError('the policy names no log; it needs a line "log VKEY", as in the ledger\'s trust.policy');
    if (this.quorum === undefined) throw new PoccError('the policy has no quorum line; add "quorum none" to trust the log\'s signature alone');
  }

  #read(line: string): void {
    // eslint-disable-next-line no-control-regex -- they are what it looks for
    if (/[\0-\x08\n-\x1f\x7f]/.test(line)) throw new PoccError("holds a control character; save the policy as UTF-8 with LF or CRLF line ends");
    if (line === "" || line.startsWith("#")) return;
    const [keyword, ...args] = line.split(/[ \t]+/);
    const [first = "", second = "", ...rest] = args;
    if (keyword === "log" && (args.length === 1 || args.length === 2)) {
      this.logs.push(this.#trust("log", first));
    } else if (keyword === "witness" && (args.length === 2 || args.length === 3)) {
      this.witnesses.set(first, this.#trust("witness", second));
      this.#define({ name: first });
    } else if (keyword === "group" && args.length >= 3) {
      this.#group(first, second, rest);
    } else if (keyword === "quorum" && args.length === 1) {
      if (this.quorum !== undefined) throw new PoccError("a second quorum line; keep one");
      this.quorum = first === "none" ? null : this.#find(first);
    } else {
      throw new PoccError(`${JSON.stringify(line.slice(0, 40))} is not "log VKEY [URL]", "witness NAME VKEY [URL]", "group NAME THRESHOLD MEMBER...", "quorum NAME" or a whole-line # comment`);
    }
  }

  #trust(role: "log" | "witness", vkey: string): Verifier {
    const verifier = parseVerifier(role, vkey);
    if (this.#keys.has(verifier.raw)) throw new PoccError("an earlier line has the same public key; a key counts once");
    this.#keys.add(verifier.raw);
    return verifier;
  }

  #group(name: string, count: string, names: string[]): void {
    const members = names.map((member) => {
      if (this.#grouped.has(member)) throw new PoccError(`"${member}" is already a member of a group; it counts once`);
      this.#grouped.add(member);
      return this.#find(member);
    });
    const threshold = count === "any" ? 1 : count === "all" ? members.length : fromDecimal(count);
    if (!threshold || threshold > members.length) throw new PoccError(`the threshold "${count}" must be any, all, or a number from 1 to ${members.length}`);
    this.#define({ name, group: { threshold, members } });
  }

  #define(party: Party): void {
    if (party.name === "none" || this.#parties.has(party.name)) throw new PoccError(`the name "${party.name}" is taken`);
    this.#parties.set(party.name, party);
  }

  #find(name: string): Party {
    const party = this.#parties.get(name);
    if (!party) throw new PoccError(`no witness or group called "${name}" stands above this line`);
    return party;
  }
}
