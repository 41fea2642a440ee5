// The stand-ins beside Kafka's own scripts. A running move changes what both say, so the tests take turns.

import { describe, expect, test } from 'vitest';
import { connect } from '../../../src/config/connect.ts';
import { readLayout } from '../../../src/moves/stand-ins/layout.ts';
import { startMoves } from '../../../src/moves/stand-ins/submit.ts';
import { bootClusters, eventually, freshName, hasSamples, samplePath } from '../../support/index.ts';
import { file, result, scriptOn } from './scripts.ts';

const { cluster } = await bootClusters({
  cluster: { brokers: 4, controllers: 2, logDirs: 2, properties: { 'auto.leader.rebalance.enable': false } },
});
const { judge } = cluster;
const topics = scriptOn(cluster, 'topics');
const election = scriptOn(cluster, 'leader-election');
const reassign = scriptOn(cluster, 'reassign-partitions');

const LEADER_LIST = 'leader.replication.throttled.replicas';
const FOLLOWER_LIST = 'follower.replication.throttled.replicas';
const LEADER_RATE = 'leader.replication.throttled.rate';
const FOLLOWER_RATE = 'follower.replication.throttled.rate';
const DIR_RATE = 'replica.alter.log.dirs.io.max.bytes.per.second';

const all = <T>(lines: string[], run: (line: string) => Promise<T>) => Promise.all(lines.map(run));
const idle = () => eventually(async () => (await judge.reassignments()).length === 0);
const planFlag = (...partitions: object[]) => `--reassignment-json-file ${file({ version: 1, partitions })}`;
const moveFlag = (topic: string, replicas: number[], log_dirs?: string[]) =>
  planFlag({ topic, partition: 0, replicas, log_dirs });

async function newTopic(assignment: number[][], configs = {}): Promise<string> {
  const name = freshName('t');
  await judge.createTopic(name, { assignment, configs });
  return name;
}

/** Its partition 0 takes well over a minute to copy at 1,000 bytes a second, as one fetch passes every 11 s. */
async function bigTopic(assignment: number[][], configs = {}): Promise<string> {
  const name = await newTopic(assignment, configs);
  await judge.produce(
    name,
    Array.from({ length: 14 }, () => ({ partition: 0, value: 'x'.repeat(700_000) })),
  );
  return name;
}

async function placed(topic: string, replicas: number[]): Promise<void> {
  await judge.reassign([{ topic, partition: 0, replicas }]);
  await idle();
  await eventually(async () => expect((await judge.assignment(topic))[0]).toEqual(replicas));
}

/** The throttle settings of a topic and of each running broker. */
async function throttles(topic: string) {
  const brokers = cluster.brokers.filter(({ running }) => running);
  const settings = await Promise.all([judge.topicConfigs(topic), ...brokers.map(({ id }) => judge.brokerConfigs(id))]);
  const entries = settings.map((each) => Object.entries(each).filter(([key]) => /throttled|alter\.log/.test(key)));
  const named = entries.map((each, at) => [brokers[at - 1]?.id ?? 'topic', Object.fromEntries(each)] as const);
  return Object.fromEntries(named.filter(([, values]) => Object.keys(values).length > 0));
}
const expectThrottles = (topic: string, wanted: object) =>
  eventually(async () => expect(await throttles(topic)).toEqual(wanted), { timeoutMs: 10_000 });
const rates = (rate: number) => ({ [LEADER_RATE]: String(rate), [FOLLOWER_RATE]: String(rate) });

