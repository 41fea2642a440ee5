import { expect, test } from 'vitest';
import { type AcquireOptions, acquire, update } from '../../src/journal/acquire.ts';
import { entryRecord, LEASE_MS, newOwner, OWNER_KEY, successorOf } from '../../src/journal/format.ts';
import { Journal } from '../../src/journal/journal.ts';
import { ensureStateTopic } from '../../src/journal/state-topic.ts';
import { decodeBatch } from '../../src/records/decode.ts';
import { batchBy } from './model/batches.ts';
import { store } from './model/produce.ts';
import { DAY, HOUR, SECOND } from './world/timeline.ts';
import { World } from './world/world.ts';

const TOPIC = '_kferry-test';

async function stageIn(world: World) {
  const model = world.addCluster('target', { latencyMs: world.dice.spread(0.2, 20), metadataMs: 50 });
  const actor = async (name: string) => {
    const process = world.addProcess(name);
    const cluster = await world.connect(model, process);
    await ensureStateTopic(cluster, { name: TOPIC, partitions: 1 });
    const journal = new Journal(cluster, TOPIC);
    const holder = { id: name, label: name };
    const claim = (ifAlive: AcquireOptions['ifAlive']) => acquire(journal, { holder, ifAlive });
    return { process, journal, holder, claim };
  };
  const stored = async () => {
    const { journal } = await actor('reader');
    await journal.catchUp();
    return Object.fromEntries(journal.entries);
  };
  return { world, timeline: world.timeline, model, actor, stored, leader: () => model.leaderOf(TOPIC, 0)! };
}

/** A test that is played once for each of so many seeds. */
function story(name: string, seeds: number, play: (stage: Awaited<ReturnType<typeof stageIn>>) => Promise<void>) {
  test(name, async () => {
    for (let seed = 1; seed <= seeds; seed++) {
      const world = new World(seed);
      await world.timeline
        .run(async () => play(await stageIn(world)))
        .catch((cause) => {
          throw new Error(`Seed ${seed}: ${cause.message}`, { cause });
        });
    }
  });
}

const put = (key: string, value: unknown) => new Map([[key, value]]);

story('of claimants that are all told they won, one gets the claim', 30, async ({ world, timeline, actor, stored }) => {
  const actors = [await actor('a'), await actor('b'), await actor('c')];
  for (const { journal } of actors) await journal.catchUp();
  const acknowledgedAt: number[] = [];
  world.network.watchers.add((moment, { api, response }, connection) => {
    if (api !== 'Produce') return;
    if (moment === 'sent' && acknowledgedAt.length === 0) connection.hold(300);
    if (moment === 'answered') acknowledgedAt.push(response.partitions[0].baseOffset);
  });
  const outcomes = await Promise.allSettled(actors.map(({ claim }) => claim('refuse')));

  expect(acknowledgedAt.slice(0, 3)).toEqual([0, 0, 0]);
  const winners = outcomes.filter((outcome) => outcome.status === 'fulfilled');
  expect(winners).toHaveLength(1);
  await winners[0]!.value.write(put('key', 1));
  await timeline.sleep(5 * SECOND);
  expect(winners[0]!.value.hasLease()).toBe(true);
  expect(await stored()).toEqual({ key: 1 });
});

story('a successor sees what the old owner wrote while the claim was on its way', 10, async ({ world, actor }) => {
  const [old, next] = [await actor('old'), await actor('next')];
  const claim = await old.claim('wait');
  let late: Promise<void> | undefined;
  world.network.watchers.add((moment, { api }, connection) => {
    if (moment !== 'sent' || api !== 'Produce' || connection.client !== next.process) return;
    connection.hold(500);
    late = claim.write(put('promise', 'late'));
  });
  const successor = await next.claim('seize');
  await late;

  expect(successor.entries.get('promise')).toBe('late');
  await expect(claim.write(put('promise', 'too late'))).rejects.toMatchObject({ code: 'CLAIM_LOST' });
});

story('an owner that wakes after the fence has expired writes nothing', 10, async (stage) => {
  const { timeline, model, actor, stored, leader } = stage;
  const [sleeper, next] = [await actor('sleeper'), await actor('next')];
  const claim = await sleeper.claim('wait');
  sleeper.process.freeze();
  const successor = await next.claim('wait');
  await successor.write(put('key', 'new'));
  await successor.release();
  await timeline.sleep(DAY + HOUR);
  model.sweep();
  const { log } = leader();
  const { end } = log;
  expect(log.producers.size).toBe(0);

  sleeper.process.wake();
  expect(claim.hasLease()).toBe(false);
  await expect(claim.write(put('key', 'stale'))).rejects.toMatchObject({ code: 'CLAIM_LOST' });
  expect(log.end).toBe(end);
  expect(await stored()).toEqual({ key: 'new' });
});

