import type { Action } from "../action.js";
import type { Content } from "../content.js";

const WRAPPED = Buffer.from('{"action":');
const CONTENT = Buffer.from(',"content":{');

export interface Submission {
  action: Action;
  content?: Content;
}

/**
 * The canonical action in a line of the spool, found without parsing it. Quotes within the content are escaped, so
 * the last such marker is the true one.
 */
export function actionIn(line: Buffer): string {
  const isWrapped = WRAPPED.compare(line, 0, Math.min(line.length, WRAPPED.length)) === 0;
  return isWrapped ? line.toString("utf8", WRAPPED.length, line.lastIndexOf(CONTENT)) : line.toString("utf8", 0, line.length - 1);
}

/** Undefined for a line that is damaged. */
export function parseLine(line: string): Submission | undefined {
  try {
    const parsed = JSON.parse(line) as Submission | Action;
    const submission = (parsed.action ? parsed : { action: parsed }) as Submission;
    return typeof submission.action.action_id === "string" ? submission : undefined;
  } catch {
    return undefined;
  }
}
