import { randomBytes } from 'node:crypto';
import { openSync, readdirSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { connect } from '../../../src/config/connect.ts';
import { FlowState } from '../../../src/mirror/flow-state.ts';
import { journalName } from '../../../src/mirror/stored.ts';
import { bootClusters, eventually, freshName, kferry } from '../../support/index.ts';
import { route, texts } from './route.ts';

const { a, b, sandbox } = await bootClusters({ a: {}, b: {} });
const ab = route(a, b);

/** How many shards each live worker of a mirror holds, most first. */
async function shares(mirror: string): Promise<number[]> {
  using target = await connect({ name: 'b', bootstrap: b.bootstrap });
  const [state, journal] = [new FlowState(target), journalName(mirror, a.id)];
  await state.catchUp([journal]);
  const owners = state
    .shards(journal)
    .flatMap(({ last }) => (last && last.owner.quietMs === undefined ? last.owner.holder.id : []));
  return [...Map.groupBy(owners, (id) => id).values()].map((ids) => ids.length).sort((x, y) => y - x);
}

const untilShares = (mirror: string, wanted: number[]) =>
  eventually(async () => (await shares(mirror)).join() === wanted.join());

async function topicWith(name: string, records = 0, partitions = 12) {
  const topic = freshName(name);
  await a.judge.createTopic(topic, { partitions });
  if (records > 0) await a.judge.produceNumbered(topic, records);
  return topic;
}

describe.concurrent('workers', () => {
  test('share the work evenly, and take over from one that stops or freezes', async () => {
    const topic = await topicWith('shared');
    await using producer = await a.judge.startProducer(topic, { perSecond: 300 });
    await using pair = ab.start(topic, '--workers', '2');
    await using third = ab.start(topic);
    await untilShares(topic, [4, 4, 4]);
    third.signal('SIGSTOP');
    await untilShares(topic, [6, 6]);
    third.signal('SIGCONT');
    await untilShares(topic, [4, 4, 4]);
    expect((await pair.stop('SIGTERM')).code).toBe(0);
    await untilShares(topic, [12]);
    await producer.stop();
    await ab.untilCopied(topic);
  });

  test('of two mirrors both copy their own topics, and only one a topic that both name', async () => {
    const [mine, yours, ours] = await Promise.all(['mine', 'yours', 'ours'].map((name) => topicWith(name, 500, 2)));
    await using first = ab.start(`${mine}|${ours}`);
    await ab.untilCopied(ours);
    await using second = ab.start(`${yours}|${ours}`);
    await second.waitFor(new RegExp(`"level":"error".*${ours}`));
    await a.judge.produceNumbered(ours, 500, { first: 500 });
    await Promise.all([mine, yours, ours].map(ab.untilCopied));

    await first.stop();
    await a.judge.produceNumbered(ours, 500, { first: 1000 });
    await ab.untilCopied(ours);
  });

  test('go on while a changed config is rolled out one at a time', async () => {
    const [old, added] = await Promise.all(['old', 'added'].map((name) => topicWith(name, 500)));
    await using before = ab.start(old, '--name', old);
    await ab.untilCopied(old);
    await using after = ab.start(`${old}|${added}`, '--name', old);
    await untilShares(old, [6, 6]);
    await a.judge.produceNumbered(old, 500, { first: 500 });
    await ab.untilCopied(old);
    await after.waitFor('workers select different topics');
    await before.stop();
    await ab.untilCopied(added);
    expect(after.stderr).not.toContain('"level":"error"');
  });

  test('leave a retired topic alone, and a retired mirror leaves no journal', async () => {
    const [kept, retired] = await Promise.all(['kept', 'retired'].map((name) => topicWith(name, 10, 1)));
    const retire = async (...words: string[]) =>
      (await kferry(['retire', ...ab.clusters, '--name', kept, ...words])).code;
    await using mirror = ab.start(`${kept}|${retired}`, '--name', kept);
    await Promise.all([kept, retired].map(ab.untilCopied));
    expect([await retire(retired), await retire('--exclude', kept, '--yes')]).toEqual([4, 0]);
    await Promise.all([retired, kept].map((topic) => a.judge.produce(topic, texts('later'))));
    await ab.untilCopied(kept);
    await mirror.stop();
    expect(await b.judge.endOffsets(retired)).toEqual([10]);

    expect(await b.judge.topics()).toContain(journalName(kept, a.id));
    expect(await retire('--yes')).toBe(0);
    await eventually(async () => !(await b.judge.topics()).includes(journalName(kept, a.id)));
    expect(await b.judge.endOffsets(kept)).toEqual([11]);
  });

  test('stop at a batch that is corrupt on the disk of the source, and can skip it', async () => {
    const topic = await topicWith('corrupt', 0, 1);
    for (const value of ['first', randomBytes(50_000), 'last']) await a.judge.produce(topic, [{ value }]);
    const [{ dir }] = (await a.judge.replicaSizes()).filter((replica) => replica.topic === topic);
    expect(dir.startsWith(sandbox.folder)).toBe(true);
    const folder = join(dir, `${topic}-0`);
    writeSync(
      openSync(join(folder, readdirSync(folder).find((name) => name.endsWith('.log'))!), 'r+'),
      'bit rot',
      20_000,
    );

    const { code, stderr } = await ab.tryCatchUp(topic);
    expect({ code, stderr }).toMatchObject({ code: 1, stderr: expect.stringContaining('corrupt batch at offset 1') });
    await ab.recover(stderr, 'skip');
    await ab.catchUp(topic);
    expect(await ab.values(topic)).toEqual(['first', 'last']);
  });

  test('keep the offset map of many small transactions outside their cursor', async () => {
    const topic = await topicWith('mapped', 0, 1);
    await a.judge.produceNumbered(topic, 300, { perTransaction: 2, properties: { 'retry.backoff.ms': 2 } });
    await using _mirror = ab.start(topic);
    await ab.untilCopied(topic);
    await eventually(async () => (await b.judge.topics()).includes('_kferry-offsets'));
    const sourceOffset = (await a.judge.consumeNumbers(topic))[0].offsets[7];
    const { stdout, stderr } = await kferry(['translate', `${topic}:0:${sourceOffset}`, ...ab.clusters, '-o', 'json']);
    expect(JSON.parse(stdout).offsets, stderr).toMatchObject([{ offset: 7 }]);
  });
});
