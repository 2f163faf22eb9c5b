// A comment, a string, a name, or any other character.
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|`(?:[^`\\]|\\[^])*`|[\p{ID_Continue}$]+|\S/gu;

/**
 * The names of a function's leading parameters, as far as they are plain names. Masking goes by name, so without
 * them the second argument of `login(user, password)` would be stored.
 */
export function parameterNames(fn: (...args: never[]) => unknown): string[] {
  const source = Function.prototype.toString.call(fn);
  const lone = /^(?:async\s+)?([\w$]+)\s*=>/.exec(source)?.[1];
  if (lone) return [lone];
  const names: string[] = [];
  let depth = 0, isFirst = true;
  for (const [token] of source.matchAll(TOKEN)) {
    if (/^\/[/*]/.test(token)) continue;
    if (depth === 1 && isFirst) {
      if (!/^[\p{ID_Start}_$]/u.test(token)) break;
      names.push(token);
      isFirst = false;
    } else if (depth === 0 ? token === "(" : "([{".includes(token)) depth++;
    else if (depth > 0 && ")]}".includes(token) && --depth === 0) break;
    else if (depth === 1 && token === ",") isFirst = true;
  }
  return names;
}
