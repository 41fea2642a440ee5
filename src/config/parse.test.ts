import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { KferryError } from '../model/errors.ts';
import { chooseFlows, configFor } from './choice.ts';
import { flowName, flowsOf, targetTopicName } from './flows.ts';
import { parseConfig } from './parse.ts';
import { jsonSchema } from './schema.ts';

const CLUSTERS = `clusters:
  eu: { bootstrap: "eu:9093", region: EU, properties: secrets/eu.properties }
  us: { bootstrap: "us:9093", region: us }
  apac: { bootstrap: [ "a1:9092", "SSL://a2:9092" ] }
`;
const WHOLE = `${CLUSTERS}residency:
  - { topics: ['pii\\..*'], stay_in: [eu] }
mirrors:
  standby: { from: eu, to: us, topics: [payments, 1.10], groups: ['billing.*'], start: 2026-03-01T09:00:00+01:00 }
  hub: { from: [us, apac], to: eu, topics: ['logs\\..*'], rename: '{source}.{topic}', bandwidth: 5MiB/s }
  global: { between: [eu, us, apac], topics: ['orders.*'], exclude: [orders-test] }
  loop: { ring: [eu, us, apac], topics: stock, filters: [{ keep: { field: a.b, matches: true } }] }
`;
const parse = (text, environment = {}) => parseConfig(text, '/etc/kferry/kferry.yaml', environment);

function failure(run) {
  try {
    run();
  } catch (error) {
    if (!(error instanceof KferryError)) throw error;
    return `${error.message.replace('/etc/kferry/kferry.yaml:', '')} ${error.remedy}`;
  }
  return 'accepted';
}

test('each shape has its flows', () => {
  expect(flowsOf(parse(WHOLE)).map(flowName)).toEqual([
    'standby (eu -> us)',
    ...['us -> eu', 'apac -> eu'].map((hop) => `hub (${hop})`),
    ...['eu -> us', 'eu -> apac', 'us -> eu', 'us -> apac', 'apac -> eu', 'apac -> us'].map((hop) => `global (${hop})`),
    ...['eu -> us', 'us -> apac', 'apac -> eu'].map((hop) => `loop (${hop})`),
  ]);
});

test('values are read as meant', () => {
  const config = parse(WHOLE);
  expect(config.clusters.get('eu')).toMatchObject({ region: 'eu', properties: '/etc/kferry/secrets/eu.properties' });
  expect(config.clusters.get('apac').bootstrap).toBe('a1:9092,a2:9092');
  const [standby, hub, , loop] = config.mirrors;
  expect(standby.topics.map((pattern) => pattern.source)).toEqual(['payments', '1.10']);
  expect(standby.start).toEqual({ timestampMs: Date.UTC(2026, 2, 1, 8) });
  expect(hub.bandwidthBytesPerSecond).toBe(5 * 2 ** 20);
  expect(loop.filters[0]).toMatchObject({ action: 'keep', test: { path: ['a', 'b'], matches: { source: 'true' } } });
  expect(targetTopicName(flowsOf(config)[1], 'logs.web')).toBe('us.logs.web');
});

test('a byte-order mark and any line ends change nothing', () => {
  for (const end of ['\r\n', '\r']) {
    expect(JSON.stringify(parse(`\uFEFF${WHOLE.replaceAll('\n', end)}`).mirrors)).toBe(
      JSON.stringify(parse(WHOLE).mirrors),
    );
  }
});

test('a variable is filled in as text, and a login is taken out of its URL', () => {
  const registry = (entry, environment?) =>
    parse(`clusters: { a: { bootstrap: "\${HOST:-a}:1", schema_registry: ${entry} } }`, environment).clusters.get('a')
      .schemaRegistry;
  expect(registry('{ url: "https://s", token: "${T}" }', { T: '" }, x: ${Y}' }).login.token).toBe('" }, x: ${Y}');
  expect(registry('"https://me:p%40ss@s/api/"')).toEqual({
    url: 'https://s/api',
    login: { kind: 'basic', username: 'me', password: 'p@ss' },
  });
});