story('a successor waits until a cut-off owner has lost its lease', 20, async ({ world, timeline, actor }) => {
  const [old, next] = [await actor('old'), await actor('next')];
  const claim = await old.claim('wait');
  await timeline.sleep(world.dice.spread(1, 3 * SECOND));
  world.network.impair({ affects: (client) => client === old.process, cut: 'both' });
  let leaseEndedMs = 0;
  void timeline.until(() => !claim.hasLease(), 10 * SECOND, 1).then(() => (leaseEndedMs = next.process.nowMs()));
  const successor = await next.claim('wait');

  expect(claim.hasLease()).toBe(false);
  expect(successor.settledAtMs).toBeGreaterThanOrEqual(leaseEndedMs + LEASE_MS - 1);
});

story('owners stay fenced when the epoch runs out', 10, async ({ actor, stored, leader }) => {
  const actors = [await actor('a'), await actor('b'), await actor('c'), await actor('d')];
  const owner = newOwner({ holder: { id: 'first', label: '' }, nonce: '', since: 0, quietMs: 0 });
  const producer = { ...successorOf(undefined), epoch: 32_764 };
  store(leader(), batchBy(producer, 0, [entryRecord(OWNER_KEY, owner)]), {});

  const claims = [];
  for (const { claim, holder } of actors) {
    claims.push(await claim('seize'));
    await claims.at(-1)!.write(put(holder.id, true));
    await expect(claims.at(-2)?.write(put('stale', true)) ?? Promise.reject(new Error())).rejects.toThrow();
  }
  expect(leader().log.entries.at(-1)!.batch.idLow).toBe(producer.idLow + 1);
  expect(await stored()).toEqual({ a: true, b: true, c: true, d: true });
});

story('a long journal is replayed from near its end, and loses no early entry', 1, async (stage) => {
  const { world, actor, stored, leader } = stage;
  const claim = await (await actor('owner')).claim('wait');
  await claim.write(new Map(Object.entries({ early: 'kept', gone: 'soon' })));
  await claim.write(put('gone', undefined));
  for (let count = 1; count <= 2000; count++) await claim.write(put('busy', `${count} ${'x'.repeat(1000)}`));
  await claim.release();
  let fetchedBytes = 0;
  world.network.watchers.add((moment, { api, response }) => {
    if (moment === 'answered' && api === 'Fetch') fetchedBytes += response.partitions[0].records.length;
  });

  expect(await stored()).toEqual({ early: 'kept', busy: `2000 ${'x'.repeat(1000)}` });
  expect(leader().log.entries.reduce((sum, { batch }) => sum + batch.sizeBytes, 0)).toBeGreaterThan(2_000_000);
  expect(fetchedBytes).toBeLessThan(200_000);
});

story('a compacted journal reads the same', 3, async ({ model, actor, stored, leader }) => {
  const claim = await (await actor('owner')).claim('wait');
  for (let count = 0; count < 50; count++) await claim.write(put(`key${count % 5}`, count < 48 ? count : undefined));
  model.compact(leader());

  expect(leader().log.entries.filter(({ served }) => served).length).toBeLessThan(10);
  expect(await stored()).toEqual({ key0: 45, key1: 46, key2: 47 });
});

story('a write whose reply is lost in an election is stored once', 20, async (stage) => {
  const { world, model, actor, stored, leader } = stage;
  const claim = await (await actor('owner')).claim('wait');
  world.network.watchers.add(function loseReply(moment, { api }, connection) {
    if (moment !== 'answered' || api !== 'Produce') return;
    world.network.watchers.delete(loseReply);
    model.stop(connection.broker);
  });
  await claim.write(put('key', 1));
  await claim.write(put('other', 2));

  const records = leader().log.entries.flatMap(({ batch }) => decodeBatch(batch));
  expect(records.filter(({ key }) => String(key) === 'key')).toHaveLength(1);
  expect(await stored()).toEqual({ key: 1, other: 2 });
});

story('updates made at once, through elections and freezes, all take effect', 30, async (stage) => {
  const { world, timeline, model, actor, stored, leader } = stage;
  const actors = [await actor('a'), await actor('b'), await actor('c')];
  const { dice } = world;
  for (let count = 0; count < 4; count++) {
    const { process } = dice.pick(actors);
    const atMs = dice.spread(1, 2000);
    timeline.after(atMs, () => process.freeze());
    timeline.after(atMs + dice.spread(10, 8000), () => process.wake());
    timeline.after(
      dice.spread(1, 2000),
      () => leader() && model.controller.elect(TOPIC, 0, dice.pick(leader().state.isr)),
    );
  }
  await Promise.all(
    actors.map(async ({ journal, holder }) => {
      for (const word of [`${holder.id}1`, `${holder.id}2`]) {
        await update(journal, holder, (entries) => {
          const words = (entries.get('words') ?? []) as string[];
          return words.includes(word) ? new Map() : put('words', [...words, word]);
        });
      }
    }),
  );

  expect(((await stored()).words as string[]).toSorted()).toEqual(['a1', 'a2', 'b1', 'b2', 'c1', 'c2']);
});
