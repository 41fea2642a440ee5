import type { z } from '../model/zod.ts';
import { type KferryError, present } from '../model/errors.ts';
import type { ConfigDocument, Path } from './document.ts';
import { suggest } from './names.ts';
import { CONFIG_VERSION, type ConfigFile, configFile, jsonSchema } from './schema.ts';

type Issue = z.core.$ZodIssue;
type Schema = z.core.JSONSchema.BaseSchema;

const KINDS: Record<string, string> = {
  string: 'text',
  array: 'a list',
  object: 'a map of keys',
  record: 'a map of names',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
};
const SEE_DOCS = 'See docs/configuration.md for the keys and their values.';

/** Checks keys and types, and words the first fault for a person. It never quotes a value, which may be a secret. */
export function checkShape(document: ConfigDocument): ConfigFile {
  const version = Number(valueAt(document.data, ['version']));
  if (version > CONFIG_VERSION) {
    const message = `This config has version ${version}, and this kferry reads up to ${CONFIG_VERSION}.`;
    throw document.error(['version'], message, 'Upgrade kferry.');
  }
  const result = configFile.safeParse(document.data ?? {});
  if (result.success) return result.data;
  throw describe(document, firstOf(result.error.issues));
}

/** A misspelt key also shows as a missing one, so unknown keys come first. In a union, the closest branch speaks. */
function firstOf(issues: readonly Issue[]): Issue {
  const issue = present(issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]);
  if (issue.code !== 'invalid_union') return issue;
  const branch = issue.errors.find((each) => each.some(({ code, path }) => code !== 'invalid_type' || path.length > 0));
  const inner = branch && firstOf(branch);
  return inner ? { ...inner, path: [...issue.path, ...inner.path] } : issue;
}

function describe(document: ConfigDocument, issue: Issue): KferryError {
  const { path } = issue;
  const where = path.length > 0 ? `"${path.join('.')}"` : 'The config';
  const value = valueAt(document.data, path);
  if (issue.code === 'unrecognized_keys') {
    const key = present(issue.keys[0]);
    // In `{ password:secret }`, with no space, the value is part of the key.
    const [shown = '', glued] = key.split(/[:=]/, 2);
    const remedy = glued === undefined ? suggest(key, keysAt(path)) : 'Write a colon and a space after the key.';
    return document.error([...path, key], `${where} has an unknown key "${shown}".`, remedy, 'key');
  }
  if (value === undefined) return document.error(path, `${where} is missing.`, `Add it. ${SEE_DOCS}`);
  if (value === null) return document.error(path, `${where} has no value.`, 'Give it one, or remove the key.');
  if (issue.code === 'invalid_value') {
    const allowed = issue.values.map(String);
    const remedy = suggest(typeof value === 'string' ? value : '', allowed);
    return document.error(path, `${where} must be one of ${allowed.join(', ')}.`, remedy);
  }
  return document.error(path, `${where} must ${requirementOf(issue)}.`, SEE_DOCS);
}

function requirementOf(issue: Issue): string {
  const kindOf = (each: Issue) => (each.code === 'invalid_type' ? (KINDS[each.expected] ?? each.expected) : []);
  if (issue.code === 'too_big') return `be at most ${issue.maximum}`;
  if (issue.code === 'too_small') {
    if (issue.origin === 'number') return `be at least ${issue.minimum}`;
    return issue.minimum === 1 ? 'not be empty' : `list at least ${issue.minimum}`;
  }
  return `be ${(issue.code === 'invalid_union' ? issue.errors.flat() : [issue]).flatMap(kindOf).join(' or ')}`;
}

function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((value, step): unknown => (value instanceof Object ? Reflect.get(value, step) : undefined), data);
}

function keysAt(path: Path): string[] {
  const branch = (schema: unknown): Schema => {
    const { anyOf } = schema as Schema;
    return anyOf?.find(({ type }) => type === 'object') ?? (schema as Schema);
  };
  let schema: Schema = jsonSchema();
  for (const step of path)
    schema = branch(schema.properties?.[String(step)] ?? schema.items ?? schema.additionalProperties);
  return Object.keys(schema.properties ?? {}).filter((key) => key !== '$schema');
}