const mirror = (keys) => `${CLUSTERS}mirrors:\n  m: { ${keys} }\n`;
test.for([
  [
    'clusters:\n  eu:\n    bootstap: a:1\n',
    /^3:5: "clusters.eu" has an unknown key "bootstap". Did you mean "bootstrap"/,
  ],
  ['clusters:\n  eu: { region: eu }\n', /^2:3: "clusters.eu.bootstrap" is missing/],
  ['clusters:\n  eu: { bootstrap: kafka }\n', /^2:20: "kafka" is not a broker's address/],
  ['clusters:\n  eu: { bootstrap: ${A} }\n', /^2:.*Put the value in quotes/],
  ['clusters:\n  eu: { bootstrap: "${A}" }\n', /^2:20: The environment variable A is not set/],
  ['clusters:\n  __proto__: { bootstrap: "a:1" }\n', /^2:3: "__proto__" cannot be/],
  ['clusters: { a: { bootstrap: "a:1", schema_registry: { url: "http://s", tokn: x } } }', /Did you mean "token"/],
  ['', /^1:1: "clusters" is missing/],
  ['version: 2\nnovel: 1\n', /^1:10: This config has version 2.*Upgrade/],
  [mirror('from: eu, to: uss'), /^6:22: The config has no cluster "uss". Did you mean "us"/],
  [mirror('from: eu, to: eu'), /names the cluster "eu" twice/],
  [mirror('from: eu, ring: [eu, us]'), /exactly one shape/],
  [mirror('between: [eu]'), /must list at least 2/],
  [mirror('between: [eu, us], rename: x'), /keeps topic names/],
  [mirror('from: eu, to: us, topics: [a, pii-*]'), /^6:38: .*shell glob.*'pii-\.\*'/],
  [mirror('from: eu, to: us, topics: [*x]'), /^6:35: .*Put it in quotes/],
  [mirror('from: eu, to: us, exclude: "a, b"'), /has ",", and no topic name does/],
  [mirror('from: eu, to: us, exclude: [‘pii.*’]'), /has "‘", and no topic name does/],
  [mirror('from: eu, to: us, exclude: [/pii.*/]'), /has "\/", and no topic name does/],
  [`${CLUSTERS}residency: [{ topics: ['pii\\\\..*'], stay_in: eu }]`, /^5:24: .*doubled backslash/],
  [
    'clusters: { a: { bootstrap: "a:1", require_tls: true, schema_registry: "http://s" } }',
    /^1:55: .*require_tls.*Use https/,
  ],
  [mirror('from: eu, to: us, topics: ["a\\.b"]'), /single quotes/],
  [mirror('from: eu, to: us, topics: { a: b }'), /must be text or a list/],
  [mirror('from: eu, to: us, compress: ZSTD'), /Did you mean "zstd"/],
  [mirror('from: eu, to: us, acls: yes'), /must be true or false/],
  [mirror('from: eu, to: us, start: 2026-03-01T09:00:00'), /with its zone/],
  [mirror('from: eu, to: us, start: 2026-02-30T09:00:00Z'), /not a place to start/],
  [mirror('from: eu, to: us, rename: "${topic}.copy"'), /write \{topic\} with no \$/],
  [mirror('from: eu, to: us, filters: [{ keep: { key: a, header: b } }]'), /exactly one part/],
  [mirror('from: eu, to: us, filters: [{ keep: { feild: a } }]'), /Did you mean "field"/],
])('a fault is named with its place and its remedy: %#', ([text, expected]) => {
  expect(failure(() => parse(text))).toMatch(expected);
});

test.for([
  '{ url: "https://s", username: a, password:hunter2 }',
  '{ url: "https://s", username: a, password: !hunter2 }',
  '{ url: "https://s", username: a, password: *hunter2 }',
  '{ url: "https://s", username: a, password: "\\hunter2" }',
  '"ftp://a:hunter2@s"',
])('an error never shows a password: %s', (entry) => {
  const message = failure(() => parse(`clusters: { a: { bootstrap: "a:1", schema_registry: ${entry} } }`));
  expect(message).toMatch(/^1:\d+: /);
  expect(message).not.toContain('unter2');
});

test('a damaged file is read or refused, and never crashes the parser', async () => {
  const edit = fc.tuple(
    fc.nat(WHOLE.length),
    fc.nat(12),
    fc.constantFrom('', ...'{}[]:,"\'*&!#-?|\n\t'.split(''), '${', '<<: ', 'null'),
  );
  const damage = (edits) =>
    edits.reduce((text, [at, cut, add]) => text.slice(0, at) + add + text.slice(at + cut), WHOLE);
  await fc.assert(
    fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      expect(failure(() => parse(damage(edits)))).toMatch(/^(\d+:\d+: |accepted$)/);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('flags make the same kind of config, named after their patterns', () => {
  const nameOf = (...topics) => configFor({ from: 'a:1', to: 'b:1', topics }).mirrors[0].name;
  expect(nameOf('orders')).toBe('orders');
  expect(nameOf('orders.*')).toMatch(/^orders-\w{8}$/);
  expect(nameOf('orders.*')).not.toBe(nameOf('orders.+'));
  expect(nameOf('a{1,2},b')).toBe(nameOf('b', 'a{1,2}'));
});

test('a flag that would leave out no topic is refused, and any real expression is taken', () => {
  const excluding = (pattern, file?) =>
    failure(() => configFor({ from: 'eu:9093', to: 'us:9093', topics: !file && ['.*'], exclude: [pattern] }, file));
  for (const file of [undefined, parse(WHOLE)]) {
    for (const pattern of ['pii secrets', "'pii.*'", 'a;b']) expect(excluding(pattern, file)).toMatch(/no topic name/);
    expect(excluding('(?i)^(?:a|b_c)-\\d{1,3}[^ ,/]+\\.?$,(?P<x>y)', file)).toBe('accepted');
  }
  expect(configFor({ from: 'a:1', to: 'b:1', topics: ['t'], groups: ['my group'] }).mirrors[0].groups).toHaveLength(1);
});

test('flags pick flows of the file or replace its mirrors, and keep its residency', () => {
  const pick = (choice) => chooseFlows(configFor(choice, parse(WHOLE)), choice);
  expect(pick({ name: 'global', to: 'eu' }).map(flowName)).toEqual(['global (us -> eu)', 'global (apac -> eu)']);
  expect(pick({ from: 'eu', fromConfig: '/x' })[0].source.properties).toBe('/x');
  expect(pick({ from: 'eu:9093', to: 'us', topics: ['t'], name: 'n' }).map(flowName)).toEqual(['n (eu -> us)']);
  expect(configFor({ from: 'eu', to: 'x:1', topics: ['t'] }, parse(WHOLE)).residency).toHaveLength(1);
  expect(failure(() => pick({ name: 'standby', from: 'us' }))).toMatch(/No flow/);
});

test('--topics never silently drops the excludes or filters of a mirror in the file', () => {
  const outcome = (keys, choice) =>
    failure(() =>
      configFor({ from: 'eu', to: 'us', topics: ['.*'], ...choice }, parse(mirror(`from: eu, to: us, ${keys}`))),
    );
  const refused = /would replace the config's mirror "m"/;
  for (const keys of ['exclude: [pii]', 'filters: [{ keep: { key: a } }]']) {
    for (const choice of [{}, { name: 'm' }]) expect(outcome(keys, choice)).toMatch(refused);
    for (const choice of [{ name: 'other' }, { to: 'apac' }]) expect(outcome(keys, choice)).toBe('accepted');
  }
  expect(outcome('topics: [t]', {})).toBe('accepted');
  expect(outcome('topics: [t]', { topics: ['m'] })).toMatch(refused);
});

test('the published JSON Schema is current (npm run generate rewrites it)', () => {
  const published = readFileSync(new URL('../../assets/kferry.schema.json', import.meta.url), 'utf8');
  expect(JSON.parse(published)).toEqual(jsonSchema());
});

test.for(['configuration', 'residency', 'topologies'])('every config in docs/%s.md is valid', (page) => {
  const text = readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), 'utf8');
  const outcomes = [...text.matchAll(/```yaml\n(.*?)```/gs)].map(([, config]) => failure(() => parse(config)));
  expect(new Set(outcomes)).toEqual(new Set(['accepted']));
});
