// What the simulator assumes of brokers. The same requests go to the model and to real brokers, and must get the same answers.

import { expect } from 'vitest';
import { findCoordinators } from '../../../src/kafka/coordinator.ts';
import { heartbeatApi, joinGroupApi, leaveGroupApi, syncGroupApi } from '../../../src/kafka/membership.ts';
import { epochEnd, offsetAt, producerStates } from '../../../src/kafka/offsets.ts';
import { deleteTopics } from '../../../src/kafka/topics.ts';
import { AT, ATTRIBUTE } from '../../../src/records/batch.ts';
import { committedBatches } from '../../../src/records/committed.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import { seal } from '../model/batches.ts';
import { DAY, HOUR } from '../world/timeline.ts';
import type { Probe, Rig } from './probe.ts';

export type Facts = Record<string, (probe: Probe, rig: Rig) => Promise<void>>;

const OLD = 8 * DAY;
const LARGE = 'x'.repeat(2000);
const COMPACTED = { 'cleanup.policy': 'compact', 'segment.ms': HOUR, 'min.cleanable.dirty.ratio': 0 };

export const FACTS: Facts = {
  async 'a duplicate is matched by its range alone, among the last five batches'(probe) {
    await probe.create();
    for (let count = 0; count < 6; count++) await probe.send({ sequence: 2 * count, values: ['a', 'b'] });
    expect(await probe.send({ sequence: 2, values: ['other', 'content'] })).toBe('at 2');
    expect(await probe.send({ sequence: 0, values: ['a', 'b'] })).toBe('error 45');
    expect(await probe.send({ sequence: 10, values: ['a'] })).toBe('error 45');
    expect(await probe.send({ sequence: 13 })).toBe('error 45');
    expect((await probe.read(0)).values.join('')).toBe('ab'.repeat(6));
  },

  async 'any first sequence is taken, and sequences wrap inside a batch'(probe, { cluster }) {
    await probe.create();
    expect(await probe.send({ sequence: 2 ** 31 - 1, values: ['a', 'b'] })).toBe('at 0');
    expect(await producerStates(cluster, probe.leader)).toMatchObject([{ epoch: 0, lastSequence: 0 }]);
    expect(await probe.send({ sequence: 1 })).toBe('at 2');
  },

  async 'both claimants of an epoch are told success, and the earlier epoch is fenced'(probe) {
    await probe.create();
    await probe.send({ sequence: 0, values: ['old'] });
    expect(await probe.send({ epoch: 1, sequence: 1 })).toBe('error 45');
    const claims = ['first', 'second'].map((nonce) => ({ epoch: 1, sequence: 0, values: [nonce] }));
    expect(await probe.pipeline(...claims)).toEqual(['at 1', 'at 1']);
    expect(await probe.send({ sequence: 1 })).toBe('error 47');
    expect((await probe.read(0)).values).toEqual(['old', 'first']);
  },

  async 'producer state expires by record time, and then nothing is checked'(probe, { eventually }) {
    await probe.create();
    await probe.send({ id: 2, sequence: 0 });
    for (const again of [
      { epoch: 1, sequence: 0 },
      { epoch: 1, sequence: 9 },
      { epoch: 0, sequence: 5 },
    ]) {
      const before = await probe.send({ epoch: 1, sequence: 0, ageMs: OLD });
      await eventually(async () => expect(await probe.producers()).toEqual([2]));
      expect(await probe.send({ ...again, ageMs: OLD })).toBe(`at ${Number(before.slice(3)) + 1}`);
      await eventually(async () => expect(await probe.producers()).toEqual([2]));
    }
  },

  async 'a topic that stamps its own time gives it to the records'(probe, { cluster }) {
    await probe.create({ 'message.timestamp.type': 'LogAppendTime' });
    await probe.send({ sequence: 0, ageMs: OLD });
    const [batch] = (await probe.read(0)).batches;
    expect(batch!.isLogAppendTime).toBe(true);
    expect(decodeBatch(batch!)[0]!.timestampMs).toBeGreaterThan(cluster.runtime.clock.wallMs() - HOUR);
    expect(await probe.send(seal(probe.batch({ sequence: 1 }), ATTRIBUTE.logAppendTime))).toBe('error 32');
  },

  async 'a refused batch shuts out those behind it only while there is state'(probe) {
    await probe.create({ 'max.message.bytes': 1000 });
    const train = (first: number) => [{ sequence: first, values: [LARGE] }, { sequence: first + 1 }];
    expect(await probe.pipeline(...train(0))).toEqual(['error 10', 'at 0']);
    expect(await probe.pipeline(...train(2))).toEqual(['error 10', 'error 45']);
  },

  async 'batches that ask for no answer land in order, and a refused one closes the connection'(probe) {
    await probe.create({ 'max.message.bytes': 1000 });
    expect(await probe.silently({ sequence: 0, values: ['a', 'b'] }, { sequence: 2 }, { sequence: 3 })).toBe('at 3');
    expect(await probe.silently({ sequence: 3 }, { sequence: 4 })).toBe('at 4');
    expect(await probe.silently({ sequence: 5, values: [LARGE] }, { sequence: 5 })).toBe('NetworkError');
    expect(await probe.silently({ sequence: 6 }, { sequence: 5 })).toBe('NetworkError');
    expect((await probe.read(0)).values.join('')).toBe('abxxx');
  },

  async 'bad batches are refused, each with its code'(probe) {
    await probe.create({ 'cleanup.policy': 'compact' });
    const changed = (at: number, value: number) => {
      const batch = probe.batch({ sequence: 0, values: ['a', 'b'] });
      batch.writeInt32BE(value, at);
      return batch;
    };
    expect(await probe.send(changed(AT.crc, 1))).toBe('error 2');
    expect(await probe.send(changed(AT.baseOffset + 4, 7))).toBe('error 87');
    expect(await probe.send(seal(changed(AT.lastOffsetDelta, 5)))).toBe('error 87');
    expect(await probe.send(Buffer.concat([probe.batch({ sequence: 0 }), probe.batch({ sequence: 1 })]))).toBe(
      'error 87',
    );
    expect(await probe.send({ sequence: -1 })).toBe('error 87');
    expect(await probe.send({ sequence: 0, keys: [null] })).toBe('error 87');
    expect(await probe.send({ sequence: 0, ageMs: -2 * HOUR })).toBe('error 32');
    expect((await probe.read(0)).highWatermark).toBe(0);
  },

  async 'a fetch starts with the whole batch, and may cut the last one short'(probe) {
    await probe.create();
    await probe.pipeline({ sequence: 0, values: ['a', LARGE] }, { sequence: 2, values: [LARGE] });
    expect((await probe.read(1, { maxBytes: 10 })).values).toEqual(['a', LARGE]);
    const cut = await probe.read(0, { maxBytes: 3000 });
    expect([cut.records.length, cut.batches.length]).toEqual([3000, 1]);
    expect(await probe.read(3)).toMatchObject({ errorCode: 0, highWatermark: 3, values: [] });
    expect(await probe.read(4)).toMatchObject({ errorCode: 1 });
    expect(await probe.read(0, { leaderEpoch: 1 })).toMatchObject({ errorCode: 75 });
  },

  async 'a fetch session answers only with news, and refuses a wrong epoch or id'(probe) {
    await probe.create();
    const { sessionId: id } = await probe.fetch(0, {}, { session: { id: 0, epoch: 0, forget: [] } });
    const next = (epoch: number, sessionId = id) =>
      probe.fetch(0, {}, { partitions: [], session: { id: sessionId, epoch, forget: [] } });
    expect(await next(1)).toMatchObject({ errorCode: 0, sessionId: id, partitions: [] });
    await probe.send({ sequence: 0 });
    expect(await next(2)).toMatchObject({ partitions: [{ highWatermark: 1 }] });
    // The session keeps the offset that was last asked for.
    expect((await next(3)).partitions[0]!.records.length).toBeGreaterThan(0);
    expect(await next(3)).toMatchObject({ errorCode: 71 });
    expect(await next(4, id ^ 1)).toMatchObject({ errorCode: 70 });
  },

  async 'read_committed lists aborted transactions, and stops at a hanging one'(probe, rig) {
    await probe.create();
    for (const end of ['abort', 'commit', 'hang'] as const) {
      await rig.transaction(probe.name, end, end);
      await rig.eventually(async () => expect((await probe.read(0)).batches.at(-1)!.isControl).toBe(end !== 'hang'));
    }
    await probe.send({ sequence: 0, values: ['behind'] });
    const read = await probe.read(0, {}, { readCommitted: true });
    expect(read).toMatchObject({ highWatermark: 6, lastStableOffset: 4, aborted: [{ firstOffset: 0 }] });
    expect(read.values).toEqual(['abort', 'commit']);
    expect([...committedBatches(read.records, read.aborted)].map((batch) => batch.baseOffset)).toEqual([2]);
    expect(await offsetAt(rig.cluster, probe.leader, 'committed-end')).toBe(4);
  },

  async 'deleted records are out of range, and their producer is remembered'(probe, rig) {
    await probe.create();
    await probe.pipeline({ sequence: 0, values: ['a', 'b'] }, { sequence: 2, values: ['c', 'd'] });
    await rig.deleteRecords(probe.name, 3);
    expect(await probe.read(2)).toMatchObject({ errorCode: 1 });
    expect(await probe.read(3)).toMatchObject({ logStartOffset: 3, values: ['c', 'd'] });
    await rig.deleteRecords(probe.name, 4);
    expect(await offsetAt(rig.cluster, probe.leader, 'start')).toBe(4);
    expect(await probe.send({ sequence: 2, values: ['c', 'd'] })).toBe('at 2');
  },

  async "compaction thins batches, and keeps a live producer's last header"(probe, { eventually }) {
    await probe.create(COMPACTED);
    const ageMs = 2 * HOUR;
    await probe.send({ id: 1, sequence: 0, values: ['a'], ageMs });
    await probe.send({ id: 1, sequence: 1, values: ['b'], ageMs });
    await probe.send({ id: 2, sequence: 0, values: ['a', 'c', 'b'], ageMs });
    await probe.send({ id: 2, sequence: 3, values: ['b'], ageMs });
    await probe.send({ id: 2, sequence: 4, values: ['rolls the segment'] });
    const shapes = async () =>
      (await probe.read(0)).batches.map((b) => `${b.baseOffset}+${b.lastOffsetDelta}:${b.count}`);
    await eventually(async () => expect((await shapes()).slice(0, 3)).toEqual(['1+0:0', '2+2:2', '5+0:1']));
  },

  async 'a recreated topic starts again at epoch 0, and refuses its old id'(probe, { cluster, eventually }) {
    await probe.create();
    await probe.send({ sequence: 0 });
    const before = probe.leader;
    await deleteTopics(cluster, [probe.name]);
    await eventually(async () => expect(await probe.read(0)).toMatchObject({ errorCode: 100 }));
    await probe.create();
    expect(probe.leader.leaderEpoch).toBe(0);
    expect(await offsetAt(cluster, before, 'end')).toBe(0);
    expect(await probe.send({ sequence: 7 })).toBe('at 0');
    probe.leader = before;
    expect(await probe.send({ sequence: 8 })).toBe('error 100');
  },

  async 'a group rebalances when a member joins or leaves'({ name: group }, { cluster, eventually }) {
    let coordinator: any;
    const send = (api: any, request: unknown[], lane: string): Promise<any> =>
      cluster.send(coordinator, api, request, { lane, timeoutMs: 60_000 });
    const protocols = [{ name: 'p', metadata: Buffer.from('m') }];
    const join = (id: string, lane: string, sessionMs = 60_000) =>
      send(joinGroupApi, [group, sessionMs, sessionMs, id, null, 'kferry', protocols], lane);
    const beat = async (generation: number, id: string) =>
      (await send(heartbeatApi, [group, generation, id, null], 'beat')).errorCode;
    const sync = (id: string, generation: number, shares: string[]) => {
      const assignments = shares.map((memberId) => ({ memberId, assignment: Buffer.from(memberId) }));
      return send(syncGroupApi, [group, generation, id, null, 'kferry', 'p', assignments], id);
    };
    let one = '';
    await eventually(async () => {
      coordinator = (await findCoordinators(cluster, [group])).get(group);
      const invited = await join('', 'one');
      expect(invited.errorCode).toBe(79);
      one = invited.memberId;
    });
    expect(await join('', 'two', 5000)).toMatchObject({ errorCode: 26 });
    expect(await join(one, 'one')).toMatchObject({ errorCode: 0, generationId: 1, leader: one });
    await sync(one, 1, [one]);
    expect([await beat(1, one), await beat(0, one), await beat(1, 'stranger')]).toEqual([0, 22, 25]);

    const { memberId: two } = await join('', 'two');
    const second = join(two, 'two');
    await eventually(async () => expect(await beat(1, one)).toBe(27));
    expect((await join(one, 'one')).members).toHaveLength(2);
    expect(await second).toMatchObject({ generationId: 2, leader: one, members: [] });
    expect(await beat(2, two)).toBe(0);
    const shares = await Promise.all([sync(two, 2, []), sync(one, 2, [one, two])]);
    expect(shares.map(({ assignment }) => String(assignment))).toEqual([two, one]);
    await send(leaveGroupApi, [group, [{ memberId: one }]], 'one');
    expect([await beat(2, two), await beat(2, one)]).toEqual([27, 25]);
  },
};

