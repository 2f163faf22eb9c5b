import { type ActionType, contentHashOf, instantOf, type Ref, targetsOf } from "./action.js";
import { idOf, timeText } from "./draft.js";
import { EvidenceError } from "./errors.js";
import type { Params } from "./http.js";
import type { LoggedAction, Status } from "./logged.js";

export interface ReadOptions {
  /** The ledger as it was at an earlier tree size or time. */
  asOf?: number | Date | string;
  /** `false` leaves the content out, which is quicker. */
  content?: boolean;
}

/** All that is given must match. */
export interface Filter {
  agent?: string;
  run?: string;
  trace?: string;
  /** A dispute is both an ASSERT and a CHALLENGE. */
  type?: ActionType;
  statement?: string;
  status?: Status;
  dependsOn?: Ref;
  /** Any reference other than a dependency. */
  about?: Ref;
  /** The revision chain that holds this action. */
  chain?: Ref;
  performer?: string;
  orderer?: string;
  accused?: string;
  unreviewed?: true;
  hash?: string;
  /** Bounds on the time of receipt: `from` is inclusive, and `to` exclusive. */
  from?: Date | string;
  to?: Date | string;
}

/** An unknown name is passed on, so that the ledger refuses a mistyped filter instead of listing everything. */
export function paramsOf(options: object): Params {
  const spell = (value: unknown): Params[string] => {
    if (value instanceof Date) return timeText(value);
    return typeof value === "object" ? idOf(value as Ref) : (value as Params[string]);
  };
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), spell(value)]));
}

/** Whether an action passes those parts of a filter that need no other entry. */
function matches(filter: Filter, { action, receivedAt }: LoggedAction): boolean {
  const is = (wanted: Ref | undefined, ...among: (string | undefined)[]): boolean => wanted === undefined || among.includes(idOf(wanted));
  const statement = action.statement?.type;
  return (
    is(filter.agent, action.agent_id) &&
    is(filter.run, action.run_id) &&
    is(filter.trace, action.trace_id) &&
    is(filter.type, action.action_type, statement === "dispute" ? "CHALLENGE" : undefined) &&
    is(filter.statement, statement) &&
    is(filter.dependsOn, ...(action.dependencies ?? [])) &&
    is(filter.about, ...targetsOf(action)) &&
    is(filter.hash, contentHashOf(action), action.content_hash) &&
    (filter.from === undefined || receivedAt.getTime() >= instantOf(timeText(filter.from))) &&
    (filter.to === undefined || receivedAt.getTime() < instantOf(timeText(filter.to)))
  );
}

/** Checks what a proof does not show: that an action was asked for, and comes in its turn. */
export class Listing {
  /** Whether the filter may skip entries. */
  readonly gaps: boolean;

  constructor(
    readonly filter: Filter,
    public next = 0,
  ) {
    this.gaps = Object.values(filter).some((value) => value !== undefined);
  }

  admit(record: LoggedAction): LoggedAction {
    if (record.index < this.next) throw new EvidenceError(`the listing repeats entry ${record.index}, or has it out of order`);
    if (record.index > this.next && !this.gaps) throw new EvidenceError(`the listing skips entry ${this.next}`);
    if (!matches(this.filter, record)) throw new EvidenceError(`the listing holds entry ${record.index}, which does not match the filter`);
    this.next = record.index + 1;
    return record;
  }
}
