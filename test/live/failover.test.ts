import { statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/config/connect.ts';
import { replaceCommits } from '../../src/failover/groups/commit.ts';
import { GroupStatusReader } from '../../src/failover/groups/sync-state.ts';
import { commitOffsets } from '../../src/kafka/group-commit.ts';
import { journalName } from '../../src/mirror/stored.ts';
import { bootClusters, eventually, freshName, kferry, type TestCluster } from '../support/index.ts';
import { hop, range, scene } from './failover/scene.ts';

const { a, b, c, sandbox } = await bootClusters({ a: { killable: true }, b: {}, c: { version: '3.9.1' } });
const make = (mirror: object = { from: 'a', to: 'b' }, more?: object) =>
  scene({ a, b, c }, sandbox.folder, mirror, more);
const AB = hop('a', 'b');
const BA = hop('b', 'a');
const COMPACT = { 'cleanup.policy': 'compact', 'segment.ms': 100, 'min.cleanable.dirty.ratio': 0.01 };

async function statusOf(mirror: string) {
  using source = await connect({ name: 'a', bootstrap: a.bootstrap });
  using target = await connect({ name: 'b', bootstrap: b.bootstrap });
  return await new GroupStatusReader(target).read(journalName(mirror, source.id));
}

const numbersOn = async (cluster: TestCluster, topic: string) =>
  (await cluster.judge.consumeNumbers(topic, { isolation: 'read_committed' })).flatMap(({ numbers }) => numbers);
const sorted = (numbers: Iterable<number>) => [...numbers].sort((x, y) => x - y);

/** Reads all that the group has left, as a Java consumer, and gives the records' numbers. */
async function readRest(cluster: TestCluster, group: string, topic: string) {
  await using member = await cluster.judge.joinGroup(group, [topic]);
  await eventually(async () => {
    const commits = await cluster.judge.groupOffsets(group);
    expect(commits.map(({ offset }) => offset)).toEqual(await cluster.judge.endOffsets(topic));
  });
  return (await member.leave()).map(({ number }) => number);
}

async function untilCompacted(cluster: TestCluster, topic: string, below: number) {
  await eventually(
    async () => {
      await cluster.judge.produce(topic, [{ key: 'roll', value: 'roll' }]);
      return (await cluster.judge.digest(topic))[0]!.count < below;
    },
    { everyMs: 500 },
  );
}

describe.concurrent('group sync', () => {
  test('gives exactly the next record, at 0, half way, at the end and far back in a map of many runs', async () => {
    const { topic, catchUp, commit, offsets, json } = make();
    await a.judge.createTopic(topic);
    await b.judge.createTopic(topic);
    await b.judge.produce(
      topic,
      range(7).map(() => ({ value: 'there before' })),
    );
    // Equal and unordered timestamps must make no difference.
    await a.judge.produceNumbered(topic, 900, { perTransaction: 3, abortEvery: 5 });
    await a.judge.produce(
      topic,
      [5000, 5000, 0].map((ageMs) => ({ value: 'x', timestamp: Date.now() - ageMs })),
    );
    const [source] = await a.judge.consumeNumbers(topic, { isolation: 'read_committed' });
    await catchUp();

    const end = (await a.judge.endOffsets(topic))[0]!;
    const commits = [0, 50, 17, 601, end - 2, end];
    for (const offset of commits) await commit(a, offset, `${topic}-${offset}`);
    await catchUp();
    const records = await a.judge.consume(topic, { isolation: 'read_committed' });
    const expected = (offset: number) => 7 + records.filter((record) => record.offset < offset).length;
    expect(source!.offsets.length).toBeGreaterThan(600);
    for (const offset of commits) expect(await offsets(b, `${topic}-${offset}`)).toEqual([expected(offset)]);

    const single = await json('translate', ...AB, ...range(end + 1).map((offset) => `${topic}:0:${offset}`));
    expect(single.offsets.map(({ offset }) => offset)).toEqual(range(end + 1).map(expected));
    const back = await json('translate', ...BA, `${topic}:0:${expected(601)}`);
    expect(back.offsets[0].offset).toBe(records.find(({ offset }) => offset >= 601)!.offset);
    const { groups } = await json('translate', ...AB, '--group', `${topic}-50`);
    expect(groups).toMatchObject([{ partitions: [{ sourceOffset: 50, offset: expected(50), rereads: 0 }] }]);
  });

  test('never commits past the end of a target whose source was emptied by retention', async () => {
    const { topic, catchUp, commit, offsets } = make();
    await a.judge.createTopic(topic);
    await a.judge.produceNumbered(topic, 100);
    await commit(a, 100);
    await a.judge.deleteRecords(topic, 0, 100);
    await catchUp();
    expect(await offsets(b)).toEqual([0]);
  });

  test("follows a rewind, spares live groups and groups' own commits, and lists each with its reason", async () => {
    const { topic, start, commit, offsets, untilOffsets, group } = make();
    const [classic, modern, own, elsewhere] = ['classic', 'modern', 'own', 'elsewhere'].map(
      (name) => `${topic}-${name}`,
    ) as string[];
    const other = freshName();
    await a.judge.createTopics([{ name: topic }, { name: other }]);
    await a.judge.produceNumbered(topic, 100);
    await a.judge.commitOffsets(elsewhere!, [{ topic: other, partition: 0, offset: 0 }]);
    await a.judge.consumeAsGroup(modern!, [topic], 50, { protocol: 'consumer' });
    for (const name of [group, classic, own]) await commit(a, 50, name);
    await using _mirror = start();
    for (const name of [group, classic, modern, own]) await untilOffsets(b, [50], name);

    await commit(b, 10, own);
    await using one = await b.judge.joinGroup(classic!, [topic], { commit: false });
    await using two = await b.judge.joinGroup(modern!, [topic], { commit: false, protocol: 'consumer' });
    await eventually(async () => (await one.progress()).count === 50 && (await two.progress()).count === 50);
    for (const name of [classic, modern, own, group]) await commit(a, 20, name);
    await untilOffsets(b, [20]);
    await eventually(
      async () => {
        const { sync } = await statusOf(topic);
        expect(sync!.untranslated.map(({ group, code }) => [group, code])).toEqual([
          [classic, 'in-use'],
          [elsewhere, 'not-copied'],
          [modern, 'in-use'],
          [own, 'own-commit'],
        ]);
      },
      { everyMs: 500 },
    );
    expect(await Promise.all([classic, modern, own].map((name) => offsets(b, name)))).toEqual([[50], [50], [10]]);
    await two.leave();
    await untilOffsets(b, [20], modern);
  });

  test('does not rewind a group that has committed on the target since it was last looked at', async () => {
    const { topic, group, commit, offsets } = make();
    await b.judge.createTopic(topic);
    await commit(b, 9);
    using target = await connect({ name: 'b', bootstrap: b.bootstrap });
    const decidedBefore = [{ topic, partition: 0, offset: 3, metadata: '', replaces: undefined }];
    expect(await replaceCommits(target, new Map([[group, decidedBefore]]), {})).toEqual(new Map([[group, 'changed']]));
    expect(await offsets(b)).toEqual([9]);
  });

  test('translates every one of 4,000 groups', async () => {
    const { topic, catchUp } = make({ from: 'c', to: 'b' });
    await c.judge.createTopic(topic);
    await c.judge.produceNumbered(topic, 4000);
    using source = await connect({ name: 'c', bootstrap: c.bootstrap });
    await commitOffsets(
      source,
      new Map(range(4000).map((offset) => [`${topic}-${offset}`, [{ topic, partition: 0, offset, metadata: '' }]])),
    );
    await catchUp();
    expect((await b.judge.groups()).filter((name) => name.startsWith(topic))).toHaveLength(4000);
    for (const offset of [0, 2054, 3999])
      expect(await b.judge.groupOffsets(`${topic}-${offset}`)).toMatchObject([{ offset }]);
  });

  test('is exact across a filter, and leaves no trace of a group whose topic must stay', async () => {
    const secret = freshName('secret');
    const mirror = { from: 'a', to: 'b', groups: ['kept-.*'], filters: [{ keep: { key: 'yes' } }] };
    const { topic, catchUp, commit, offsets, run } = make(mirror, {
      residency: [{ topics: [`.*-${secret}`], stay_in: ['a'] }],
    });
    await a.judge.createTopics([{ name: topic }, { name: `${topic}-${secret}` }]);
    await a.judge.produce(
      topic,
      range(10).map((n) => ({ key: n % 2 ? 'yes' : 'no', value: String(n) })),
    );
    await commit(a, 6, `kept-${topic}`);
    await a.judge.commitOffsets(`kept-${secret}`, [{ topic: `${topic}-${secret}`, partition: 0, offset: 0 }]);
    await catchUp();
    expect(await offsets(b, `kept-${topic}`)).toEqual([3]);
    expect(await b.judge.groups()).not.toContain(`kept-${secret}`);
    expect(JSON.stringify(await b.judge.consume('_kferry-groups'))).not.toContain(secret);
    expect((await run('verify')).stdout).toContain('no difference in 5 records');
  });

  test('does not skip the records of a site that has left a mesh', async () => {
    const { topic, catchUp, run, json, write } = make({ between: ['a', 'b', 'c'] });
    await Promise.all([a, b, c].map(({ judge }) => judge.createTopic(topic)));
    for (const site of [c, b]) {
      await write(site, `from ${site.name}`);
      await catchUp();
    }
    await run('retire', '--from', 'c', '--yes');
    const translated = await json('translate', ...AB, `${topic}:0:0`, `${topic}:0:1`);
    expect(translated.offsets.map(({ offset }) => offset)).toEqual([0, 1]);
  });

  test('in a ring, every cluster gets the highest offset that skips nothing', async () => {
    const { topic, start, commit, write, values, untilOffsets, run } = make({ ring: ['a', 'b', 'c'] });
    const sites = Object.entries({ a, b, c });
    for (const [name, site] of sites) {
      await site.judge.createTopic(topic);
      await write(site, `${name}1`, `${name}2`);
    }
    await using _mirror = start();
    const untilAll = (count: number) =>
      eventually(async () =>
        (await Promise.all([a, b, c].map((site) => values(site)))).every(({ length }) => length === count),
      );
    await untilAll(6);
    await Promise.all(sites.map(([name, site]) => write(site, `${name}3`)));
    await untilAll(9);
    for (const offset of [5, 7]) {
      await commit(a, offset);
      const read = (await values(a)).slice(0, offset);
      for (const site of [b, c])
        await untilOffsets(site, [(await values(site)).findIndex((value) => !read.includes(value))]);
    }
    expect((await run('verify')).stdout.match(/no difference/g)).toHaveLength(3);
  });
});

describe.concurrent('verify', () => {
  test("passes compaction and lag, and reports the target's extra and lost records", async () => {
    const { topic, catchUp, attempt, json } = make();
    const table = `${topic}-table`;
    await a.judge.createTopic(topic, { partitions: 3 });
    await a.judge.createTopic(table, { configs: { 'cleanup.policy': 'compact' } });
    await a.judge.produceNumbered(topic, 3000, { codec: 'lz4', perTransaction: 100, abortEvery: 4 });
    await a.judge.produceNumbered(table, 500, { keys: 10 });
    await catchUp();
    await a.judge.produceNumbered(topic, 30);
    await b.judge.alterTopicConfigs(table, COMPACT);
    await untilCompacted(b, table, 100);
    const [flow] = (await json('verify', '--ignore-local')).flows;
    expect(flow).toMatchObject({ partitions: 4, lag: 30, differences: [] });

    const [extraAt] = await b.judge.produce(topic, [{ partition: 1, value: 'stray' }]);
    await b.judge.deleteRecords(topic, 2, 5);
    const { code, stdout } = await attempt('verify', '--topics', topic, '-o', 'json');
    expect(code).toBe(3);
    expect(JSON.parse(stdout).flows[0].differences).toEqual([
      { topic, partition: 1, kind: 'extra', targetOffset: extraAt },
      { topic, partition: 2, kind: 'missing', sourceOffset: 0, targetOffset: 0 },
    ]);
  });

  test('catches one changed, missing, extra or reordered record, whatever the batching and compression', async () => {
    const topic = freshName();
    const records = range(40).map((n) => ({ key: `k${n}`, value: `v${n}`, timestamp: Date.now() }));
    const copies = [
      records,
      records.with(17, { ...records[17]!, value: 'other' }),
      records.slice(0, -1),
      [...records, records[0]!],
      records.with(8, records[9]!).with(9, records[8]!),
    ];
    for (const site of [a, b]) await site.judge.createTopic(topic, { partitions: copies.length });
    const spread = (lists: (typeof records)[]) =>
      lists.flatMap((list, partition) => list.map((record) => ({ ...record, partition })));
    await a.judge.produce(topic, spread(copies.map(() => records)), { codec: 'zstd' });
    await b.judge.produce(topic, spread(copies), { codec: 'gzip', batchEach: true });
    const { code, stdout } = await kferry(['verify', ...hop(a.bootstrap, b.bootstrap), '--topics', topic]);
    expect(code).toBe(3);
    expect(
      stdout
        .split('\n')
        .slice(2, -1)
        .map((line) => line.replace(topic, '').split(/\s+/).slice(0, 3).join(' ')),
    ).toEqual(['-1 17 17', '-2 39 missing', '-3 40 extra:', '-4 8 8']);
  });
});

// Each failover waits out two leases and each failback runs a mirror, which on a busy machine adds up.
describe.concurrent('failover and failback', { timeout: 400_000 }, () => {
  test.for([
    ['active-passive', { from: 'a', to: 'b' }, [a, b]],
    ['a mesh of 3', { between: ['a', 'b', 'c'] }, [a, b, c]],
  ] as const)('three times under writes, in %s, skip nothing and copy nothing twice', async ([, shape, sites]) => {
    const { topic, group, start, run, blind, offsets } = make(shape);
    await a.judge.createTopic(topic, { partitions: 2 });
    const written: number[] = [];
    const read = new Set<number>();
    let producers = 0;
    const produce = async (site: TestCluster) => {
      const producer = await site.judge.startProducer(topic, { first: 1e6 * producers++, perSecond: 20 });
      await eventually(async () => (await producer.acked()) > 20);
      return async () => void written.push(...(await producer.stop()).acked);
    };
    const consume = async (site: TestCluster) => {
      for (const { number } of await site.judge.consumeAsGroup(group, [topic], 15)) read.add(number);
    };

    let mirror = start();
    await eventually(() => sites.at(-1)!.judge.endOffsets(topic));
    const stopThird = sites[2] && (await produce(sites[2]));
    for (let round = 0; round < 3; round++) {
      const stopFirst = await produce(a);
      await consume(a);
      await eventually(async () => (await offsets(b)).length > 0);
      // The first round loses the mirror with its source, so records are stranded, and promises are left open.
      if (round === 0) await mirror.kill();
      await blind('failover', 'a', 'b', '--yes');
      await stopFirst();
      const stopSecond = await produce(b);
      await consume(b);
      if (round === 0) mirror = start();
      const failback = start('failback', ...BA, '--yes');
      await failback.waitFor('Committing', { timeoutMs: 150_000 });
      await stopSecond();
      expect((await failback.result).code, failback.stderr).toBe(0);
    }
    await stopThird?.();

    for (const site of sites)
      await eventually(async () => expect(sorted(await numbersOn(site, topic))).toEqual(sorted(written)), {
        everyMs: 500,
      });
    for (const number of await readRest(a, group, topic)) read.add(number);
    expect(sorted(read)).toEqual(sorted(written));
    await run('verify');
    await mirror.kill();
  });

  test('a drill changes nothing, a live group is refused, a second run undoes no progress, and a returned source raises the alarm', async () => {
    const { topic, group, start, catchUp, attempt, json, run, commit, write, values, offsets, blind } = make({
      from: 'a',
      to: 'b',
      rename: 'copy.{topic}',
    });
    const copy = `copy.${topic}`;
    await a.judge.createTopic(topic);
    await write(a, 'a1', 'a2', 'a3');
    await commit(a, 2, group, 'the application wrote this');
    await catchUp();
    await write(a, 'stranded');

    expect(await json('failover', ...AB, '--dry-run')).toMatchObject({
      done: false,
      stranded: [{ records: 1 }],
      groups: [{ group }],
    });
    expect(await attempt('failover', ...AB)).toMatchObject({ code: 4, stderr: expect.stringContaining('--yes') });
    {
      await using member = await b.judge.joinGroup(group, [copy], { commit: false });
      await eventually(async () => (await member.progress()).count === 1);
      expect(await attempt('failover', ...AB, '--yes')).toMatchObject({
        code: 4,
        stderr: expect.stringContaining(`members on b: ${group}`),
      });
    }
    await run('failover', ...AB, '--yes');
    expect(await b.judge.groupOffsets(group)).toMatchObject([
      { topic: copy, offset: 2, metadata: 'the application wrote this' },
    ]);
    expect((await blind('translate', 'a', 'b', `${topic}:0:4`)).offsets).toMatchObject([{ topic: copy, offset: 3 }]);

    await b.judge.produce(copy, [{ value: 'b1' }]);
    await b.judge.consumeAsGroup(group, [copy], 2);
    await run('failover', ...AB, '--yes');
    expect(await offsets(b)).toEqual([4]);

    await using mirror = start();
    await write(a, 'late');
    await mirror.waitFor(`Producers write to ${topic} on a`);
    await eventually(async () => expect((await statusOf(topic)).alarms).toMatchObject([{ topic, offset: 4 }]));
    expect(await values(b, copy)).toEqual(['a1', 'a2', 'a3', 'b1']);

    // With the records copied first, the group reads the stranded ones where it is, and rereads nothing.
    await run('failback', ...BA, '--copy-only', '--yes');
    await b.judge.consumeAsGroup(group, [copy], 2);
    expect(await json('failback', ...BA, '--yes')).toMatchObject({
      topics: [{ stranded: 0, fresh: 0 }],
      groups: [{ partitions: [{ offset: 6, rereads: 0 }] }],
    });
    await write(a, 'a4');
    await commit(a, 7);
    await eventually(async () => expect(await offsets(b)).toEqual([7]));
    expect(await values(a)).toEqual(['a1', 'a2', 'a3', 'stranded', 'late', 'b1', 'a4']);
    expect(await values(b, copy)).toEqual(['a1', 'a2', 'a3', 'b1', 'stranded', 'late', 'a4']);
    expect((await statusOf(topic)).alarms).toEqual([]);
  });

  test('failbacks of different mirrors that start together take turns, and each brings all of its records back', async () => {
    const scenes = [make(), make()];
    await Promise.all(
      scenes.map(async ({ topic, catchUp, run }) => {
        await a.judge.createTopic(topic, { partitions: 12 });
        await catchUp();
        await run('failover', ...AB, '--yes');
        await b.judge.produceNumbered(topic, 240);
      }),
    );
    await Promise.all(scenes.map(({ run }) => run('failback', ...BA, '--yes')));
    for (const { topic } of scenes) expect(sorted(await numbersOn(a, topic))).toEqual(range(240));
  });

  test("a compacted topic's stranded records are set aside once, even if failback is killed, and only chosen topics stop", async () => {
    const { topic, catchUp, start, run, attempt, commit, values, offsets } = make();
    const other = `${topic}-other`;
    await a.judge.createTopics([{ name: topic, configs: { 'cleanup.policy': 'compact' } }, { name: other }]);
    await a.judge.produce(topic, [{ key: 'k', value: 'old' }]);
    await commit(a, 1);
    await catchUp();
    await a.judge.produce(topic, [{ key: 'k', value: 'stranded' }]);
    await run('failover', ...AB, '--topics', topic, '--yes');
    await b.judge.produce(topic, [{ key: 'k', value: 'new' }]);
    await commit(b, 2);
    await a.judge.produce(other, [{ value: 'goes on' }]);
    expect((await attempt('mirror', '--until-caught-up')).code).toBe(1);
    expect(await values(b, other)).toEqual(['goes on']);

    await using killed = start('failback', ...BA, '--yes');
    await killed.waitFor('Copying new records', { timeoutMs: 150_000 });
    await killed.kill();
    await run('failback', ...BA, '--yes');
    expect(await values(b)).toEqual(['old', 'new']);
    expect(await values(b, `${topic}.stranded`)).toEqual(['stranded']);
    expect(await values(a)).toEqual(['old', 'stranded', 'new']);
    expect(await offsets(a)).toEqual([1]);
    await run('verify');
  });
});

describe.concurrent('cutover', () => {
  test('waits for clients to leave, refuses a bad copy, then completes the copy and moves the groups', async () => {
    const topic = freshName();
    const flags = [...hop(b.bootstrap, c.bootstrap), '--topics', topic];
    const cutover = (...more: string[]) => kferry(['cutover', ...flags, '--quiet-for', '500ms', '--yes', ...more]);
    await b.judge.createTopic(topic);
    await b.judge.produceNumbered(topic, 100, { perTransaction: 10 });
    expect((await kferry(['mirror', ...flags, '--until-caught-up'])).code).toBe(0);

    await using producer = await b.judge.startProducer(topic, { first: 100, perSecond: 50 });
    expect(await cutover()).toMatchObject({ code: 4, stderr: expect.stringContaining('Producers still write') });
    await producer.stop();
    await using member = await b.judge.joinGroup(topic, [topic], { limit: 55, isolation: 'read_committed' });
    await eventually(async () => (await member.progress()).count === 55);
    expect(await cutover()).toMatchObject({ code: 4, stderr: expect.stringContaining('members on') });
    await member.leave();

    await c.judge.deleteRecords(topic, 0, 1);
    expect(await cutover()).toMatchObject({ code: 3, stdout: expect.stringContaining('missing from') });
    expect(await c.judge.groupOffsets(topic)).toEqual([]);
    await b.judge.deleteRecords(topic, 0, 1);
    for (const _twice of range(2))
      expect(await cutover()).toMatchObject({
        code: 0,
        stdout: expect.stringContaining(`consumers at ${c.bootstrap}`),
      });
    expect(await c.judge.digest(topic)).toEqual(await b.judge.digest(topic, { isolation: 'read_committed' }));
    expect((await c.judge.consumeAsGroup(topic, [topic], 1))[0]!.number).toBe(55);
  });
});

test('with the source killed, Java consumers at any lag resume at exactly their next record, and a tail that it lost is announced', async () => {
  const { topic, start, json, attempt, run, write, values } = make();
  const [plain, transactional, compacted] = ['plain', 'transactional', 'compacted'].map(
    (kind) => `${topic}-${kind}`,
  ) as [string, string, string];
  await a.judge.createTopics([{ name: plain }, { name: transactional }, { name: compacted, configs: COMPACT }]);
  await Promise.all([
    a.judge.produceNumbered(plain, 1_000_100, { valueBytes: 16, codec: 'lz4' }),
    a.judge.produceNumbered(transactional, 20_000, { perTransaction: 200, abortEvery: 7 }),
    a.judge.produceNumbered(compacted, 20_000, { supersedeEvery: 3 }).then(() => untilCompacted(a, compacted, 15_000)),
  ]);
  await a.judge.deleteRecords(plain, 0, 37);
  await a.judge.createTopic(topic);
  await write(a, 'flushed');
  const segment = join(a.node(1).logDirs[0]!, `${topic}-0`, `${'0'.repeat(20)}.log`);
  const flushedBytes = statSync(segment).size;
  await write(a, 'in the page cache');
  const cases: { group: string; name: string; next: number }[] = [];
  for (const name of [plain, transactional, compacted]) {
    const end = (await a.judge.endOffsets(name))[0]!;
    for (const lag of [0, 50, 10_000, 1_000_000].filter((lag) => lag < end)) {
      const group = `${name}-${lag}`;
      const [ahead] = await a.judge.consumeNumbers(name, {
        from: end - lag,
        to: Math.min(end, end - lag + 500),
        isolation: 'read_committed',
      });
      await a.judge.commitOffsets(group, [{ topic: name, partition: 0, offset: end - lag }]);
      cases.push({ group, name, next: lag === 0 ? 5e6 : ahead!.numbers[0]! });
    }
  }
  await using mirror = start();
  await eventually(async () => expect((await b.judge.groupOffsets(`${plain}-0`))[0]!.offset).toBe(1_000_063));
  await eventually(async () => {
    const { stranded } = await json('failover', ...AB, '--dry-run');
    const { sync } = await statusOf(topic);
    return stranded.every(({ records }) => records === 0) && sync!.count === cases.length;
  });
  await a.node(1).kill();

  const result = await json('failover', ...AB, '--yes');
  expect(result).toMatchObject({ done: true, sourceAnswered: false, unmoved: [], stops: { length: 4 } });
  for (const name of [plain, transactional, compacted]) await b.judge.produceNumbered(name, 1, { first: 5e6, keys: 1 });
  const firsts = await Promise.all(cases.map(({ group, name }) => b.judge.consumeAsGroup(group, [name], 1)));
  expect(firsts.map(([record]) => record!.number)).toEqual(cases.map(({ next }) => next));

  await write(b, 'new');
  truncateSync(segment, flushedBytes);
  await a.node(1).start();
  await write(a, 'stranded');
  const failback = ['failback', ...BA, '--topics', topic, '--yes'] as const;
  expect(await attempt(...failback)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining(`${topic}-0 (offsets 1 to 1)`),
  });
  await run(...failback, '--accept-gap');
  expect(await values(a)).toEqual(['flushed', 'stranded', 'new']);
  expect(await values(b)).toEqual(['flushed', 'in the page cache', 'new', 'stranded']);
  expect(mirror.ended).toBe(false);
});
