import type { SignedAction } from "./action.js";

/** The base of this package's errors. On its own, a bad setting or a file that cannot be used. */
export class PoccError extends Error {
  override name = "PoccError";
}

/** An RFC 9457 problem document, as the ledger sends it. */
export interface Problem {
  code: string;
  detail: string;
  field?: string;
  winner?: string;
  not_before?: string;
  /** The refused members of a batch, each with its position from 0. */
  errors?: (Problem & { position: number })[];
}

/** The ledger said no. An action that was refused is not in the log. */
export class RefusedError extends PoccError {
  override name = "RefusedError";
  readonly code: string;
  readonly detail: string;
  /** A JSON pointer to the member at fault. */
  readonly field: string | undefined;
  /** The id of the action that won a race. */
  readonly winner: string | undefined;

  constructor(
    readonly problem: Problem,
    readonly status: number,
  ) {
    super(`${problem.code}: ${problem.detail}`);
    this.code = problem.code;
    this.detail = problem.detail;
    this.field = problem.field;
    this.winner = problem.winner;
  }
}

/** No ledger answered. `status` is set if something else did, such as a proxy. */
export class UnreachableError extends PoccError {
  override name = "UnreachableError";

  constructor(
    message: string,
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** An answer or a proof fails verification. */
export class EvidenceError extends PoccError {
  override name = "EvidenceError";

  constructor(
    message: string,
    /** Set if the log was cut, rewritten or forked. Keep both checkpoints: the log signed them. */
    readonly conflict?: { seen: string; offered: string },
  ) {
    super(message);
  }
}

/** An append that may or may not have been logged. `ledger.append(error.actions)` settles it. */
export class UnconfirmedError extends PoccError {
  override name = "UnconfirmedError";

  constructor(
    readonly actions: readonly SignedAction[],
    cause: unknown,
  ) {
    super(`the ledger has not confirmed the append; pass this error's actions to ledger.append, which never logs one twice: ${messageOf(cause)}`, { cause });
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

/** Runs a check of untrusted data, where a value of the wrong shape is as much a failure as a wrong hash. */
export function checking<T>(what: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw new EvidenceError(`${what}: ${messageOf(error)}`);
  }
}

export function warn(message: string): void {
  process.emitWarning(message, "PoccWarning");
}

/** Calls a user's hook, whose failure must not stop the recording. */
export function notify<T>(hook: (value: T) => unknown, value: T): void {
  new Promise((resolve) => resolve(hook(value))).catch((error: unknown) => warn(`a hook threw: ${messageOf(error)}`));
}
