import type { Plain } from "./values.js";

/** Gets a function's arguments, result or error as plain data, and returns what is stored. */
export type Mask = (value: Plain) => unknown;

const MASKED = "[masked]";
/** Each layer of JSON quoted within JSON doubles its escapes, so what lies deeper is masked whole. */
const MAX_LAYERS = 8;
const WORDS = "password|passwd|passphrase|secret|token|api_key|private_key|secret_key|access_key|authorization|cookie|credentials?";
const SECRET_NAME = new RegExp(`(?:${WORDS.replaceAll("_", "")})$`);
const NAME_END = `(?:${WORDS.replaceAll("_", "[-_ ]?")})`;

// Each pattern starts at a literal, and either cannot fail once it is under way or cannot start again within what
// it has read. That keeps it linear. A value that is cut off is masked to the end of its line.
// A quoted value is read lazily, since a greedy group overflows the stack on millions of escapes.
const quoted = (quote: string): string => String.raw`(?!${quote})[^\n]*?(?:(?<!\\)(?:\\\\)*(?=${quote})|(?=\n)|$)`;
const PATTERNS: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g, MASKED],
  [/(\bBearer +)[\w.~+/=-]{16}[\w.~+/=-]*/gi, `$1${MASKED}`],
  [/(:\/\/[^\s:/@]*:)[^\s/?#"]+@/g, `$1${MASKED}@`],
  [new RegExp(String.raw`(${NAME_END}(?:"\s*:\s*|=)")${quoted('"')}`, "gi"), `$1${MASKED}`],
  [new RegExp(String.raw`(${NAME_END}(?:'\s*:\s*|=)')${quoted("'")}`, "gi"), `$1${MASKED}`],
  [new RegExp(String.raw`(${NAME_END}=)[^\s&"'=][^\s&"']*`, "gi"), `$1${MASKED}`],
  [/(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g, MASKED],
  [/\b(?:sk-|pocc_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA)[\w-]{16}[\w-]*/g, MASKED],
];

const isSecret = (name: string): boolean => SECRET_NAME.test(name.toLowerCase().replace(/[-_ ]/g, ""));

/** In JSON that is given as text, escapes hide where a credential begins. */
function maskEscaped(json: string, layers: number): string {
  if (!json.includes("\\") || !/^\s*[{[]/.test(json)) return json;
  let result = "", copied = 0;
  for (let open = json.indexOf('"'), end; open >= 0; open = json.indexOf('"', end + 1)) {
    for (end = open + 1; end < json.length && json[end] !== '"'; end++) if (json[end] === "\\") end++;
    const string = json.slice(open, end + 1);
    if (!string.includes("\\")) continue;
    try {
      const text = JSON.parse(string) as string, hidden = maskText(text, layers + 1);
      if (hidden !== text) [result, copied] = [result + json.slice(copied, open) + JSON.stringify(hidden), end + 1];
    } catch {
      // It is not JSON after all.
    }
  }
  return result + json.slice(copied);
}

function maskText(value: string, layers: number): string {
  if (layers > MAX_LAYERS) return MASKED;
  return PATTERNS.reduce((text, [pattern, masked]) => text.replace(pattern, masked), maskEscaped(value, layers));
}

/** The default `mask`: it hides members that are named like credentials, and well-known credentials in text. */
export function maskCredentials(value: Plain): Plain {
  if (typeof value === "string") return maskText(value, 0);
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(maskCredentials);
  const members = new Map<string, Plain>();
  for (const [name, member] of Object.entries(value)) {
    let shown = maskCredentials(name) as string;
    while (members.has(shown)) shown += "_";
    members.set(shown, isSecret(name) ? MASKED : maskCredentials(member));
  }
  return Object.fromEntries(members);
}
