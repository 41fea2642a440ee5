import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hasSamples, samplePath } from '../../../test/support/paths.ts';
import { KferryError } from '../../model/errors.ts';
import { select } from '../../routes/select.ts';
import { flowsOf, targetTopicName } from '../flows.ts';
import { parseConfig } from '../parse.ts';
import { importConfig } from './import.ts';

/** Where each of these topics goes under the imported config, as `source>target/name`. */
function routed(text: string, topics: string[], environment = {}) {
  const flows = flowsOf(parseConfig(importConfig(text, 'peer').text, 'kferry.yaml', environment));
  return flows.flatMap((flow) =>
    topics
      .filter((topic) => select(flow.mirror, topic).kind === 'selected')
      .map((topic) => `${flow.source.name}>${flow.target.name}/${targetTopicName(flow, topic)}`),
  );
}

const MM2 = 'clusters=a,b\na.bootstrap.servers=a:1\nb.bootstrap.servers=b:1\na->b.enabled=true\n';
const REPLICATOR =
  'connector.class=ReplicatorSourceConnector\nsrc.kafka.bootstrap.servers=a:1\ndest.kafka.bootstrap.servers=b:1\n';

describe.skipIf(!hasSamples)('the samples as operators save them', () => {
  const sample = (name: string) => readFileSync(samplePath(`as-saved/${name}`), 'utf8');

  test('mm2.properties gives two flows with prefixed names, lists the rest, and holds no secret', () => {
    const text = sample('mm2.properties');
    expect(routed(text, ['orders', 'events.x', 'pii.x', 'eu.orders', 'us.orders', 'x.replica'])).toEqual([
      'eu>us/eu.orders',
      'eu>us/eu.events.x',
      'us>eu/us.orders',
      'us>eu/us.events.x',
      'us>eu/us.us.orders',
    ]);
    const imported = importConfig(text, 'mm2.properties');
    expect(imported.notCarried).toEqual(['tasks.max', 'us.producer.batch.size']);
    expect(JSON.stringify(imported)).not.toContain('not-real');
    expect(importConfig(text.replaceAll('\n', ' \r\n').replace('enabled = true', 'Enabled = TRUE'), 'x').text).toBe(
      imported.text,
    );
  });

  test('replicator.json gives one renamed flow with the provenance header', () => {
    const text = sample('replicator.json');
    expect(routed(text, ['orders', 'logs.app', 'logs.debug', 'logsXdebug', 'other'])).toEqual([
      'source>target/orders.from-eu',
      'source>target/logs.app.from-eu',
    ]);
    expect(importConfig(text, 'x').text).toContain('header_mode: true');
  });
});

test.each([
  ['a flow beats the bare key', `${MM2}topics=x\na->b.topics=y`, ['x', 'y'], ['a>b/a.y']],
  [
    'internal names stay out whatever the filters say',
    `${MM2}topics.exclude=`,
    ['x-internal', 'x.replica'],
    ['a>b/a.x.replica'],
  ],
  [
    'a name that came through the target does not go back',
    `${MM2}replication.policy.separator=_`,
    ['c_b_x', 'cb_x'],
    ['a>b/a_cb_x'],
  ],
  [
    'the identity policy keeps names',
    `${MM2}replication.policy.class=x.IdentityReplicationPolicy`,
    ['b.x'],
    ['a>b/b.x'],
  ],
  ['a star keeps its meaning in Java', `${MM2}topics=logs*`, ['log', 'logss', 'logs.x'], ['a>b/a.log', 'a>b/a.logss']],
  ['an empty list matches nothing', `${MM2}topics=`, ['x'], []],
  [
    "Replicator's blacklist beats its whitelist",
    `${REPLICATOR}topic.whitelist=x, y.z\ntopic.blacklist=x`,
    ['x', 'y.z', 'y-z'],
    ['source>target/y.z'],
  ],
  ['Replicator with no topics copies nothing', REPLICATOR, ['x'], []],
])('%s', (_, text, topics, expected) => {
  expect(routed(text, topics)).toEqual(expected);
});

test('a connector that leaves its target to the worker asks for that address', () => {
  const config = {
    'connector.class': 'org.apache.kafka.connect.mirror.MirrorSourceConnector',
    'source.cluster.alias': 'eu',
    'source.cluster.bootstrap.servers': 'a:1',
    'tasks.max': 4,
  };
  expect(routed(JSON.stringify(config), ['x'], { TARGET_BOOTSTRAP: 'b:1' })).toEqual(['eu>target/eu.x']);
});

test.each([
  ['a transform, which may mask data', `${REPLICATOR}transforms=mask`, /peer:4:1: transforms runs Java code/],
  [
    'a policy of its own',
    `${MM2}replication.policy.class=com.example.Mine`,
    /peer:5:1: replication.policy.class runs Java/,
  ],
  [
    'a converter, which may encrypt it',
    `${MM2}value.converter=com.example.Seal`,
    /peer:5:1: value.converter runs Java/,
  ],
  ['lookahead', `${MM2}topics.exclude=(?!keep).*`, /peer:5:1: topics.exclude cannot be carried over.*lookahead/],
  ['a flag that is neither true nor false', MM2.replace('true', 'yes'), /peer:4:1: a->b.enabled must be true or false/],
  ['broken JSON', '{\n "a": 1\n "b": 2 }', /peer:3:2: this is not valid JSON/],
  ['some other file', 'acks=all', /clusters is missing/],
])('%s is refused', (_, text, message) => {
  expect(() => importConfig(text, 'peer')).toThrow(message);
});

test('a secret whose line lost its backslash is not shown as a key', () => {
  expect(
    JSON.stringify(importConfig(`${MM2}a.sasl.jaas.config=Module required password=\n"hunter2";`, 'peer')),
  ).not.toContain('hunter2');
});

test('a damaged file gives a config or a clear error', async () => {
  const damaged = fc.tuple(
    fc.constantFrom(MM2, REPLICATOR, '{"config":{"clusters":["a"]}}'),
    fc.nat(200),
    fc.string({ unit: 'binary-ascii' }),
  );
  const property = fc.property(damaged, ([text, at, noise]) => {
    try {
      expect(importConfig(text.slice(0, at) + noise + text.slice(at), 'peer').text).toContain('clusters:');
    } catch (error) {
      expect(error).toBeInstanceOf(KferryError);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});
