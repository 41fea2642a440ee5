/** One entry of a JAAS configuration: `MODULE required name="value" …;`. Option names are in lower case. */
export interface JaasEntry {
  module: string;
  options: Map<string, string>;
}

const SPACE = /(?:\s|\/\/.*|\/\*[^]*?\*\/)*/y;
const HEAD = /([\w.$]+)\s+(?:required|requisite|sufficient|optional)\b/iy;
const OPTION = /([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\[^])*)"|'((?:[^'\\]|\\[^])*)'|([^\s;"'“”‘’]+)(?=[\s;]|$))/y;
const ESCAPES = new Map(Object.entries({ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }));

/** Reads what Kafka's `JaasConfig` does. A problem's text quotes nothing of the entry, which holds secrets. */
export function parseJaas(text: string): JaasEntry | { problem: string } {
  let at = 0;
  const take = (token: RegExp) => {
    SPACE.lastIndex = at;
    token.lastIndex = at + (SPACE.exec(text)?.[0].length ?? 0);
    const match = token.exec(text);
    if (match) at = token.lastIndex;
    return match;
  };
  const module = take(HEAD)?.[1];
  if (module === undefined) return { problem: 'does not begin with a login module and "required"' };
  const options = new Map<string, string>();
  for (let option = take(OPTION); option; option = take(OPTION)) {
    const [, name = '', doubleQuoted, singleQuoted, bare] = option;
    options.set(name.toLowerCase(), bare ?? unescape(doubleQuoted ?? singleQuoted ?? ''));
  }
  take(/;/y);
  if (take(/$/y)) return { module, options };
  if (/[“”‘’]/.test(text.slice(at))) return { problem: 'has curly quotes where straight ones belong' };
  return { problem: `cannot be read after its first ${at} characters: look for a missing quote or a second entry` };
}

/** The escapes of Java's `StreamTokenizer`. */
function unescape(text: string): string {
  return text.replace(/\\(?:([0-3][0-7]{2}|[0-7]{1,2})|([^]))/g, (_, octal: string | undefined, char: string) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES.get(char) ?? char),
  );
}