/** These take brokers away, so they run one at a time. */
export const DISRUPTIVE_FACTS: Facts = {
  async 'an unreplicated tail shows in producer state and epochs, but not to readers'(probe, rig) {
    const { cluster } = rig;
    await probe.create({}, [1, 3]);
    await probe.send({ sequence: 0 });
    let behind: Promise<string[]> | undefined;
    await rig.whileThirdFrozen(async () => {
      expect(await probe.send({ sequence: 1 }, 'leader')).toBe('at 1');
      expect(await probe.read(1)).toMatchObject({ errorCode: 0, highWatermark: 1, values: [] });
      expect(await probe.read(2)).toMatchObject({ errorCode: 0, values: [] });
      expect(await offsetAt(cluster, probe.leader, 'end')).toBe(1);
      // A duplicate waits for the replicas too, and the connection serves nothing else meanwhile.
      behind = Promise.all([probe.send({ sequence: 1 }), probe.send({ sequence: 2 }, 'leader')]);
      expect(await producerStates(cluster, probe.leader)).toMatchObject([{ lastSequence: 1 }]);
      expect(await epochEnd(cluster, { ...probe.leader, epoch: 0 })).toBe(2);
    });
    expect(await behind).toEqual(['at 1', 'at 2']);
  },

  async 'after an unclean election a fetch is told where the logs part'(probe, rig) {
    const { cluster } = rig;
    await probe.create({}, [3, 2]);
    await probe.pipeline({ sequence: 0 }, { sequence: 1 });
    await rig.stop(2);
    await probe.ledBy(3);
    await probe.pipeline({ sequence: 2 }, { sequence: 3 });
    const { leaderEpoch } = probe.leader;
    await rig.stop(3);
    await rig.start(2);
    await rig.electUncleanly(probe.name);
    await probe.ledBy(2);

    // After a restart only a producer's last batch is matched.
    expect(await probe.pipeline({ sequence: 0 }, { sequence: 1 }, { sequence: 4 })).toEqual([
      'error 45',
      'at 1',
      'error 45',
    ]);
    expect(await probe.send({ sequence: 2, values: ['a', 'b', 'c'] })).toBe('at 2');
    expect(await probe.read(4, { lastFetchedEpoch: leaderEpoch })).toMatchObject({
      errorCode: 0,
      divergesAt: 2,
      values: [],
    });
    expect(await probe.read(4)).toMatchObject({ errorCode: 0, values: ['a', 'b', 'c'] });
    expect(await probe.read(4, { leaderEpoch })).toMatchObject({ errorCode: 74 });
    expect(await epochEnd(cluster, { ...probe.leader, epoch: leaderEpoch })).toBe(2);
    expect(await epochEnd(cluster, { ...probe.leader, epoch: 99 })).toBe(-1);
  },
};
