const PARAMETER = /\s*([A-Za-z_$][\w$]*)\s*(?:=\s*(?:[^,(){}[\]"'`/]*|"[^"\\]*"|'[^'\\]*'|\{\}|\[\]))?\s*([,)])/y;

/**
 * The names of a function's leading parameters, as far as they are plain names. Masking goes by name, so without
 * them the second argument of `login(user, password)` would be stored.
 */
export function parameterNames(fn: (...args: never[]) => unknown): string[] {
  const source = Function.prototype.toString.call(fn);
  const lone = /^(?:async\s+)?([\w$]+)\s*=>/.exec(source)?.[1];
  if (lone) return [lone];
  const names = [];
  PARAMETER.lastIndex = source.indexOf("(") + 1;
  for (let match = PARAMETER.exec(source); match; match = match[2] === "," ? PARAMETER.exec(source) : null) names.push(match[1]!);
  return names;
}