describe('topics', () => {
  const gone = (name: string) => eventually(async () => !(await judge.topics()).includes(name));

  test('creates, grows and deletes a topic', async () => {
    const settings = '--config retention.ms=5000000 --config cleanup.policy=compact,delete';
    const create = `--create --topic my.orders --replica-assignment 1:2,2:3 ${settings}`;
    const undo = () => eventually(() => judge.deleteTopics('my.orders'));
    expect((await topics.inTurn(create, undo)).stdout).toContain('Created topic my.orders.');
    await eventually(() => judge.endOffsets('my.orders'));
    expect(await judge.topicConfigs('my.orders')).toEqual({
      'retention.ms': '5000000',
      'cleanup.policy': 'compact,delete',
    });

    const silent = { code: 0, stdout: '', stderr: '' };
    const grow = '--alter --topic my.orders --partitions 3 --replica-assignment 1:2,2:3,4:1';
    expect(await topics.ours(grow)).toMatchObject(silent);
    await eventually(async () => expect((await judge.assignment('my.orders')).join(' ')).toBe('1,2 2,3 4,1'));
    expect(await topics.ours('--delete --topic my\\..*')).toMatchObject(silent);
    await gone('my.orders');
  });

  test('lists and describes byte for byte', async () => {
    const configs = { 'segment.ms': 100_000_000, 'max.message.bytes': 100_000, 'cleanup.policy': 'compact' };
    const names = ['orders', 'payments', 'audit.v1', 'node_log', '__proto__', 'zeta'];
    await judge.createTopics(names.map((name) => ({ name, partitions: 3, replicas: 2, configs })));
    await judge.commitOffsets('readers', [{ topic: 'orders', partition: 0, offset: 0 }]);
    const { id } = await judge.describeTopic('orders');
    const [listed, described] = await all(
      [
        '--list',
        '--describe --partition-size-limit-per-response 2',
        '-list --exclude-internal --topic (?!audit).*[st]',
        '--describe --topic orders,zeta* --topics-with-overrides',
        `--describe --topic-id ${id}`,
      ],
      topics.both,
    );
    expect(listed!.stdout).toContain('__consumer_offsets\n__proto__\naudit.v1\n');
    expect(described!.stdout.match(/\tPartition: /g)).toHaveLength(20);
  });

  test("fails, or does nothing, in Kafka's words", async () => {
    const topic = await newTopic([[1], [2]]);
    const said = await all(
      [
        `--create --topic ${topic} --if-not-exists`,
        '--delete --topic nope --if-exists',
        `--create --topic ${topic}`,
        '--create --topic new --config retention.ms=soon',
        '--create --topic new --replica-assignment 1:2,1',
        `--alter --topic ${topic} --partitions 2`,
        '--describe --topic nope',
        `--alter --topic ${topic} --partitions 3 --replication-factor 2`,
        '--list --describe',
      ],
      topics.both,
    );
    expect(said.map(({ code }) => code)).toEqual([0, 0, 1, 1, 1, 1, 1, 1, 1]);
  });
});

describe('leader-election', () => {
  test('elects, and tells what was right already and what is missing', async () => {
    const topic = await newTopic([
      [1, 2],
      [2, 3],
      [3, 1],
    ]);
    const unseat = async () => {
      const { leader } = (await judge.describeTopic(topic)).partitions[0]!;
      await placed(topic, [3 - leader!, leader!]);
    };
    const led = (broker: number) =>
      eventually(async () => (await judge.describeTopic(topic)).partitions[0]!.leader === broker);
    await unseat();
    const undo = () => led(2).then(unseat);
    const elected = await election.inTurn('--election-type preferred --all-topic-partitions', undo);
    expect(elected.stdout).toBe(`Successfully completed leader election (PREFERRED) for partitions ${topic}-0\n`);
    await led(1);

    const some = file({ partitions: [0, 1, 2, 7].map((partition) => ({ topic, partition })) });
    const said = await all(
      [
        `--election-type PREFERRED --path-to-json-file ${some}`,
        `--election-type unclean --topic ${topic} --partition 0 --admin.config ${file('')}`,
        `--election-type preferred --topic ${topic}`,
      ],
      election.both,
    );
    expect(said.map(({ code }) => code)).toEqual([1, 0, 1]);
    expect(said[0]!.stderr).toMatch(/^1 replica\(s\) could not be elected\n/);
  });
});

