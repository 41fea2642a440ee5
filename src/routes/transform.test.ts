import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { flowsOf } from '../config/flows.ts';
import { parseConfig } from '../config/parse.ts';
import { findField, NOT_JSON } from './json-field.ts';
import { transformFor } from './transform.ts';

function transformOf(keys, topic = 't') {
  const text = `clusters: { a: { bootstrap: "a:1" }, b: { bootstrap: "b:1" } }\nmirrors: { m: { from: a, to: b, ${keys} } }`;
  const [flow] = flowsOf(parseConfig(text, 'kferry.yaml', {}));
  return transformFor(flow, { clusterId: 'A', topic }, { clusterId: 'B', topic }, { wallMs: () => 1234 });
}

const bytes = (text) => (text === null ? null : Buffer.from(text));
const record = ({ key = null, value = null, headers = [] }) => ({
  timestampMs: 0,
  key: bytes(key),
  value: bytes(value),
  headers: headers.map(([name, text]) => ({ key: bytes(name), value: bytes(text) })),
});

test.for<[string, object, boolean]>([
  ["keep: { key: 'eu-.*' }", { key: 'eu-1' }, true],
  ["keep: { key: 'eu-.*' }", { key: 'x-eu-1' }, false],
  ["keep: { key: '.*' }", { key: null }, false],
  ['drop: { header: test }', { headers: [['test', null]] }, false],
  [
    'keep: { header: h, matches: b }',
    {
      headers: [
        ['h', 'a'],
        ['h', 'b'],
      ],
    },
    true,
  ],
  ['keep: { field: a.b, matches: 5 }', { value: '{"b":6,"a":{"b":5}}' }, true],
  ['keep: { field: a.b, matches: 5 }', { value: '{"a":"b"}' }, false],
  ['keep: { field: [a.b], matches: é }', { value: '{"\\u0061.b":"\\u00e9"}' }, true],
  ['keep: { field: a }', { value: '\0\0\0\0\x07{"a":null}' }, true],
  ['keep: { field: a }', { value: null }, true],
  ['drop: { field: a, not_json: drop }', { value: 'plain' }, false],
])('the filter %s decides rightly on %j', ([filter, fields, kept]) => {
  expect(transformOf(`filters: [{ ${filter} }]`)(record(fields)) !== undefined).toBe(kept);
});

test('a value that is not JSON stops the partition, without showing the value', () => {
  const run = () => transformOf('filters: [{ drop: { field: a } }]')(record({ value: '{"secret' }));
  expect(run).toThrow(/^The filter on the field a met a value that is not JSON\.$/);
});

test('only the filtered topics are opened', () => {
  const keys = 'filters: [{ topics: [t], keep: { key: k } }]';
  expect([transformOf(keys, 't'), transformOf(keys, 'u')]).toEqual([expect.any(Function), undefined]);
});

test("header mode stamps a record once, and never takes it back to the header's topic", () => {
  const transform = transformOf('header_mode: true');
  const from = (origin) => record({ headers: [['__replicator_id', origin]] });
  expect(transform(record({}))).toEqual(from('A,t,1234'));
  expect(transform(from('B,t,1'))).toBeUndefined();
  for (const other of ['C,t,1', 'B,t2,1']) expect(transform(from(other))).toEqual(from(other));
});

test('a field is found exactly where JSON.parse finds it', async () => {
  const key = fc.constantFrom('a', 'ab', '"', 'é\\');
  const nested = fc.dictionary(
    key,
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.dictionary(key, fc.jsonValue({ maxDepth: 1 }))),
  );
  const check = (data, path, indent) => {
    const text = JSON.stringify(data, null, indent);
    const wanted = path.reduce((value, step) => (value instanceof Object ? value[step] : undefined), JSON.parse(text));
    const found = findField(Buffer.from(text), path.map(bytes));
    expect(typeof wanted === 'string' || found === undefined ? found : JSON.parse(found)).toEqual(wanted);
  };
  await fc.assert(fc.property(nested, fc.array(key, { minLength: 1, maxLength: 2 }), fc.nat(2), check), {
    seed: 1,
    numRuns: 300,
  });
});

test('any bytes give an answer, and never an exception', async () => {
  const piece = fc.constantFrom('{', '}', '[', ']', '"', '"a"', ':', ',', '\\', ' ', '1', '\0');
  const check = (pieces) => {
    const found = findField(Buffer.from(`{${pieces.join('')}`), [bytes('a'), bytes('a')]);
    expect(found === NOT_JSON || found === undefined || typeof found === 'string').toBe(true);
  };
  await fc.assert(fc.property(fc.array(piece, { maxLength: 14 }), check), { seed: 1, numRuns: 3000 });
});
