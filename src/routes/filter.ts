import type { RecordFilter } from '../config/config.ts';
import { KferryError } from '../model/errors.ts';
import type { Pattern } from '../model/patterns.ts';
import type { KafkaRecord } from '../model/records.ts';
import { findField, NOT_JSON } from './json-field.ts';

/** A filter mostly sees the same few values, and a look-up is several times cheaper than a match. With many, it is not. */
const MOST_REMEMBERED = 1000;
const LONGEST_REMEMBERED = 100;

function remembering(pattern: Pattern | undefined): (text: string) => boolean {
  if (!pattern) return () => true;
  const answers = new Map<string, boolean>();
  return (text) => {
    if (answers.size === MOST_REMEMBERED || text.length > LONGEST_REMEMBERED) return pattern.matches(text);
    const known = answers.get(text);
    if (known !== undefined) return known;
    const answer = pattern.matches(text);
    answers.set(text, answer);
    return answer;
  };
}

/** Returns whether a record may be copied. */
export function compileFilter({ action, test }: RecordFilter): (record: KafkaRecord) => boolean {
  const matches = remembering(test.matches);
  const keep = action === 'keep';
  if (test.on === 'key') return ({ key }) => (key !== null && matches(key.toString())) === keep;
  if (test.on === 'header') {
    const name = Buffer.from(test.name);
    const fits = (value: Buffer | null) => !test.matches || (value !== null && matches(value.toString()));
    return ({ headers }) => headers.some(({ key, value }) => key.equals(name) && fits(value)) === keep;
  }
  const path = test.path.map((step) => Buffer.from(step));
  return ({ value }) => {
    // A tombstone has no fields, and without it the target would keep a deleted key for ever.
    if (value === null) return true;
    const found = findField(value, path);
    if (found !== NOT_JSON) return (found !== undefined && matches(found)) === keep;
    if (test.notJson !== 'stop') return test.notJson === 'keep';
    throw new KferryError({
      code: 'NOT_JSON',
      message: `The filter on the field ${test.path.join('.')} met a value that is not JSON.`,
      remedy: 'Give the filter "not_json: keep" or "not_json: drop".',
    });
  };
}