describe('reassign-partitions', () => {
  test("proposes the least movement, which Kafka's script verifies once it is executed", async () => {
    const before = [1, 2, 3, 1, 2, 3].map((id) => [id, (id % 3) + 1]);
    const topic = await newTopic(before);
    const generate = `--generate --topics-to-move-json-file ${file({ topics: [{ topic }] })} --broker-list 1,2,3,4`;
    const [theirs, ours] = await Promise.all([reassign.kafkas(generate), reassign.ours(generate)]);
    const lines = ours.stdout.split('\n');
    expect(ours).toMatchObject({ code: 0, stderr: '' });
    expect(lines.with(4, '')).toEqual(theirs.stdout.split('\n').with(4, ''));
    const after: number[][] = JSON.parse(lines[4]!).partitions.map((each: any) => each.replicas);
    expect(
      after
        .flat()
        .toSorted((a, b) => a - b)
        .join(''),
    ).toBe('111222333444');
    expect(after.flatMap((replicas, at) => replicas.filter((id) => !before[at]!.includes(id)))).toEqual([4, 4, 4]);

    const plan = `--reassignment-json-file ${file(lines[4]!)}`;
    expect(await reassign.ours(`--execute ${plan}`)).toMatchObject({ code: 0, stderr: '' });
    await idle();
    await eventually(async () => expect(await judge.assignment(topic)).toEqual(after));
    expect((await reassign.both(`--verify ${plan}`)).stdout.match(/is completed/g)).toHaveLength(6);
    expect(await judge.topics()).not.toContain('_kferry-moves');
  });

  test("throttles, lists and cancels as Kafka's script does, and each clears the other's throttles", async () => {
    const topic = await bigTopic([[1, 2]]);
    const plan = moveFlag(topic, [3, 2]);
    const throttled = {
      topic: { [LEADER_LIST]: '0:1,0:2', [FOLLOWER_LIST]: '0:3' },
      1: rates(1000),
      2: rates(1000),
      3: rates(1000),
    };
    let cancelled = {};
    await reassign.inTurn(`--execute --throttle 1000 ${plan}`, async () => {
      await expectThrottles(topic, throttled);
      cancelled = result(await reassign.ours(`--cancel ${plan}`));
      await expectThrottles(topic, {});
      await placed(topic, [1, 2]);
    });
    await expectThrottles(topic, throttled);

    const controllers = cluster.controllers.map(
      (node) => `--list --bootstrap-controller ${node.addressOf('CONTROLLER')}`,
    );
    const [listed] = await all(['--list', ...controllers, `--verify ${plan}`, `--execute ${plan}`], reassign.both);
    expect(listed!.stdout).toContain(`${topic}-0: replicas: 3,2,1. adding: 3. removing: 1.`);
    expect((await topics.both(`--describe --topic ${topic}`)).stdout).toContain('Adding Replicas: 3');
    expect((await topics.both('--describe --under-replicated-partitions')).stdout).toBe('');
    expect(result(await reassign.kafkas(`--cancel ${plan}`))).toEqual(cancelled);

    // What an operator sets after that is theirs, though our record still says that there was nothing.
    await expectThrottles(topic, {});
    await judge.alterBrokerConfigs(1, { [LEADER_RATE]: 777 });
    await reassign.ours(`--cancel ${plan}`);
    await expectThrottles(topic, { 1: { [LEADER_RATE]: '777' } });
    await judge.alterBrokerConfigs(1, { [LEADER_RATE]: null });
  });

  test("gives an operator's throttles back, after a change of rate and however often it verifies", async () => {
    const topic = await bigTopic(
      [
        [1, 2],
        [2, 1],
      ],
      { [LEADER_LIST]: '1:2' },
    );
    await judge.alterBrokerConfigs(1, { [LEADER_RATE]: 5_000_000 });
    await judge.alterBrokerConfigs(4, { [FOLLOWER_RATE]: 6_000_000 });
    const before = await throttles(topic);
    const plan = moveFlag(topic, [1, 2, 3]);
    expect((await reassign.ours(`--execute --throttle 1000 ${plan}`)).code).toBe(0);
    await eventually(async () => expect((await throttles(topic))[1]).toEqual(rates(1000)));
    expect((await reassign.ours(`--execute --additional --throttle 900000000 ${plan}`)).code).toBe(0);
    await idle();

    expect((await reassign.ours(`--verify --preserve-throttles ${plan}`)).stdout).not.toContain('Clearing');
    expect((await throttles(topic))[1]).toEqual(rates(900_000_000));
    for (let time = 0; time < 2; time++) {
      const { code, stderr } = await reassign.ours(`--verify ${plan}`);
      expect([code, stderr]).toEqual([0, expect.stringContaining(`Kept on broker 1`)]);
      await expectThrottles(topic, before);
    }
    await judge.alterBrokerConfigs(1, { [LEADER_RATE]: null });
    await judge.alterBrokerConfigs(4, { [FOLLOWER_RATE]: null });
  });

  test('keeps the throttle of another move when one is cancelled, and ends a rollback made mid-move', async () => {
    const [first, second] = await Promise.all([bigTopic([[1, 2]]), bigTopic([[1]])]);
    const plans = [moveFlag(first, [3, 2]), moveFlag(second, [4])];
    for (const plan of plans)
      expect((await reassign.ours(`--execute --additional --throttle 1000 ${plan}`)).code).toBe(0);
    expect((await reassign.ours(`--cancel ${plans[1]}`)).stdout).toContain(`reassignment for: ${second}-0\n`);
    await expectThrottles(second, { 1: rates(1000), 2: rates(1000), 3: rates(1000) });
    expect((await throttles(first)).topic).toEqual({ [LEADER_LIST]: '0:1,0:2', [FOLLOWER_LIST]: '0:3' });

    const back = moveFlag(first, [1, 2]);
    expect((await reassign.ours(`--execute --additional ${back}`)).code).toBe(0);
    expect(await judge.reassignments()).toEqual([]);
    expect(await reassign.ours(`--verify ${back}`)).toMatchObject({ code: 0, stderr: '' });
    await expectThrottles(first, {});
  });

  test('cancels through a controller', async () => {
    const topic = await bigTopic([[1, 2]]);
    const plan = moveFlag(topic, [1, 2, 3]);
    const start = async () => {
      await expectThrottles(topic, {});
      await reassign.kafkas(`--execute --throttle 1000 ${plan}`);
    };
    await start();
    const cancel = `--cancel ${plan} --bootstrap-controller ${cluster.node(1001).addressOf('CONTROLLER')}`;
    expect((await reassign.inTurn(cancel, start)).stdout).toContain('Successfully cancelled');
    expect(await judge.reassignments()).toEqual([]);
    await expectThrottles(topic, {});
  });

  test('moves a replica between disks under a throttle, and cancels that', async () => {
    const topic = await bigTopic([[2]]);
    const dirsOf = async () =>
      (await judge.replicaSizes()).filter((each) => each.topic === topic).map(({ dir }) => dir);
    const [home] = await dirsOf();
    const other = cluster.node(2).logDirs.find((dir) => dir !== home)!;
    const plan = moveFlag(topic, [2], [other]);
    const execute = `--execute --replica-alter-log-dirs-throttle 1000 ${plan}`;
    let cancelled = {};
    await reassign.inTurn(execute, async () => {
      cancelled = result(await reassign.kafkas(`--cancel ${plan}`));
      await expectThrottles(topic, {});
    });
    await expectThrottles(topic, { 2: { [DIR_RATE]: '1000' } });
    expect((await reassign.both(`--verify ${plan}`)).stdout).toContain(`replica ${topic}-0-2 is still in progress`);
    expect(result(await reassign.ours(`--cancel ${plan}`))).toEqual(cancelled);
    await expectThrottles(topic, {});
    expect((await reassign.both(`--verify ${plan}`)).stdout).toContain('is not being moved');

    const wanted = cluster.node(3).logDirs[1]!;
    expect((await reassign.ours(`--execute ${moveFlag(topic, [3], [wanted])}`)).code).toBe(0);
    await idle();
    await eventually(async () => expect(await dirsOf()).toEqual([wanted]));
  });

  test("refuses in Kafka's words", async () => {
    const topic = await newTopic([[1, 2]]);
    const said = await all(
      [
        `--execute ${moveFlag(topic, [1, 1, 2])}`,
        `--execute ${moveFlag(topic, [1, 9])}`,
        `--execute ${moveFlag('nope', [1])}`,
        `--execute ${planFlag({ topic, partition: 1, replicas: [1] })}`,
        `--execute ${moveFlag(topic, [1, 2, 3])} --disallow-replication-factor-change`,
        `--generate --topics-to-move-json-file ${file({ topics: [{ topic }] })} --broker-list 1`,
        '--list --throttle 5',
      ],
      reassign.both,
    );
    expect(said.map(({ code }) => code)).toEqual(said.map(() => 1));
  });

  test('refuses a plan for another cluster, whatever the action', async () => {
    const partitions = [{ topic: await newTopic([[1]]), partition: 0, replicas: [1] }];
    const plan = `--reassignment-json-file ${file({ version: 1, clusterId: 'another', partitions })}`;
    for (const said of await all(['--execute', '--verify', '--cancel'], (action) =>
      reassign.ours(`${action} ${plan}`),
    )) {
      expect(said).toMatchObject({ code: 1, stdout: expect.stringContaining('was made for cluster another') });
    }
  });

  test('changes nothing when part of a plan is refused, and verify then exits 1', async () => {
    const topic = await newTopic([[1], [2]]);
    const withSecond = (second: object) =>
      planFlag({ topic, partition: 0, replicas: [3] }, { topic, partition: 1, ...second });
    const resident = await newTopic([[4]]);
    await judge.alterBrokerConfigs(4, { 'cordoned.log.dirs': '*' });
    const cordoned = `--execute ${planFlag({ topic, partition: 1, replicas: [2, 4] })}`;
    await eventually(async () =>
      (
        await reassign.kafkas(`--execute ${planFlag({ topic: resident, partition: 0, replicas: [4] })}`)
      ).stdout.includes('cordoned'),
    );
    await reassign.both(cordoned);
    const plans = [withSecond({ replicas: [4] }), withSecond({ replicas: [2], log_dirs: ['/nowhere'] })];
    for (const said of await all(plans, (plan) => reassign.ours(`--execute --throttle 1000 ${plan}`)))
      expect(said.code).toBe(1);
    await judge.alterBrokerConfigs(4, { 'cordoned.log.dirs': null });
    expect([await judge.assignment(topic), await judge.reassignments(), await throttles(topic)]).toEqual([
      [[1], [2]],
      [],
      {},
    ]);

    const [theirs, ours] = await Promise.all([
      reassign.kafkas(`--verify ${plans[0]}`),
      reassign.ours(`--verify ${plans[0]}`),
    ]);
    expect([theirs.code, ours.code, ours.stdout]).toEqual([0, 1, theirs.stdout]);
  });

  test('turns the other partitions back when the controller refuses one', async () => {
    const topic = await newTopic([
      [1, 2],
      [1, 2],
      [1, 2],
    ]);
    const targets = [[2, 1], [3], [9]].map((replicas, partition) => ({ topic, partition, replicas }));
    using client = await connect({ name: 'test', bootstrap: cluster.bootstrap });
    const refusals = await startMoves(client, await readLayout(client, targets), targets);
    expect([...refusals.keys()]).toEqual([`${topic}-2`]);
    await idle();
    await eventually(async () =>
      expect(await judge.assignment(topic)).toEqual([
        [1, 2],
        [1, 2],
        [1, 2],
      ]),
    );
  });

  test('throttles without its state topic, unless that would lose a setting', async () => {
    const topic = await newTopic([[1]]);
    await reassign.ours(`--execute --throttle 900000000 ${moveFlag(topic, [2])}`);
    await idle();
    await judge.alterTopicConfigs('_kferry-moves', { 'max.message.bytes': 10 });
    expect((await reassign.ours(`--verify ${moveFlag(topic, [2])}`)).code).toBe(0);
    await expectThrottles(topic, {});
    await judge.alterBrokerConfigs(3, { [LEADER_RATE]: 777 });
    const refused = await reassign.ours(`--execute --throttle 900000000 ${moveFlag(topic, [3])}`);
    expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining(`overwrite ${LEADER_RATE} of broker 3`) });

    const plan = moveFlag(topic, [1]);
    expect((await reassign.ours(`--execute --throttle 900000000 ${plan}`)).code).toBe(0);
    await eventually(async () => expect((await throttles(topic))[1]).toEqual(rates(900_000_000)));
    await idle();
    expect((await reassign.ours(`--verify ${plan}`)).code).toBe(0);
    await expectThrottles(topic, { 3: { [LEADER_RATE]: '777' } });
    await judge.alterBrokerConfigs(3, { [LEADER_RATE]: null });
    await judge.alterTopicConfigs('_kferry-moves', { 'max.message.bytes': null });
  });

  test.skipIf(!hasSamples)('takes a plan saved on Windows as a clean one', async () => {
    const saved = `--reassignment-json-file ${samplePath('as-saved', 'plan-from-windows.json')}`;
    const [ours, clean] = await Promise.all([
      reassign.ours(`--verify ${saved}`),
      reassign.ours(`--verify ${moveFlag('node_log', [0, 1, 2])}`),
    ]);
    expect(ours).toEqual(clean);
    expect(ours.stdout).toContain('rather than 0,1,2.');
  });
});

