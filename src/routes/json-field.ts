// Finds one field in the bytes of a JSON value. Parsing the whole value would cost more than copying the record, so
// this steps over what comes before the field and never looks at what follows. It is no validator.

export const NOT_JSON = Symbol('not JSON');

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN, CLOSE, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\,:{}[]');
const SPACE = 0x20;
const BROKEN = -1;
const ABSENT = -2;
/** A schema registry's serializer writes a zero byte and a schema id before the JSON. */
const SCHEMA_PREFIX_BYTES = 5;
const SCALAR = /^(?:true|false|null|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** A string field's text, or any other field as it is written. Undefined if there is none. Of two equal keys the first counts. */
export function findField(json: Buffer, path: readonly Buffer[]): string | undefined | typeof NOT_JSON {
  const hasMark = json[0] === 0xef && json[1] === 0xbb && json[2] === 0xbf;
  let at = skipSpace(json, json[0] === 0 ? SCHEMA_PREFIX_BYTES : hasMark ? 3 : 0);
  if (json[at] !== OPEN) return isJson(json.toString('utf8', at)) ? undefined : NOT_JSON;
  for (const key of path) {
    at = json[at] === OPEN ? findMember(json, at, key) : ABSENT;
    if (at < 0) return at === ABSENT ? undefined : NOT_JSON;
  }
  const end = skipValue(json, at);
  if (end === BROKEN) return NOT_JSON;
  if (json[at] === QUOTE) return stringAt(json, at, end);
  const text = json.toString('utf8', at, end);
  return json[at] === OPEN || json[at] === OPEN_LIST || SCALAR.test(text) ? text : NOT_JSON;
}

function isJson(text: string): boolean {
  return parsed(text) !== NOT_JSON;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return NOT_JSON;
  }
}

function stringAt(json: Buffer, at: number, end: number): string | typeof NOT_JSON {
  const text = json.toString('utf8', at + 1, end - 1);
  return text.includes('\\') ? (parsed(`"${text}"`) as string | typeof NOT_JSON) : text;
}

/** Where the value of an object's member starts. */
function findMember(json: Buffer, start: number, key: Buffer): number {
  let at = skipSpace(json, start + 1);
  if (json[at] === CLOSE) return ABSENT;
  for (;;) {
    const keyEnd = json[at] === QUOTE ? skipString(json, at) : BROKEN;
    if (keyEnd === BROKEN) return BROKEN;
    const colon = skipSpace(json, keyEnd);
    if (json[colon] !== COLON) return BROKEN;
    const value = skipSpace(json, colon + 1);
    if (isKey(json, at, keyEnd, key)) return value;
    const valueEnd = skipValue(json, value);
    if (valueEnd === BROKEN) return BROKEN;
    at = skipSpace(json, valueEnd);
    if (json[at] !== COMMA) return json[at] === CLOSE ? ABSENT : BROKEN;
    at = skipSpace(json, at + 1);
  }
}

function isKey(json: Buffer, start: number, end: number, key: Buffer): boolean {
  for (let at = start + 1; at < end - 1; at++) {
    if (json[at] === BACKSLASH) return stringAt(json, start, end) === key.toString();
    if (json[at] !== key[at - start - 1]) return false;
  }
  return end - start - 2 === key.length;
}

function skipSpace(json: Buffer, start: number): number {
  let at = start;
  while (at < json.length && json[at]! <= SPACE) at++;
  return at;
}

function skipString(json: Buffer, start: number): number {
  for (let at = start + 1; at < json.length; at++) {
    if (json[at] === QUOTE) return at + 1;
    if (json[at] === BACKSLASH) at++;
  }
  return BROKEN;
}

/** A member's value always has something after it, so running out of bytes means that it was cut short. */
function skipValue(json: Buffer, start: number): number {
  for (let at = start, depth = 0; at < json.length;) {
    const byte = json[at]!;
    if (byte === QUOTE) {
      at = skipString(json, at);
      if (at === BROKEN || depth === 0) return at;
      continue;
    }
    if (byte === OPEN || byte === OPEN_LIST) depth++;
    else if (depth === 0 && (byte === COMMA || byte === CLOSE || byte <= SPACE)) return at > start ? at : BROKEN;
    else if ((byte === CLOSE || byte === CLOSE_LIST) && --depth === 0) return at + 1;
    at++;
  }
  return BROKEN;
}
