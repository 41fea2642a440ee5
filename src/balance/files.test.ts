import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { awkwardLayout, layoutOf } from '../../test/planner/layouts.ts';
import { measure } from '../../test/planner/measure.ts';
import { hasSamples, samplePath } from '../../test/support/paths.ts';
import { KferryError } from '../model/errors.ts';
import { readUserText } from '../model/files.ts';
import { withLogDirsDump } from './log-dirs-dump.ts';
import { formatPlan, parsePlan } from './plan-file.ts';
import { plan } from './planner.ts';
import { formatSnapshot, parseSnapshot } from './snapshot-file.ts';

const TEXT = [
  'Topic: t\tTopicId: abc\tPartitionCount: 2\tReplicationFactor: 2\tConfigs: x=0:1,0:2,min.insync.replicas=2',
  '\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 3,2,1\tIsr: 1,2\tAdding Replicas: 3\tRemoving Replicas: 1\tElr: \tLastKnownElr: ',
  '\tTopic: t\tPartition: 1\tLeader: none\tReplicas: 4\tIsr: \tElr: N/A\tLastKnownElr: N/A',
].join('\n');
const log = (partition: string, size: number, isFuture = false) => ({ partition, size, isFuture });
const DUMP = `Querying brokers\n${JSON.stringify({
  version: 1,
  brokers: [
    {
      broker: 1,
      logDirs: [
        { logDir: '/b', error: null, partitions: [log('t-0', 5, true)] },
        { logDir: '/a', error: null, partitions: [log('t-0', 70)] },
      ],
    },
    { broker: 3, logDirs: [{ logDir: '/a', error: null, partitions: [log('t-0', 9), log('gone-0', 1)] }] },
    { broker: 9, logDirs: [{ logDir: '/a', error: 'KafkaStorageException', partitions: [] }] },
  ],
})}`;

describe('a plan file', () => {
  test('reads back as the plan that was written', () => {
    const snapshot = { ...layoutOf({ seed: 1, old: 3, added: 1, topics: 3, sigma: [1, 1] }), clusterId: 'c' };
    for (const intent of [{ kind: 'balance' }, { kind: 'partitions', topics: '.*', count: 101 }] as const) {
      const planned = plan(snapshot, intent);
      expect(planned.changes.length + planned.additions.length).toBeGreaterThan(0);
      expect(parsePlan(formatPlan(planned), 'p.json')).toEqual(planned);
    }
  });

  test('may be a snapshot, in which a move in flight counts where it is heading', () => {
    const moving = {
      topic: 't',
      partition: 0,
      replicas: [3, 2, 1],
      dirs: ['/c', '/b', '/a'],
      adding: [3],
      removing: [1],
    };
    const { changes } = parsePlan(formatSnapshot({ brokers: [], partitions: [moving] }), 'before.json');
    expect(changes).toEqual([{ topic: 't', partition: 0, replicas: [3, 2], dirs: ['/c', '/b'] }]);
  });

  const entry = (fields: string) => `{"partitions":[\n {"topic":"t","partition":0,${fields}}]}`;
  test.each([
    [entry('"replicas":[1,"2"]'), 'p.json:2:43: partitions[0].replicas[1]: expected number, received string.'],
    [entry('"replica":[1]'), 'p.json:2:2: partitions[0].replicas: is missing.'],
    [entry('"replicas":[1,1]'), 'p.json:2:40: partitions[0].replicas: lists a broker twice.'],
    [entry('"replicas":[]'), 'lists no broker'],
    [entry('"replicas":[1],"removing":[1]'), 'is left with no replica'],
    [entry('"replicas":[1],"log_dirs":["any","any"]'), 'log_dirs: must be as long as "replicas"'],
    [entry('"replicas":[1],"log_dirs":["data"]'), 'must be "any" or an absolute path'],
    [
      entry('"replicas":[1]},\n{"topic":"t","partition":0,"replicas":[2]'),
      'p.json:3:1: partitions[1]: t-0 is repeated.',
    ],
    [entry('"replicas":[1],'), 'no comma may follow the last field'],
    ['{"kferryVersion":2,"partitions":[]}', 'newer than this kferry can read'],
    [' \n', 'the file is empty'],
    ['['.repeat(100_000), 'p.json:1:'],
  ])('that is wrong gets the place and the field (%#)', (text, message) => {
    expect(() => parsePlan(text, 'p.json')).toThrow(message);
  });
});