test("with a broker down, the filters and elections read as Kafka's, and a throttled move takes its replicas", async () => {
  const lone = await newTopic([[4]]);
  const topic = await newTopic([[4, 1, 2]], { 'min.insync.replicas': 2 });
  await cluster.node(4).stop();
  await eventually(async () => (await judge.brokers()).length === 3);
  const filters = ['under-replicated', 'unavailable', 'under-min-isr', 'at-min-isr'];
  const said = await all(filters, (filter) =>
    topics.both(`--describe --topic ${lone}|${topic} --${filter}-partitions`),
  );
  expect(said.map(({ stdout }) => [lone, topic].filter((name) => stdout.includes(name)))).toEqual([
    [lone, topic],
    [lone],
    [lone],
    [topic],
  ]);
  expect((await election.both(`--election-type preferred --topic ${topic} --partition 0`)).code).toBe(1);
  expect((await election.both(`--election-type unclean --topic ${lone} --partition 0`)).code).toBe(1);

  const plan = moveFlag(topic, [3, 1, 2]);
  const started = await reassign.ours(`--execute --throttle 1000000 ${plan}`);
  expect(started).toMatchObject({ code: 0, stderr: 'Not throttled, being down: broker 4.\n' });
  await idle();
  expect(await reassign.ours(`--verify ${plan}`)).toMatchObject({ code: 0, stderr: '' });
  await expectThrottles(topic, {});
});
