// The ledger's answers, as far as the explorer reads them. /v1/openapi.json has the rest.

interface Statement {
  type: string;
  reason_hash?: string;
  task_id?: string;
  target_action_id?: string;
  challenge_id?: string;
  outcome?: string;
  verdict?: string;
  category?: string;
  confirmed_by?: string;
  serial?: string;
  agent_id?: string;
  name?: string;
  key?: string;
  tier?: string;
  origin?: string;
}

interface Action {
  action_id: string;
  action_type: string;
  agent_id: string;
  timestamp: string;
  signature: string;
  statement?: Statement;
  dependencies?: string[];
  run_id?: string;
  trace_id?: string;
  salted?: boolean;
  deadline?: string;
  delegate_id?: string;
  agent_label?: string;
  source?: { kind: string; name: string };
  [member: string]: unknown;
}

interface State {
  status?: string;
  overdue: boolean;
  late: boolean;
  delayed: boolean;
  challenges?: number;
  verdict?: string;
  head?: string;
  answered_by?: string;
  closed_by?: string;
  closed_by_agent?: string;
  operator_override?: boolean;
  challenge_dismissed?: boolean;
  stolen_key?: string;
  changed_by_stolen_key?: string;
  changed_after_recovery?: string;
  taint?: string;
  tainted_by?: string;
  performer?: string;
  orderer?: string;
}

interface Content {
  status: "stored" | "erased" | "never_stored";
  text?: string;
  base64?: string;
  salt?: string;
  omitted?: boolean;
}

interface Item {
  action: Action;
  index: number;
  received_at: string;
  state: State;
  content?: Content;
  inclusion?: string[];
  checkpoint?: string;
  depth?: number;
  covered?: boolean;
}

interface Page<T> {
  items: T[];
  next_cursor?: string;
  checkpoint?: string;
}

interface Story extends Item {
  revisions: Page<Item>;
  challenges: Page<Item>;
  responses: Page<Item>;
  delegations: Page<Item>;
}

interface Run {
  run_id: string;
  agents: string[];
  actions: number;
  first: string;
  last: string;
  open_tasks: number;
  open_challenges: number;
  outcome: string;
  closings: { action_id: string; agent_id: string; outcome: string; counts: boolean }[];
}

interface Timeline extends Page<Item> {
  run: Run;
  uncovered: number;
}

/** An action, as the report names it. */
interface Reported {
  action_id: string;
  index: number;
  agent_id: string;
  run_id?: string;
  tool?: string;
  text?: string;
}

interface Exception extends Reported {
  kind: string;
  cites: string[];
  detail: string;
  error?: string;
  recovered_by?: string;
  cause?: Reported & { why: string };
}

interface AgentKey {
  key: string;
  name?: string;
  bound_by?: string;
  index?: number;
  recovery?: boolean;
  revoked_by?: string;
  stolen_since?: string;
}

interface Agent {
  agent_id: string;
  active: boolean;
  keys: AgentKey[];
}

interface LedgerInfo {
  origin: string;
  log_key: string;
  authority: string;
  on_hold?: boolean;
}

interface Witnesses {
  quorum: boolean;
  witnessed_size: number;
  items: { name: string; tree_size?: number; time?: string; failing: boolean }[];
}

interface PassportVerdict {
  passport_id: string;
  valid: boolean;
  reason?: string;
  passport: { expires_at: string; capabilities: string[] };
}

interface Score {
  score: number;
  reasons: { points: number; text: string }[];
}

interface Card {
  completed_receipts: { receipt_id: string; title: string; owner: { name: string }; confirmed_by: string; confirmed_at: string; disputed: number; stolen_key?: boolean }[];
  receipt_counts: Record<"total" | "owner_confirmed" | "automatic" | "disputed" | "distinct_confirmers", number>;
}

/** What a page is given: the rest of its path, its parameters, and a signal for when the reader has left. */
interface Visit {
  id: string;
  params: URLSearchParams;
  signal: AbortSignal;
  ledger: LedgerInfo;
}

type Child = Node | string | number | false | null | undefined | Child[];
type Params = Record<string, string | number | boolean | null | undefined>;