describe('a snapshot file', () => {
  test('reads back as the snapshot that was written', () => {
    for (let seed = 0; seed < 30; seed++)
      expect(parseSnapshot(formatSnapshot(awkwardLayout(seed)), 's')).toEqual(awkwardLayout(seed));
  });

  test('takes a broker for dead when it lists the others, and for live when it lists none', () => {
    const states = (brokers: string) =>
      parseSnapshot(`{${brokers}"partitions":[{"topic":"t","partition":0,"replicas":[1,2]}]}`, 's').brokers.map(
        ({ state }) => state,
      );
    expect([states('"brokers":[{"id":1}],'), states('')]).toEqual([
      ['live', 'dead'],
      ['live', 'live'],
    ]);
  });

  test('refuses a misspelt rack rather than plan without it', () => {
    expect(() => parseSnapshot('{"brokers":[{"id":1,"Rack":"a"}],"partitions":[]}', 's')).toThrow(
      /s:1:13: brokers\[0\].*"Rack"/,
    );
  });

  test('may be the text of kafka-topics, with its moves, its dead brokers and its min ISR', () => {
    const snapshot = parseSnapshot(`$ kafka-topics.sh --describe\r\n${TEXT.replaceAll('\n', '\r\n\r\n')}`, 's');
    expect(snapshot.topics).toEqual([{ name: 't', id: 'abc', minIsr: 2 }]);
    expect(snapshot.brokers.map(({ state }) => state)).toEqual(['live', 'live', 'live', 'dead']);
    expect(snapshot.partitions).toEqual([
      { topic: 't', partition: 0, leader: 1, replicas: [3, 2, 1], isr: [1, 2], adding: [3], removing: [1] },
      { topic: 't', partition: 1, leader: -1, replicas: [4], isr: [] },
    ]);
  });

  test('refuses such text when it is cut short or garbled', () => {
    expect(() => parseSnapshot(TEXT.slice(0, TEXT.lastIndexOf('\n')), 's')).toThrow(
      's:1:23: PartitionCount is 2, but the file lists 1',
    );
    expect(() => parseSnapshot(TEXT.replace('3,2,1', '3,x'), 's')).toThrow('s:2:34: Replicas is not a list of numbers');
  });

  test('takes sizes, dirs and empty brokers from a kafka-log-dirs dump', () => {
    const { brokers, partitions } = withLogDirsDump(parseSnapshot(TEXT, 's'), DUMP, 'd');
    expect(partitions[0]).toMatchObject({ bytes: 70, dirs: ['/a', 'any', '/b'] });
    expect(brokers.at(-1)).toEqual({ id: 9, state: 'live', dirs: [{ path: '/a', state: 'offline' }] });
    expect(() => withLogDirsDump(parseSnapshot(TEXT, 's'), DUMP.replaceAll('t-0', 'u-0'), 'd')).toThrow(
      'names no replica',
    );
  });
});

test('a damaged file is read or gets a message, and what is read can be planned', () => {
  const snapshot = awkwardLayout(2);
  snapshot.partitions.length = Math.min(3, snapshot.partitions.length);
  const readers: [string, (text: string) => unknown][] = [
    [TEXT, (text) => plan(parseSnapshot(text, 'f'), { kind: 'balance' })],
    [formatSnapshot(snapshot), (text) => plan(parseSnapshot(text, 'f'), { kind: 'balance' })],
    [DUMP, (text) => plan(withLogDirsDump(parseSnapshot(TEXT, 's'), text, 'f'), { kind: 'balance' })],
    [formatPlan(plan(snapshot, { kind: 'partitions', topics: '.*', count: 4 })), (text) => parsePlan(text, 'f')],
  ];
  const scrap = fc.oneof(
    fc.string({ maxLength: 3 }),
    fc.constantFrom('null', '-1', '0', '7', '1e99', '"__proto__"', '\n', '[]'),
  );
  fc.assert(
    fc.property(fc.constantFrom(...readers), fc.nat(), fc.nat(6), scrap, ([text, read], at, cut, insert) => {
      try {
        read(text.slice(0, at % text.length) + insert + text.slice((at % text.length) + cut));
        return true;
      } catch (error) {
        return error instanceof KferryError;
      }
    }),
    { seed: 1, numRuns: 1500 },
  );
});

describe.skipIf(!hasSamples)('the samples (skipped where they are absent)', () => {
  const read = (...parts: string[]) => readUserText(samplePath(...parts), 'a sample');

  test('the DataDog layout takes 102 copies', async () => {
    const snapshot = parseSnapshot(await read('layouts', 'datadog-256.json'), 'f');
    expect(measure(snapshot, plan(snapshot, { kind: 'balance' }))).toMatchObject({
      copies: 102,
      countSpan: 1,
      leaderSpan: 1,
    });
  });

  test("Kafka's own output loads, from today and from the ZooKeeper era", async () => {
    const topics = parseSnapshot(await read('kafka-scripts', 'cluster-topics-describe.txt'), 'f');
    const { partitions, brokers } = withLogDirsDump(
      topics,
      await read('kafka-scripts', 'cluster-log-dirs-describe.txt'),
      'f',
    );
    expect([partitions.length, brokers.map(({ dirs }) => dirs!.length)]).toEqual([32, [1, 1, 1, 1, 2, 1]]);
    expect(partitions.find(({ topic }) => topic === 'orders')).toMatchObject({ partition: 0, bytes: 7_089_788 });
    const old = parseSnapshot(await read('as-saved', 'describe-zookeeper-era.txt'), 'f');
    expect([old.partitions.length, old.brokers.map(({ id }) => id)]).toEqual([6, [0, 1, 2]]);
  });

  test('plans as operators save them are read, or explained', async () => {
    const parse = async (name: string) => parsePlan(await read('as-saved', name), name);
    expect((await parse('plan-from-windows.json')).changes).toEqual([
      { topic: 'node_log', partition: 0, replicas: [0, 1, 2] },
    ]);
    await expect(parse('plan-missing-comma.json')).rejects.toThrow(/json:3:5: a comma is missing/);
    await expect(parse('plan-pasted-with-headings.txt')).rejects.toMatchObject({
      message: expect.stringContaining('two plans'),
      remedy: expect.stringContaining('"Proposed"'),
    });
  });
});
